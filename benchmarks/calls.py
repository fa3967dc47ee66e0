"""Times six kinds of call through bindgen, nanobind, pybind11, SWIG and a hand-written wrapper,
and watches memory while a million objects come and go. Usage: calls.py [BUILD_FOLDER]"""

import os
import resource
import subprocess
import sys
import timeit
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

SOURCES = Path(__file__).resolve().parent / "call_sources"
ROUNDS, CALLS = 41, 10_000
# Each statement, and what it must give.
CASES: dict[str, tuple[str, Any]] = {
    "function": ("add(1, 2)", 3),
    "method": ("counter.get()", 7),
    "create + destroy": ("Counter(7)", None),
    "string": ("length('hello, world')", 12),
    "array": ("total(values)", 28.0),
    "third overload": ("pick(1.5)", 3),
}


def build(folder: Path) -> None:
    """The rivals are built only if they are missing."""
    import rival_builds as rivals

    rivals.run(sys.executable, "-m", "bindgen", "build", SOURCES / "preset.toml", "-o", folder)
    if not (folder / "_by_hand.so").exists():
        rivals.build_nanobind(folder, "with_nanobind", [SOURCES / "with_nanobind.cpp"])
        rivals.build_pybind11(folder, "with_pybind11", [SOURCES / "with_pybind11.cpp"])
        rivals.build_swig(folder, "with_swig", SOURCES / "with_swig.i")
        rivals.build_cffi(folder, "_by_hand", SOURCES / "by_hand.cpp")


def timer(module_name: str, statement: str, expected: Any) -> timeit.Timer:
    module = import_module(module_name)
    names = {**vars(module), "counter": module.Counter(7), "values": np.arange(8.0)}
    if expected is not None and eval(statement, names) != expected:
        raise SystemExit(f"{module_name} gives the wrong result for {statement}")
    return timeit.Timer(statement, globals=names)


def compare(title: str, modules: Sequence[str]) -> None:
    """The best round of each, with the candidates taking turns. The first is ours."""
    labels = [name.removeprefix("with_") for name in modules]
    print(f"\n{title}: ns per call, and ours / theirs\n\n| | {' | '.join(labels)} |")
    print("|---" * (1 + len(modules)) + "|")
    ratios = []
    for case, (statement, expected) in CASES.items():
        timers = [timer(name, statement, expected) for name in modules]
        rounds = [[each.timeit(CALLS) / CALLS * 1e9 for each in timers] for _ in range(ROUNDS)]
        ours, *theirs = map(min, zip(*rounds, strict=True))
        ratios.append([ours / each for each in theirs])
        cells = [f"{each:.0f} ({ours / each:.2f})" for each in theirs]
        print(f"| {case} | {ours:.0f} | {' | '.join(cells)} |")
    means = [f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    print(f"| geometric mean | | {' | '.join(means)} |")


def watch_memory() -> None:
    counter, peaks = import_module("with_bindgen").Counter, []
    for count in (10_000, 1_000_000):
        for number in range(count):
            counter(number).get()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    print(f"\nPeak memory grew by {peaks[1] - peaks[0]} KiB over a million objects.", flush=True)


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else "build/benchmarks/calls").resolve()
    sys.path += [str(folder), str(SOURCES)]
    if os.environ.get("BINDGEN_PURE_CFFI"):
        compare("BINDGEN_PURE_CFFI=1", ["with_bindgen", "by_hand"])
        watch_memory()
        return
    folder.mkdir(parents=True, exist_ok=True)
    build(folder)
    compare("Fast entries", ["with_bindgen", "with_nanobind", "with_pybind11", "with_swig"])
    watch_memory()
    pure = os.environ | {"BINDGEN_PURE_CFFI": "1"}
    subprocess.run([sys.executable, __file__, folder], env=pure, check=True)


if __name__ == "__main__":
    main()
