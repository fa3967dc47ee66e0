"""Times the ops beside NumPy, PyTorch and a streaming floor, and prints Markdown.

The candidates take turns within each case, so a busy machine slows them all. Our rival in a case is
whichever of NumPy and PyTorch has the lowest median, PyTorch on one thread or on all.
"""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from memory import peak_growth
from op_cases import Call, Case, Maker, backward, fixed_cases, forward, make, random_cases, tensor
from op_cases import reduction as reduce_case

import ringops

CPUS = len(os.sched_getaffinity(0))
TURN_SECONDS = 0.002
# PyTorch's threads spin for up to 20 ms after a call, and would slow the next candidate.
# We wait that out at work, since a virtual CPU that has been idle is slow for a while too.
SETTLE_SECONDS = 0.025
# A rival this far behind the best one after its first turns gets no more.
HOPELESS = 2.0
LARGE_BYTES = 12 << 20
FLOOR_STYLES = range(3)


@dataclass(frozen=True)
class Result:
    """Median seconds. Only large plain cases have a floor and a measure of memory."""

    label: str
    shapes: str
    column: str
    bytes: int
    inner_axis: int
    ours: float
    rival: float
    floor: float | None
    extra_bytes: tuple[int, int] | None
    """The memory that one call takes: ours, then PyTorch's."""

    @property
    def speedup(self) -> float:
        return self.rival / self.ours


@cache
def floor_function() -> Callable[..., float]:
    source = Path(__file__).with_name("streaming_floor.cpp")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-shared", "-fPIC", "-pthread", "-o", f"{folder}/floor.so"]
        subprocess.run([os.environ.get("CXX", "c++"), source, *flags], check=True)
        function = ctypes.CDLL(f"{folder}/floor.so").streaming_seconds
    function.restype = ctypes.c_double
    return function


def floor_turn(case: Case, style: int) -> float:
    arrays = case.read + case.written
    table = np.array([[x.ctypes.data, x.nbytes, i >= len(case.read)] for i, x in enumerate(arrays)])
    return floor_function()(ctypes.c_void_p(table.ctypes.data), len(arrays), CPUS, style, 2)


def repeat_for(seconds: float, call: Call) -> tuple[float, int]:
    """How long it really took, and how many calls that was."""
    start, calls = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return taken, calls


def turn(call: Call, torch_threads: int | None = None) -> float:
    """Seconds a call, after as long again to warm the caches and wake the threads."""
    if torch_threads:
        torch.set_num_threads(torch_threads)
    taken, calls = repeat_for(TURN_SECONDS, call)
    if taken > 10 * TURN_SECONDS:
        return taken / calls
    repeats = range(max(2, calls))
    start = time.perf_counter()
    for _ in repeats:
        call()
    return (time.perf_counter() - start) / len(repeats)


def check(label: str, case: Case) -> None:
    """Compares floats with float64, and integers with PyTorch."""
    expected = case.expected() if case.expected else case.torch[0]()
    parts = expected if type(expected) is tuple else [expected]
    expected = [np.asarray(part).astype(np.float64) for part in parts]
    actual = case.ours()
    tolerance = {"float16": 2e-3, "bfloat16": 1e-2}.get(case.dtype, 1e-3 * (case.name == "product"))
    for ours, right in zip(actual if type(actual) is tuple else [actual], expected, strict=True):
        rounded = right.astype(ours.dtype).astype(np.float64).reshape(ours.shape)
        if not np.allclose(ours.astype(np.float64), rounded, max(tolerance, 1e-5), 1e-7):
            sys.exit(f"{label}: ringops gave a wrong result")


def race(label: str, case: Case, rounds: int) -> Result:
    touched = sum(array.nbytes for array in case.read + case.written)
    rivals = [partial(turn, call, threads) for threads in {CPUS, 1} for call in case.torch]
    rivals += [partial(turn, call) for call in case.numpy]
    has_floor = case.plain and touched >= LARGE_BYTES
    floors = [partial(floor_turn, case, style) for style in FLOOR_STYLES] if has_floor else []
    ours = partial(turn, case.ours)

    times: dict[object, list[float]] = {candidate: [] for candidate in [ours, *floors, *rivals]}
    for _ in range(rounds):
        repeat_for(SETTLE_SECONDS, case.ours)
        for candidate in [ours, *floors, *rivals]:
            times[candidate].append(candidate())
        best = min(min(times[rival]) for rival in rivals)
        rivals = [rival for rival in rivals if min(times[rival]) < HOPELESS * best]

    def fastest(candidates: Iterable[object]) -> float:
        return min(statistics.median(times[candidate]) for candidate in candidates)

    column, floor = f"{case.dtype} {case.name}", fastest(floors) if floors else None
    return Result(
        label,
        case.shapes,
        column,
        touched,
        case.inner_axis,
        fastest([ours]),
        fastest(rivals),
        floor,
        (peak_growth(case.ours), peak_growth(case.torch[0])) if has_floor else None,
    )


def run(makers: Iterable[Maker], options: argparse.Namespace) -> list[Result]:
    results = []
    for label, build in makers:
        if not re.search(options.only, label):
            continue
        case = build()
        if not options.unchecked:
            check(label, case)
        results.append(race(label, case, options.rounds))
        if options.verbose:
            print(f"{cell(results[-1]):>28}  {label}", file=sys.stderr)
    return results


def cell(result: Result) -> str:
    floor = f" / {result.ours / result.floor:.2f}" if result.floor else ""
    return f"{result.speedup:.1f}x{floor} ({1e3 * result.ours:.3g})"


def print_table(title: str, results: list[Result]) -> None:
    columns = list(dict.fromkeys(result.column for result in results))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for shapes in dict.fromkeys(result.shapes for result in results):
        cells = {result.column: cell(result) for result in results if result.shapes == shapes}
        print(f"| {shapes} | {' | '.join(cells.get(column, '') for column in columns)} |")


def print_summary(groups: dict[str, list[Result]]) -> None:
    print("\n| Cases | Count | Geometric mean | Lowest | Slower |\n|---|---|---|---|---|")
    for name, results in groups.items():
        if speedups := [result.speedup for result in results]:
            mean, slower = statistics.geometric_mean(speedups), sum(s < 1 for s in speedups)
            print(f"| {name} | {len(results)} | {mean:.1f}x | {min(speedups):.2f}x | {slower} |")
    print()
    for result in groups["All"]:
        if result.speedup < 1:
            print(f"- Slower: {' '.join(result.label.split())}, {result.speedup:.2f}x.")
    if memory := [result.extra_bytes for result in groups["All"] if result.extra_bytes]:
        ours, theirs = (max(column) / 2**20 for column in zip(*memory, strict=True))
        print(f"- The most extra memory in a large case: {ours:.1f} MiB; PyTorch {theirs:.0f} MiB.")
    for name, short in ("of 8 or more", False), ("under 8", True):
        ratios = [
            result.ours / result.floor
            for result in groups["float32"]
            if result.floor and (result.inner_axis < 8) == short
        ]
        if ratios:
            print(
                f"- Our time over the floor in {len(ratios)} large float32 cases with an inner "
                f"axis {name}: median {statistics.median(ratios):.2f}, highest {max(ratios):.2f}."
            )


def print_small_calls(rounds: int) -> None:
    x, rows = make((16,), "float32"), make((4, 4), "float32")
    cases = {
        "`add` with `out`": forward("add", x, x),
        "`add`": forward("add", x, x, into=False),
        "`add` of (4, 4) and (4,)": forward("add", rows, rows[0], into=False),
        "`mul` by a number": forward("mul", x, x[0, ...], into=False),
        "`reduce`": reduce_case("sum", x, (0,), into=False),
        "`mul_backward` of (4, 4) and (4,)": backward("mul", rows, rows[0], into=False),
        "`add` of tensors with `out`": forward("add", x, x),
        "`add` of tensors": forward("add", x, x, into=False),
        "`add` that autograd records": forward("add", x, x, into=False),
    }
    t = tensor(x)
    scaled = cases["`mul` by a number"]
    scaled.ours, scaled.numpy = partial(ringops.mul, x, 2.0), [partial(np.multiply, x, 2.0)]
    scaled.torch = [partial(torch.mul, t, 2.0)]
    cases["`add` of tensors with `out`"].ours = partial(ringops.add, t, t, out=t.clone())
    cases["`add` of tensors"].ours = partial(ringops.add, t, t)
    recorded, w = cases["`add` that autograd records"], t.clone().requires_grad_()
    recorded.ours, recorded.torch = partial(ringops.add, w, t), [partial(torch.add, w, t)]

    print("\n| 16 float32 elements, µs | ringops | NumPy | PyTorch |\n|---|---|---|---|")
    for name, case in cases.items():
        calls = case.ours, case.numpy[0], case.torch[0]
        turns = [[turn(call, 1) for call in calls] for _ in range(5 * rounds)]
        medians = (f"{1e6 * statistics.median(own):.2f}" for own in zip(*turns, strict=True))
        print(f"| {name} | {' | '.join(medians)} |")


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="Bytes read and written")
    kinds = {"32- and 64-bit floats": "^float[36]", "16-bit floats": "float16", "Integers": "int"}
    for name, pattern in kinds.items():
        chosen = [result for result in results if re.search(pattern, result.column)]
        axes.scatter([r.bytes for r in chosen], [r.speedup for r in chosen], 14, label=name)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_ylabel("Speed over the better of NumPy and PyTorch")
    axes.yaxis.set_major_formatter("{x:g}x")
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each candidate takes")
    parser.add_argument("--random", type=int, default=150, help="how many random cases")
    parser.add_argument("--seed", type=int, default=0, help="of the random cases")
    parser.add_argument("--no-fixed", action="store_true", help="leave out the fixed cases")
    parser.add_argument("--only", default="", help="a regular expression that picks cases")
    parser.add_argument("--unchecked", action="store_true", help="do not check our results")
    parser.add_argument("--verbose", action="store_true", help="print each case as it ends")
    parser.add_argument("--plot", type=Path, help="an image to write")
    options = parser.parse_args()
    np.seterr(all="ignore")  # Some float16 sums are rightly infinite.

    info = ringops.info()
    print(
        f"ringops on {info['isa']} with {info['threads']} threads, NumPy {np.__version__}, "
        f"PyTorch {torch.__version__}."
    )
    fixed = run(() if options.no_fixed else fixed_cases(), options)
    random = run(random_cases(options.random, options.seed), options)
    for title, reduces in ("Operands", False), ("Reduction", True):
        if chosen := [result for result in fixed if ("over" in result.shapes) == reduces]:
            print_table(title, chosen)
    results = fixed + random
    singles = [result for result in results if result.column.startswith("float32")]
    print_summary({"All": results, "Fixed": fixed, "Random": random, "float32": singles})
    if not options.only:
        print_small_calls(options.rounds)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
