"""Hypothesis strategies for arrays in awkward layouts, and references to compare with."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

DTYPES = [np.float16, np.float32, np.int32, np.int64]
MODES = ["sum", "sum_sqr", "product", "min", "max", "mean"]

quick = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
dtypes = st.sampled_from(DTYPES)

# Sizes on both sides of every vector width, and of the tile sizes.
_EXTENTS = st.one_of(
    st.integers(0, 5), st.integers(1, 70), st.sampled_from([255, 2049, 4100, 70001])
)


@st.composite
def shapes(draw, most=150_000):
    shape = []
    for extent in draw(st.lists(_EXTENTS, max_size=5)):
        shape.append(min(extent, most))
        most //= max(shape[-1], 1)
    return tuple(draw(st.permutations(shape)))


@st.composite
def stretched(draw, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[draw(st.integers(0, len(shape))) :] if draw(st.booleans()) else shape
    return tuple(1 if draw(st.integers(0, 2)) == 2 else extent for extent in kept)


@st.composite
def laid_out(draw, values):
    """A copy of `values` that may be transposed, reversed, gapped and unaligned."""
    ndim = values.ndim
    order = draw(st.one_of(st.just(range(ndim)), st.permutations(range(ndim))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in order]
    padded = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    skew = draw(st.sampled_from([0, 0, 1, values.itemsize]))
    memory = np.full(int(np.prod(padded)) * values.itemsize + skew, 0x7F, np.uint8)
    whole = memory[skew:].view(values.dtype).reshape(padded)
    array = whole[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    array[...] = values
    return array


@st.composite
def arrays(draw, shape, dtype, special=False):
    """Integers cover their whole range. With `special`, a few floats are NaN, infinite or tiny."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    if np.issubdtype(dtype, np.integer):
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    else:
        values = np.asarray(random.standard_normal(shape)).astype(dtype)
        limits = np.finfo(dtype)
        odd = [np.nan, np.inf, -np.inf, -0.0, limits.max, limits.smallest_subnormal]
        for value in draw(st.lists(st.sampled_from(odd), max_size=3)) if special else []:
            if values.size:
                values.flat[random.integers(values.size)] = value
    return draw(laid_out(np.asarray(values)))


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)


def exact_mean(x, axis, keepdims=False):
    """The integer mean: summed in 64 bits and truncated."""
    total = np.asarray(x.sum(axis, np.int64, keepdims=keepdims))
    count = x.size // max(total.size, 1) or 1
    return np.asarray((total - np.fmod(total, count)) // count).astype(x.dtype)


def assert_sum_close(actual, terms, axis, keepdims=False, divisor=1):
    """Allows a few float32 roundings of the terms' magnitudes, and one in the result's type."""
    expected = terms.sum(axis, keepdims=keepdims) / divisor
    scale = np.abs(terms).sum(axis, keepdims=keepdims) / divisor
    limits = np.finfo(actual.dtype)
    allowed = 1e-6 * scale + float(limits.eps) * np.abs(expected) + float(limits.smallest_subnormal)
    assert actual.shape == expected.shape
    with np.errstate(over="ignore"):
        overflowed = np.isinf(actual) & (actual == expected.astype(actual.dtype))
    assert np.all(overflowed | (np.abs(actual - expected) <= allowed))
