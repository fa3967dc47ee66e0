"""Checks one case of call_cases.py in each module, and measures its time and its memory."""

import ast
import gc
import time
import timeit
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from call_cases import LARGE_COUNT, Case
from memory import peak_growth

ROUND_SECONDS = 0.001
# A case gets the most rounds, unless it has had the fewest and its time is up.
FEWEST_ROUNDS, MOST_ROUNDS, CASE_SECONDS = 3, 41, 1.0


@contextmanager
def _prepared(module: str, case: Case, count: int) -> Iterator[tuple[Case, dict[str, Any]]]:
    """The module's form of the case, and its variables.

    The variables are dropped afterwards: while a callback or an object with overrides lives, our
    calls release the GIL, which would slow every later case.
    """
    if module == "with_nanobind":
        case = case.for_nanobind or case
    names = {**vars(import_module(module)), "n": count}
    exec(case.setup, names)
    try:
        yield case, names
    finally:
        names.clear()
        gc.collect()


def _check(module: str, case: Case, names: dict[str, Any]) -> None:
    tree, names = ast.parse(case.statement), dict(names)
    if isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.Assign([ast.Name("result", ast.Store())], last.value)
    exec(compile(ast.fix_missing_locations(tree), case.name, "exec"), names)
    if not eval(case.check, names):
        raise SystemExit(f"{module} gives the wrong result for {case.name}: {case.check} is false")


@contextmanager
def _checked_timer(module: str, case: Case, count: int) -> Iterator[timeit.Timer]:
    with _prepared(module, case, count) as (case, names):
        _check(module, case, names)
        yield timeit.Timer(case.statement, globals=names)


def _calls_per_round(timer: timeit.Timer) -> int:
    calls = 1
    while timer.timeit(calls) < ROUND_SECONDS:
        calls *= 2
    return calls


def best_seconds(modules: Sequence[str], case: Case, count: int = LARGE_COUNT) -> list[float]:
    """Each module's time for one call in its best round. The modules take turns."""
    with ExitStack() as stack:
        timers = [stack.enter_context(_checked_timer(each, case, count)) for each in modules]
        loops = [(timer, _calls_per_round(timer)) for timer in timers]
        rounds: list[list[float]] = []
        deadline = time.perf_counter() + CASE_SECONDS
        while len(rounds) < (MOST_ROUNDS if time.perf_counter() < deadline else FEWEST_ROUNDS):
            rounds.append([timer.timeit(calls) / calls for timer, calls in loops])
    return [min(column) for column in zip(*rounds, strict=True)]


def repeat(module: str, case: Case, seconds: float) -> float:
    """Runs the case for a profiler to watch, and gives the mean time of one call."""
    with _checked_timer(module, case, LARGE_COUNT) as timer:
        calls, taken, rounds = _calls_per_round(timer), 0.0, 0
        while not rounds or taken < seconds:
            taken, rounds = taken + timer.timeit(calls), rounds + 1
    return taken / (rounds * calls)


def _peak_bytes_here(module: str, case: Case, count: int) -> int:
    with _prepared(module, case, count) as (case, names):
        return peak_growth(lambda: exec(case.statement, names))


def peak_bytes(module: str, case: Case, count: int) -> int:
    """How far one call raises peak memory in a new process, which has no freed memory to reuse."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(_peak_bytes_here, (module, case, count))
