import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from layouts import (
    DTYPES,
    MODES,
    arrays,
    assert_same,
    assert_sum_close,
    dtypes,
    exact_mean,
    laid_out,
    quick,
    shapes,
)

import ringops

FLOATS = st.sampled_from([np.float16, np.float32])
LARGE = [(1_000_003,), (700, 1500), (250_001, 4), (3, 333_335), (40, 130, 210), (5, 20_000, 7)]


@st.composite
def axes_of(draw, shape):
    if not shape or draw(st.integers(0, 5)) == 5:
        return draw(st.sampled_from([None, ()]))
    axes = draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    axes = [axis - len(shape) * draw(st.booleans()) for axis in axes]
    return axes[0] if len(axes) == 1 else tuple(axes)


def count_along(shape, axis):
    return math.prod(shape if axis is None else [shape[i] for i in np.ravel(axis)])


@quick
@given(st.data(), shapes(), st.sampled_from([np.int32, np.int64]), st.booleans())
def test_integers_are_exact_and_wrap(data, shape, dtype, keepdims):
    x, axis = data.draw(arrays(shape, dtype)), data.draw(axes_of(shape))
    x |= 1  # A product of even numbers soon wraps to zero.
    expected = {
        "sum": x.sum(axis, dtype, keepdims=keepdims),
        "sum_sqr": np.square(x).sum(axis, dtype, keepdims=keepdims),
        "product": x.prod(axis, dtype, keepdims=keepdims),
    }
    if count_along(shape, axis):
        expected["min"] = x.min(axis, keepdims=keepdims)
        expected["max"] = x.max(axis, keepdims=keepdims)
        expected["mean"] = exact_mean(x, axis, keepdims)
    for mode, result in expected.items():
        assert_same(ringops.reduce(x, mode, axis, keepdims=keepdims), result)


@quick
@given(st.data(), shapes(), FLOATS, st.sampled_from(["default", "float_o32xc32", "float_o16xc32"]))
def test_float_sums_are_close_to_float64(data, shape, dtype, data_type):
    x, axis = data.draw(arrays(shape, dtype)), data.draw(axes_of(shape))
    result_type = {"default": dtype, "float_o32xc32": np.float32, "float_o16xc32": np.float16}
    wide = x.astype(np.float64)
    cases = [
        ("sum", wide, 1),
        ("sum_sqr", wide * wide, 1),
        ("mean", wide, count_along(shape, axis)),
    ]
    for mode, terms, divisor in cases:
        if divisor:
            result = ringops.reduce(x, mode, axis, data_type=data_type)
            assert result.dtype == result_type[data_type]
            assert_sum_close(result, terms, axis, divisor=divisor)


@quick
@given(st.data(), shapes(), FLOATS)
def test_min_and_max_keep_nan_and_infinities(data, shape, dtype):
    x, axis = data.draw(arrays(shape, dtype, special=True)), data.draw(axes_of(shape))
    assume(count_along(shape, axis))
    assert_same(ringops.reduce(x, "min", axis), x.min(axis))
    assert_same(ringops.reduce(x, "max", axis), x.max(axis))


@quick
@given(st.data(), shapes(), FLOATS)
def test_float_products(data, shape, dtype):
    values = np.where(data.draw(arrays(shape, np.float32)) > 0, 1, -1).astype(dtype)
    values.flat[:: max(values.size // 4, 1)] *= 1.5  # Few enough for the product to be exact.
    x, axis = data.draw(laid_out(values)), data.draw(axes_of(shape))
    assert_same(ringops.reduce(x, "product", axis), x.prod(axis, np.float64).astype(dtype))


@quick
@given(st.data(), shapes(), dtypes, st.sampled_from(MODES))
def test_out_and_workspace_do_not_change_the_bits(data, shape, dtype, mode):
    x, axis = data.draw(arrays(shape, dtype)), data.draw(axes_of(shape))
    assume(count_along(shape, axis))
    expected = ringops.reduce(x, mode, axis)
    out = data.draw(laid_out(np.zeros_like(expected)))
    memory = np.full(ringops.reduce_workspace_bytes(x, mode, axis) + 2, 0xFF, np.uint8)
    assert ringops.reduce(x, mode, axis, out=out, workspace=memory[1:-1]) is out
    assert out.tobytes() == expected.tobytes()
    assert memory[0] == memory[-1] == 0xFF


@pytest.mark.parametrize("shape", LARGE)
def test_large_sums_are_right_and_the_same_on_any_threads(shape, restore_threads):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    for axis in [None, *range(x.ndim), (0, -1) if x.ndim > 1 else 0]:
        results = set()
        for threads in (1, 2, 3, 8):
            ringops.set_num_threads(threads)
            result = ringops.reduce(x, "sum", axis)
            results.add(result.tobytes())
        assert len(results) == 1
        assert_sum_close(result, x.astype(np.float64), axis)


def test_twenty_million_ones_sum_exactly_along_any_axis():
    count = 20_000_000
    ones = np.ones(2 * count, np.float32)
    for x, axis in [
        (ones[:count], None),
        (ones[::2], 0),
        (ones.reshape(count, 2), 0),
        (ones.reshape(2, count), 1),
        (ones.reshape(count // 4, 2, 4), (0, 2)),
        (np.broadcast_to(ones[:17], (count, 17)), 0),
    ]:
        assert np.all(ringops.reduce(x, "sum", axis) == count)


def test_more_than_two_billion_elements():
    row = np.ones(1 << 16, np.int32)
    row[-1] = 1 + (6 << 16)
    assert ringops.reduce(np.broadcast_to(row, ((1 << 15) + 3, row.size)), "mean") == 7


def test_float16_is_accumulated_in_float32():
    x = np.full(100_000, 60_000, np.float16)
    assert ringops.reduce(x, "mean") == 60_000
    assert ringops.reduce(x, "sum") == np.inf
    assert ringops.reduce(x, "sum", data_type="float_o32xc32") == pytest.approx(6e9, rel=1e-6)


def test_every_float32_near_a_float16_rounds_as_in_numpy():
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    halves[-1] = 65536
    ties = (halves[:-1] + halves[1:]) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), -ties])
    with np.errstate(over="ignore"):
        assert_same(ringops.reduce(x, "max", (), data_type="float_o16xc32"), x.astype(np.float16))


def test_integer_mean_truncates_and_does_not_overflow():
    assert ringops.reduce(np.int32([-3, -4]), "mean") == -3
    assert ringops.reduce(np.full(1000, 2**31 - 1, np.int32), "mean") == 2**31 - 1
    assert_same(
        ringops.reduce(np.int32([-3, -4]), "mean", data_type="float_o32xc32"), np.float32(-3.5)
    )


def test_nothing_but_infinities():
    x = np.full((3, 100), np.inf, np.float32)
    assert np.all(ringops.reduce(x, "min", 1) == np.inf)
    assert np.all(ringops.reduce(-x, "max", 0) == -np.inf)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_empty_axis_gives_the_identity(dtype):
    x = np.zeros((3, 0, 2), dtype)
    for mode, identity in [("sum", 0), ("sum_sqr", 0), ("product", 1)]:
        assert_same(ringops.reduce(x, mode, 1), np.full((3, 2), identity, dtype))
    assert ringops.reduce(x, "max", 0).shape == (0, 2)


def test_output_may_overlap_the_input():
    x = np.arange(3000 * 3000, dtype=np.int32).reshape(3000, 3000)
    expected = x.sum(1, np.int32)
    assert_same(ringops.reduce(x, "sum", 1, out=x[-1]), expected)
