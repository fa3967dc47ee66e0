"""Small headers that must bind with no rules. Each has a `check(m)` beside it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from .conftest import run_bindgen

FOLDER = Path(__file__).parent / "cases"
CASES = sorted(FOLDER.glob("*.h*"))
# Quicker tests cover what these do, in a few larger headers. PyPy counts no references, which the
# cases of lifetimes rely on.
VALUE_CASES, LIFETIME_CASES = (sorted(FOLDER.glob(f"{n}/*.h*")) for n in ("values", "lifetimes"))
VALUE_CASES += sorted([*FOLDER.glob("types/*.h*"), *FOLDER.glob("c/*.h")])
CHECK = "import runpy, sys; runpy.run_path(sys.argv[1])['check'](__import__(sys.argv[2]))"
# PyPy finalises a wrapper in one collection, and its Hold only in the next.
COLLECT_TWICE = "import gc; once = gc.collect; gc.collect = lambda: (once(), once())\n"
# What PyPy does differently is in these. The other cases run on it as slow tests.
ON_PYPY = ("c_callbacks", "cpp_owner_lifetime", "cpp_std_function")


def flags_of(header):
    """A header names its language standard on its first line, if it needs a newer one."""
    standard = re.match(r"// std: (\S+)", header.read_text())
    return ["--std", standard[1]] if standard else []


def check_in(python, header, folder, start="", **environment):
    command = [python, "-c", start + CHECK, header.with_suffix(".py"), header.stem]
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "header",
    [
        *CASES,
        *(pytest.param(each, marks=pytest.mark.slow) for each in VALUE_CASES + LIFETIME_CASES),
    ],
    ids=lambda path: path.stem,
)
def test_case(packages, header):
    built = run_bindgen("build", header, "-o", packages, *flags_of(header))
    assert built.returncode == 0, built.stderr
    check_in(sys.executable, header, packages, BINDGEN_PURE_CFFI="0")
    check_in(sys.executable, header, packages, BINDGEN_PURE_CFFI="1")


@pytest.mark.parametrize(
    "header",
    [
        pytest.param(each, marks=[] if each.stem in ON_PYPY else pytest.mark.slow)
        for each in CASES + VALUE_CASES
    ],
    ids=lambda path: path.stem,
)
def test_case_on_pypy(require, header, tmp_path):
    require.program("pypy3")
    if "import numpy" in header.with_suffix(".py").read_text():
        pytest.skip("PyPy has no NumPy here")
    built = run_bindgen("build", header, "-o", tmp_path, "--python", "pypy3", *flags_of(header))
    assert built.returncode == 0, built.stderr
    check_in("pypy3", header, tmp_path, COLLECT_TWICE)
