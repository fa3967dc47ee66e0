"""The arithmetic of the examples in this folder, which is the same under either library."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

Plate = NDArray[np.float64]

ROWS, COLUMNS, STEPS = 50, 5000, 100
TASKS = [range(start, start + 2000) for start in range(0, 24_000, 2000)]


def rows_of(rank: int, size: int) -> Plate:
    """A rank's share of the plate at the start, with one more row on either side."""
    whole = np.sin(np.arange((ROWS + 2) * COLUMNS) / 7).reshape(ROWS + 2, COLUMNS) + 1
    return whole[ROWS * rank // size : ROWS * (rank + 1) // size + 2].copy()


def relax(before: Plate, after: Plate) -> None:
    """Makes each inner point the mean of its four neighbours."""
    around = before[:-2, 1:-1] + before[2:, 1:-1] + before[1:-1, :-2] + before[1:-1, 2:]
    after[1:-1, 1:-1] = around / 4


def report(plate: Plate, change: float) -> None:
    digest = hashlib.sha256(plate.tobytes()).hexdigest()[:16]
    print(f"mean {plate.mean():.9f}, last change {change:.9f}, digest {digest}")


def count_primes(numbers: range) -> int:
    return sum(n > 1 and all(n % d for d in range(2, math.isqrt(n) + 1)) for n in numbers)
