"""Properties of the code tables that the parser's safety rests on."""

import itertools

import pytest

from flowrt.actors.mpeg4 import _tables

CODES = {name: table for name, table in vars(_tables).items() if name.isupper()}
CODES = {name: table for name, table in CODES.items() if isinstance(table, dict)}


@pytest.mark.parametrize("name", CODES)
def test_no_codeword_begins_another_and_zeros_are_none(name):
    escape = [_tables.TCOEF_ESCAPE] if name.endswith("TCOEF") else []
    if name == "REVERSIBLE_TCOEF":
        escape = [_tables.REVERSIBLE_ESCAPE + "1"]
    zeros = [] if name == "DMV_LENGTH" else ["0" * 12]  # A header has six of those at most.
    words = sorted([*CODES[name], *escape, *zeros])
    assert not [(a, b) for a, b in itertools.pairwise(words) if b.startswith(a)]
    assert len(set(CODES[name].values())) == len(CODES[name])


def test_reversible_codewords_can_be_read_backwards_too():
    words = sorted(word[:-1][::-1] for word in _tables.REVERSIBLE_TCOEF if word[-1] == "0")
    assert not [(a, b) for a, b in itertools.pairwise(words) if b.startswith(a)]
