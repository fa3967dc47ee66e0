"""Each kind of call that the benchmark times gives its answer both ways, and runs in C."""

import ast
import os
import runpy
from pathlib import Path

import pytest

from .test_entries import python_frames

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
TABLES = runpy.run_path(str(BENCHMARKS / "call_cases.py"))
CASES = [case for name in ("SIMPLE", "RICHER", "FURTHER", "LARGE") for case in TABLES[name]]
# What the cases define for native code to call.
CALLBACKS = {"double", "corners"}


@pytest.fixture(scope="module")
def m(bind):
    return bind(BENCHMARKS / "call_sources" / "preset.toml")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.word)
def test_the_answer_and_the_path(m, case):
    names = {**vars(m), "n": 300}
    exec(case.setup, names)
    statements = ast.parse(case.statement).body
    if isinstance(statements[-1], ast.Expr):
        statements[-1] = ast.parse(f"result = {ast.unparse(statements[-1])}").body[0]
    code = compile(ast.unparse(statements), "case", "exec")
    exec(code, names)
    assert eval(case.check, names)
    frames = set(python_frames(lambda: exec(code, names))) - {"<module>", *CALLBACKS}
    assert bool(frames) == bool(os.environ.get("BINDGEN_PURE_CFFI")), frames


def test_an_error_names_the_function_and_the_parameter(m):
    for call, kind, start in [
        (lambda: m.count_characters(["a", 1]), TypeError, "count_characters(): argument 'words': "),
        (lambda: m.halve(2**40), OverflowError, "halve(): argument 'value': "),
        (lambda: m.Counter("7"), TypeError, "Counter.__init__(): argument 'start': "),
        (lambda: setattr(m.Point(), "x", "7"), TypeError, "Point.x: "),
    ]:
        with pytest.raises(kind) as raised:
            call()
        assert str(raised.value).startswith(start)


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
