"""The tutorial's own tests pass. tests/test_docs.py runs its programs."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tests_that_it_shows():
    scope = {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL):
        if "fr.run(" not in block:
            exec(block, scope)
    scope["test_loudest"]()
    scope["test_timing_does_not_matter"]()
