"""Times each kind of call through bindgen and its rivals, and checks each result.

Words choose tables or single cases. With none, every table is printed.

  simple   six simple kinds, beside nanobind, pybind11 and SWIG
  richer   15 kinds with containers, smart pointers, callables and rules, beside nanobind
  further  the remaining kinds, beside nanobind
  large    100,000 strings, structs and map entries, in and out, beside nanobind
  growth   time and peak memory for ten times as many; it fails unless ours grow linearly
  memory   peak memory while a million objects come and go
  cffi     `simple` and `memory` under BINDGEN_PURE_CFFI=1, beside a hand-written wrapper
"""

import argparse
import os
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from call_cases import FURTHER, LARGE, LARGE_COUNT, RICHER, SIMPLE, Case
from call_timing import best_seconds, peak_bytes, repeat
from memory import peak_growth

SOURCES = Path(__file__).resolve().parent / "call_sources"
OURS, NANOBIND, PYBIND11, SWIG = "with_bindgen", "with_nanobind", "with_pybind11", "with_swig"
BY_HAND = "by_hand"
# The modules that a table needs beside ours and nanobind's.
OTHER_RIVALS = {"simple": (PYBIND11, SWIG), "cffi": (BY_HAND,)}
TABLES = {"simple": SIMPLE, "richer": RICHER, "further": FURTHER, "large": LARGE}
OTHER_WORDS = ("growth", "memory", "cffi")
# Ten times the items cost 100 times as much if growth is quadratic. Linear growth also passes 10,
# because the larger data misses the processor's caches.
MAX_TIME_GROWTH, MAX_MEMORY_GROWTH = 40, 20
MIB = 1 << 20


def build(folder: Path, modules: set[str]) -> None:
    import rival_builds as rivals

    folder.mkdir(parents=True, exist_ok=True)
    rivals.run(sys.executable, "-m", "bindgen", "build", SOURCES / "preset.toml", "-o", folder)
    simple, rich = SOURCES / "calls.hpp", SOURCES / "rich_calls.hpp"
    nanobind = [SOURCES / "with_nanobind.cpp", SOURCES / "with_nanobind_rich.cpp"]
    pybind11, swig = SOURCES / "with_pybind11.cpp", SOURCES / "with_swig.i"
    by_hand = SOURCES / "by_hand.cpp"
    recipes = {
        NANOBIND: ([*nanobind, rich], partial(rivals.build_nanobind, folder, NANOBIND, nanobind)),
        PYBIND11: ([pybind11], partial(rivals.build_pybind11, folder, PYBIND11, [pybind11])),
        SWIG: ([swig], partial(rivals.build_swig, folder, SWIG, swig)),
        BY_HAND: ([by_hand], partial(rivals.build_cffi, folder, "_by_hand", by_hand)),
    }
    for module, (inputs, action) in recipes.items():
        if module in modules:
            rivals.build_if_changed(folder / f"{module}.stamp", [simple, *inputs], action)


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(title: str, cases: Sequence[Case], rivals: Sequence[str]) -> dict[str, float]:
    """Prints one table, and gives each case's ratio of our time to the first rival's."""
    unit, scale = ("µs", 1e6) if cases[0] in LARGE else ("ns", 1e9)
    labels = [name.removeprefix("with_") for name in (OURS, *rivals)]
    print_heading(f"{title}: {unit} per call, and ours / theirs", labels)
    ratios = {}
    for case in cases:
        ours, *theirs = (each * scale for each in best_seconds([OURS, *rivals], case))
        ratios[case.name] = [ours / each for each in theirs]
        print_row(case.name, f"{ours:.0f}", *(f"{each:.0f} ({ours / each:.2f})" for each in theirs))
    if len(cases) > 1:
        columns = zip(*ratios.values(), strict=True)
        print_row("geometric mean", "", *(f"{geometric_mean(each):.2f}" for each in columns))
    return {name: row[0] for name, row in ratios.items()}


def summarise(ratios: dict[str, float]) -> None:
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"\nAll {len(ratios)} kinds on small values, ours / nanobind: the geometric mean is "
        f"{geometric_mean(ratios.values()):.2f}, and the worst is {ratios[worst]:.2f} ({worst})."
    )


def measure_growth(cases: Sequence[Case]) -> list[str]:
    """Prints the table, and gives the cases in which our cost grows faster than linearly."""
    modules, counts = (OURS, NANOBIND), (LARGE_COUNT, 10 * LARGE_COUNT)
    columns = [f"{tool}, {unit}" for unit in ("ms", "MiB") for tool in ("bindgen", "nanobind")]
    print_heading(f"Time and peak memory for {counts[0]:,} items, then {counts[1]:,}", columns)
    superlinear = []
    for case in cases:
        seconds = zip(*(best_seconds(modules, case, count) for count in counts), strict=True)
        times = [[1e3 * each for each in pair] for pair in seconds]
        # A rise of less than 1 MiB is within the noise of the resident set, so it counts as 1.
        peaks = [[max(peak_bytes(each, case, n) / MIB, 1) for n in counts] for each in modules]
        cells = (f"{few:.1f}, {many:.1f} ({many / few:.1f}x)" for few, many in (*times, *peaks))
        print_row(case.name, *cells)
        limits = (times[0], MAX_TIME_GROWTH), (peaks[0], MAX_MEMORY_GROWTH)
        if any(many > limit * few for (few, many), limit in limits):
            superlinear.append(case.name)
    return superlinear


def watch_memory() -> None:
    counter = import_module(OURS).Counter

    def make_and_drop(count: int) -> None:
        for number in range(count):
            counter(number).get()

    make_and_drop(10_000)
    growth = peak_growth(lambda: make_and_drop(1_000_000))
    print(f"\nPeak memory grew by {growth >> 10} KiB over a million objects.", flush=True)


def compare_pure_cffi(folder: Path) -> None:
    if os.environ.get("BINDGEN_PURE_CFFI"):
        compare("BINDGEN_PURE_CFFI=1", SIMPLE, [BY_HAND])
        watch_memory()
    else:
        # A package reads the variable when it is imported, so this takes another process.
        command = [sys.executable, __file__, "--no-build", f"--folder={folder}", "cffi"]
        subprocess.run(command, env=os.environ | {"BINDGEN_PURE_CFFI": "1"}, check=True)


def parse_arguments() -> argparse.Namespace:
    cases = {table: [case.word for case in listed] for table, listed in TABLES.items()}
    lines = (f"{table}: {' '.join(words)}" for table, words in cases.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("words", nargs="*", default=[*TABLES, *OTHER_WORDS], metavar="WORD")
    add("--folder", type=Path, default="build/benchmarks/calls", help="where to build")
    add("--no-build", action="store_true", help="use the modules as they were last built")
    add("--profile", type=float, metavar="SECONDS", help="run each case this long, with no rival")
    arguments = parser.parse_args()
    known = {*TABLES, *OTHER_WORDS, *(word for words in cases.values() for word in words)}
    if unknown := [word for word in arguments.words if word not in known]:
        parser.error(f"no table or case is called {unknown[0]!r}; --help lists them")
    return arguments


def print_tables(words: Sequence[str], chosen: dict[str, list[Case]], folder: Path) -> None:
    ratios: dict[str, float] = {}
    small_tables = [table for table in ("simple", "richer", "further") if chosen[table]]
    for table in small_tables:
        rivals = [NANOBIND, *(OTHER_RIVALS.get(table, ()) if table in words else ())]
        ratios |= compare(f"{table.capitalize()} calls", chosen[table], rivals)
    if len(small_tables) > 1:
        summarise(ratios)
    if chosen["large"]:
        compare(f"{LARGE_COUNT:,} items", chosen["large"], [NANOBIND])
    superlinear = measure_growth(chosen["large"] or LARGE) if "growth" in words else []
    if "memory" in words:
        watch_memory()
    if "cffi" in words:
        compare_pure_cffi(folder)
    if superlinear:
        raise SystemExit(f"Cost grows faster than linearly for: {', '.join(superlinear)}")


def main() -> None:
    arguments = parse_arguments()
    words, folder = arguments.words, arguments.folder.resolve()
    chosen = {
        table: [case for case in cases if table in words or case.word in words]
        for table, cases in TABLES.items()
    }
    if not arguments.no_build:
        needed = {NANOBIND, *(rival for word in words for rival in OTHER_RIVALS.get(word, ()))}
        build(folder, needed if arguments.profile is None else set())
    sys.path += [str(folder), str(SOURCES)]
    if arguments.profile is None:
        print_tables(words, chosen, folder)
        return
    for case in (case for cases in chosen.values() for case in cases):
        print(f"{case.name}: {repeat(OURS, case, arguments.profile) * 1e9:.0f} ns", flush=True)


if __name__ == "__main__":
    main()
