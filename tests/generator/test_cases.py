"""Small headers that must bind with no rules. Each has a `check(m)` beside it."""

import runpy
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "cases").glob("*.h*"))


@pytest.mark.parametrize("header", CASES, ids=lambda path: path.stem)
def test_case(bind, header):
    runpy.run_path(str(header.with_suffix(".py")))["check"](bind(header))
