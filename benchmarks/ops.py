"""Times ringops beside NumPy, and prints the ratios as Markdown tables.

The two take turns within each case, so a busy machine slows both. Both write into an output that
already exists. A ratio is NumPy's median time over ours: above 1, ringops is faster.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import ringops

Array = NDArray[Any]
Shape = tuple[int, ...]

M = 1 << 20
DTYPES = (np.float32, np.float16)
MODES = ("sum", "max", "mean", "sum_sqr")

BROADCASTS: list[tuple[Shape, Shape]] = [
    ((16 * M,), (16 * M,)),
    ((4096, 4096), (4096,)),
    ((4096, 4096), (4096, 1)),
    ((M, 3), (3,)),
    ((32, 64, 56, 56), (64, 1, 1)),
]

# Each is reduced along its middle axis.
REDUCTIONS: list[Shape] = [
    (1, 16 * M, 1),
    (4096, 4096, 1),
    (1, 4096, 4096),
    (4 * M, 4, 1),
    (1, 4 * M, 4),
    (64, 512, 512),
]


@dataclass(frozen=True)
class Case:
    """Two ways to fill `outputs`, and the right values in float64."""

    column: str
    ours: Callable[[], object]
    numpy: Callable[[], object]
    outputs: list[Array]
    expected: list[Array]


def random_array(shape: Shape, dtype: DTypeLike) -> Array:
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32).astype(dtype)


def broadcast_cases(left: Shape, right: Shape, dtype: DTypeLike) -> Iterator[Case]:
    a, b = random_array(left, dtype), random_array(right, dtype)
    out, db = np.empty_like(a), np.empty_like(b)
    name = np.dtype(dtype).name
    wide = a.astype(np.float64)
    yield Case(
        f"{name} add",
        lambda: ringops.add(a, b, out=out),
        lambda: np.add(a, b, out=out),
        [out],
        [wide + b],
    )

    padded = (1,) * (len(left) - len(right)) + right
    stretched = tuple(axis for axis, extent in enumerate(padded) if extent == 1)

    def numpy_backward() -> None:
        np.copyto(out, a)
        if stretched:
            np.sum(a, stretched, keepdims=True, out=db.reshape(padded))
        else:
            np.copyto(db, a)

    yield Case(
        f"{name} backward",
        lambda: ringops.add_backward(a, left, right, out=(out, db)),
        numpy_backward,
        [out, db],
        [wide, wide.sum(stretched).reshape(right)],
    )


def numpy_reduce(x: Array, mode: str, out: Array | None = None) -> Any:
    if mode == "sum_sqr":
        # The fastest form that NumPy has: it makes no temporary.
        return np.einsum("abc,abc->ac", x, x, out=out)
    return getattr(np, mode)(x, 1, out=out)


def reduce_case(x: Array, mode: str) -> Case:
    out = np.empty((x.shape[0], x.shape[2]), x.dtype)
    return Case(
        f"{x.dtype} {mode}",
        lambda: ringops.reduce(x, mode, 1, out=out),
        lambda: numpy_reduce(x, mode, out),
        [out],
        [numpy_reduce(x.astype(np.float64), mode)],
    )


def reduce_cases(shape: Shape, dtype: DTypeLike) -> Iterator[Case]:
    x = random_array(shape, dtype)
    return (reduce_case(x, mode) for mode in MODES)


def check(case: Case) -> None:
    case.ours()
    for output, expected in zip(case.outputs, case.expected, strict=True):
        tolerance = 1e-3 if output.dtype == np.float16 else 1e-5
        rounded = expected.astype(output.dtype)
        if not np.allclose(output, rounded, tolerance, tolerance * float(np.abs(expected).mean())):
            sys.exit(f"{case.column}: ringops gave a wrong result")


def seconds(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def race(case: Case, rounds: int, repeats: int = 1) -> tuple[float, float]:
    """The median times of ringops and of NumPy."""
    check(case)
    times = [(seconds(case.ours, repeats), seconds(case.numpy, repeats)) for _ in range(rounds)]
    ours, theirs = zip(*times, strict=True)
    return statistics.median(ours), statistics.median(theirs)


def print_table(title: str, rows: dict[str, dict[str, tuple[float, float]]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, row in rows.items():
        cells = (f"{theirs / ours:.1f}x ({1e3 * ours:.2f})" for ours, theirs in row.values())
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25, help="turns that each side takes")
    rounds = parser.parse_args().rounds
    np.seterr(over="ignore")  # Some float16 sums of squares are rightly infinite.

    def row(cases: Callable[..., Iterator[Case]], *shapes: Shape) -> dict[str, tuple[float, float]]:
        return {
            case.column: race(case, rounds) for dtype in DTYPES for case in cases(*shapes, dtype)
        }

    info = ringops.info()
    print(f"ringops ({info['isa']}, {info['threads']} threads) against NumPy {np.__version__}.")
    print("Each cell is NumPy's time over ours, then ours in milliseconds.")
    adds = {f"{a} + {b}": row(broadcast_cases, a, b) for a, b in BROADCASTS}
    print_table("Broadcast", adds)
    sums = {str(shape): row(reduce_cases, shape) for shape in REDUCTIONS}
    print_table("Middle axis of", sums)

    print()
    for dtype in DTYPES:
        name = np.dtype(dtype).name
        ratios = [
            theirs / ours
            for cells in (adds | sums).values()
            for column, (ours, theirs) in cells.items()
            if column.startswith(name)
        ]
        mean = math.prod(ratios) ** (1 / len(ratios))
        print(f"- {name}: geometric mean {mean:.1f}x, lowest {min(ratios):.2f}x.")
    ours, theirs = race(next(broadcast_cases((16,), (16,), np.float32)), rounds, repeats=2000)
    print(f"- Adding 16 float32 elements: {theirs / ours:.2f}x ({1e6 * ours:.2f} µs).")


if __name__ == "__main__":
    main()
