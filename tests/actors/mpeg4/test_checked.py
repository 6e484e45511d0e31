"""The kernels, compiled afresh with bounds checked and for a generic processor."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[2]


def run_checked(cache, streams):
    settings = {"NUMBA_CACHE_DIR": str(cache), "NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-m", "support.mpeg4_checked", str(streams), str(cache)]
    done = subprocess.run(
        command, cwd=TESTS, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("numba")


@pytest.fixture(scope="module")
def first_process(cache):
    return run_checked(cache, streams=2000)


def test_damage_causes_no_stray_access(first_process):
    assert first_process["checked"]
    assert first_process["pictures"] > 3000


def test_code_for_a_generic_processor_gives_the_same_pictures(first_process):
    assert first_process["exact"] == [True] * 4


def test_no_kernel_has_a_float_variable(first_process):
    assert {"parse", "parse_levels", "parse_partitioned", "dequantise"} <= set(
        first_process["compiled"]
    )
    assert first_process["floats"] == []


def test_a_second_process_compiles_nothing(first_process, cache):
    assert first_process["compiled"]
    assert run_checked(cache, streams=200)["compiled"] == []
