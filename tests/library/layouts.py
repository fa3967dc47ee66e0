"""Seeded random arrays in awkward layouts, and references to compare with."""

import math
import os
import zlib

import numpy as np

try:
    import ml_dtypes
except ImportError:
    ml_dtypes = None

DTYPES = [np.float16, np.float32, np.int32, np.int64]
FLOATS = [np.float16, np.float32, np.float64, *([ml_dtypes.bfloat16] if ml_dtypes else [])]
HALVES = [dtype for dtype in FLOATS if np.dtype(dtype).itemsize == 2]
INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.int64]
ALL_DTYPES = FLOATS + INTEGERS
MODES = ["sum", "sum_sqr", "product", "min", "max", "mean"]

# Emulating a device is slow, so by default it gets only some of the draws.
_SHARE = float(os.environ.get("RINGOPS_TEST_SHARE", 1))


def limits(dtype):
    return (ml_dtypes or np).finfo(dtype)


def is_integer(dtype):
    return np.dtype(dtype).kind in "iu"


def draws(count, *key):
    """Independent sources of test data. Each prints its seed, which pytest shows on a failure."""
    for index in range(math.ceil(count * _SHARE)):
        seed = zlib.crc32(repr((key, index)).encode())
        print("seed", seed)
        yield Draw(seed)


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        """Extents on both sides of every vector width and, now and then, of the tile sizes."""
        room = self.one_of(300, 5_000, 5_000, 40_000, 150_000)
        shape = []
        for _ in range(self.one_of(0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5)):
            most = min(self.one_of(5, 5, 20, 70, 300, room, room), room)
            shape.append(0 if self.chance(0.015) else int(self.random.integers(1, most + 1)))
            room //= max(shape[-1], 1)
        return tuple(map(int, self.random.permutation(shape)))

    def operand_shapes(self):
        """Two shapes that broadcast."""
        left, right = [], []
        for extent in self.shape():
            stretched = self.one_of(None, None, left, right, right)
            for shape in (left, right):
                if shape is not stretched:
                    shape.append(extent)
                elif shape or self.chance(0.5):
                    shape.append(1)
        return self.one_of((tuple(left), tuple(right)), (tuple(right), tuple(left)))

    def axis(self, shape):
        if not shape or self.chance(0.12):
            return self.one_of(None, None, ())
        count = self.one_of(1, self.random.integers(1, len(shape) + 1))
        axes = [int(i) - len(shape) * self.chance(0.5) for i in self.random.permutation(len(shape))]
        return axes[0] if count == 1 else tuple(axes[:count])

    def laid_out(self, values):
        """A copy that may be transposed, reversed, gapped and unaligned."""
        values = np.asarray(values)
        plain = self.chance(0.45)
        order = np.arange(values.ndim)
        if not plain and self.chance(0.5):
            self.random.shuffle(order)
        steps = [1 if plain else self.one_of(1, 1, 1, 1, -1, 2, -3) for _ in order]
        spare = [0 if plain else self.one_of(0, 0, 0, 1) for _ in order]
        spans = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
        padded = [span + extra for span, extra in zip(spans, spare, strict=True)]
        skew = self.one_of(0, 0, 1, values.itemsize)
        memory = np.full(math.prod(padded) * values.itemsize + skew, 0x7F, np.uint8)
        whole = memory[skew:].view(values.dtype).reshape(padded)[(*map(slice, spans), ...)]
        array = whole[(*(slice(None, None, step) for step in steps), ...)]
        array = array.transpose(np.argsort(order))
        array[...] = values
        return array

    def values(self, shape, dtype, special=False):
        """Integers are small or cover their range. `special` adds NaN, infinities and extremes."""
        if is_integer(dtype):
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            odd = [low, high, max(low, -1), 0]
            if self.chance(0.4):
                low, high = max(low, -50), 50
            values = np.asarray(self.random.integers(low, high, shape, dtype, endpoint=True))
        else:
            values = np.asarray(self.random.standard_normal(shape)).astype(dtype)
            tiny = limits(dtype).smallest_subnormal
            odd = [np.nan, np.inf, -np.inf, -0.0, limits(dtype).max, tiny]
        for _ in range(self.one_of(0, 1, 4) if special and values.size else 0):
            values.flat[self.random.integers(values.size)] = self.one_of(*odd)
        return values

    def array(self, shape, dtype, special=False):
        return self.laid_out(self.values(shape, dtype, special))

    def output(self, shape, dtype):
        return self.laid_out(np.full(shape, 99, dtype))


def assert_same(actual, expected):
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.dtype.name == "bfloat16":
        actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    if not np.array_equal(actual, expected):
        np.testing.assert_array_equal(actual, expected)


def truncated_quotient(a, b):
    """Exact, and wrapping where it overflows."""
    with np.errstate(over="ignore"):
        return np.where(b == -1, -a, (a - np.fmod(a, b)) // b)


def exact_mean(x, axis, keepdims=False):
    """The integer mean: exact, and then truncated."""
    high, low = (half.sum(axis, keepdims=keepdims) for half in np.divmod(x.astype(np.int64), 2**32))
    total = np.asarray(high).astype(object) * 2**32 + np.asarray(low).astype(object)
    magnitude = abs(total) // (x.size // max(np.size(total), 1) or 1)
    return np.asarray(magnitude * np.where(total < 0, -1, 1).astype(object)).astype(x.dtype)


def assert_sum_close(actual, terms, axis, keepdims=False, divisor=1):
    """Allows a few roundings of the terms' magnitudes, and one in the result's type."""
    terms = np.asarray(terms, np.longdouble if actual.dtype == np.float64 else np.float64)
    expected = terms.sum(axis, keepdims=keepdims) / divisor
    scale = np.abs(terms).sum(axis, keepdims=keepdims) / divisor
    result = limits(actual.dtype)
    allowed = (2e-15 if actual.dtype == np.float64 else 1e-6) * scale
    allowed += float(result.eps) * np.abs(expected) + float(result.smallest_subnormal)
    assert actual.shape == expected.shape
    actual = actual.astype(np.float64)
    overflowed = np.isinf(actual) & (np.sign(actual) * expected + allowed > float(result.max))
    assert np.all(overflowed | (np.abs(actual - expected) <= allowed))
