"""The examples in the everyday actors' docstrings."""

import doctest
import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import flowrt as fr
from flowrt import actors
from flowrt.testing import feed

FAMILIES = sorted({getattr(actors, name).__module__ for name in actors.__all__})


@pytest.mark.parametrize("family", FAMILIES)
def test_examples(family):
    names = {"fr": fr, "np": np, "Path": Path, "feed": feed, **vars(actors)}
    failed, tried = doctest.testmod(importlib.import_module(family), extraglobs=names)
    assert tried
    assert not failed


def test_nothing_heavy_is_loaded():
    code = "import sys, flowrt.actors.video; print({'numba', 'av', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
