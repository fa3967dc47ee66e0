import functools
import math

import numpy as np
import pytest
from device import DEVICE, ops, too_large_to_emulate
from layouts import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    MODES,
    assert_same,
    assert_sum_close,
    draws,
    exact_mean,
)

LARGE = [(1_000_003,), (700, 1500), (250_001, 4), (3, 333_335), (40, 130, 210), (5, 20_000, 7)]
CONVERSIONS = [
    *((dtype, "default", dtype) for dtype in FLOATS),
    *((d, "float_o32xc32", np.float32) for d in ALL_DTYPES if np.dtype(d).itemsize <= 4),
    *((dtype, "float_o16xc32", np.float16) for dtype in FLOATS if dtype != np.float64),
]


def count_along(shape, axis):
    return math.prod(shape if axis is None else [shape[i] for i in np.ravel(axis)])


def problems(count, dtype, *key, special=False):
    for draw in draws(count, dtype, key):
        shape = draw.shape()
        yield draw, draw.array(shape, dtype, special), draw.axis(shape)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_exact_in_the_width_that_is_asked_for(dtype):
    for draw, x, axis in problems(40, dtype, special=True):
        keepdims = draw.chance(0.5)
        x |= 1  # A product of even numbers soon wraps to zero.
        wide = x.astype(np.int64)
        with np.errstate(over="ignore"):
            expected = {
                "sum": wide.sum(axis, keepdims=keepdims),
                "sum_sqr": np.square(wide).sum(axis, keepdims=keepdims),
                "product": wide.prod(axis, keepdims=keepdims),
            }
        for mode, result in expected.items():
            run = functools.partial(ops.reduce, x, mode, axis, keepdims=keepdims)
            out = draw.output(np.shape(result), draw.one_of(*INTEGERS))
            assert_same(run(), result)
            assert_same(run(data_type="same"), result.astype(dtype))
            assert_same(run(out=out), result.astype(out.dtype))
        for mode in ("min", "max") if count_along(x.shape, axis) else ():
            assert_same(ops.reduce(x, mode, axis), getattr(x, mode)(axis))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_means_of_integers(dtype):
    for draw, x, axis in problems(40, dtype, "mean", special=True):
        if count := count_along(x.shape, axis):
            mean, exact = ops.reduce(x, "mean", axis), exact_mean(x, axis)
            assert mean.dtype == np.float64
            assert_sum_close(mean, x, axis, divisor=count)
            assert_same(ops.reduce(x, "mean", axis, data_type="same"), exact)
            out = draw.output(exact.shape, np.int64)
            assert_same(ops.reduce(x, "mean", axis, out=out), exact.astype(np.int64))


def test_integers_do_not_wrap_or_truncate_by_default():
    assert_same(ops.reduce(np.full(10_000, 200, np.uint8), "sum"), np.int64(2_000_000))
    assert_same(ops.reduce(np.array([1, 1, 1, 0]), "mean"), 0.75)
    assert_same(ops.reduce(np.full(6, 17 * 10**17), "mean"), 1.7e18)


@pytest.mark.parametrize(("dtype", "data_type", "result_type"), CONVERSIONS)
def test_float_sums_are_close_to_float64(dtype, data_type, result_type):
    for _, x, axis in problems(25, dtype, data_type):
        wide, count = x.astype(np.float64), count_along(x.shape, axis)
        for mode, terms, divisor in (
            ("sum", wide, 1),
            ("sum_sqr", wide**2, 1),
            ("mean", wide, count),
        ):
            if divisor:
                result = ops.reduce(x, mode, axis, data_type=data_type)
                assert result.dtype == result_type
                assert_sum_close(result, terms, axis, divisor=divisor)


@pytest.mark.parametrize(("dtype", "data_type", "result_type"), CONVERSIONS)
def test_min_and_max_keep_nan_and_infinities(dtype, data_type, result_type):
    for _, x, axis in problems(25, dtype, data_type, special=True):
        for mode in ("min", "max") if count_along(x.shape, axis) else ():
            with np.errstate(over="ignore"):
                expected = getattr(np, mode)(x.astype(np.float64), axis).astype(result_type)
            assert_same(ops.reduce(x, mode, axis, data_type=data_type), expected)


@pytest.mark.parametrize(("dtype", "data_type", "result_type"), CONVERSIONS)
def test_float_products(dtype, data_type, result_type):
    for draw, x, axis in problems(12, dtype, data_type):
        x[...] = 1 if dtype == np.uint8 else np.where(draw.values(x.shape, np.float32) > 0, 1, -1)
        x.flat[:: max(x.size // 4, 1)] *= dtype(2)
        expected = x.astype(np.float64).prod(axis).astype(result_type)
        assert_same(ops.reduce(x, "product", axis, data_type=data_type), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_and_infinities_reach_only_their_own_sums(dtype):
    for draw, x, axis in problems(20, dtype, "poisoned"):
        x[...] = 0
        for _ in range(3 if x.size else 0):
            x.flat[draw.random.integers(x.size)] = draw.one_of(np.nan, np.inf, -np.inf)
        with np.errstate(invalid="ignore"):
            assert_same(ops.reduce(x, "sum", axis), x.astype(np.float64).sum(axis).astype(dtype))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_out_and_workspace_do_not_change_the_bits(dtype):
    for draw, x, axis in problems(25, dtype, "workspace"):
        mode = draw.one_of(*MODES) if count_along(x.shape, axis) else "sum"
        expected = ops.reduce(x, mode, axis, data_type=draw.one_of("default", "same"))
        out = draw.output(expected.shape, expected.dtype)
        memory = np.full(ops.reduce_workspace_bytes(x, mode, axis) + 2, 0xFF, np.uint8)
        assert ops.reduce(x, mode, axis, out=out, workspace=memory[1:-1]) is out
        assert out.tobytes() == expected.tobytes()
        assert memory[0] == memory[-1] == 0xFF


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_every_short_axis_and_inner_size(dtype):
    values = next(draws(1)).values(37 * 70 * 70, dtype)
    for inner in [1, 3, 4, 17] if DEVICE else [*range(1, 19), 31, 32, 33, 63, 64, 65]:
        for length in [*range(2, 10), 16, 17, 33, 70]:
            x = values[: 37 * length * inner].reshape(37, length, inner)
            assert_same(ops.reduce(x, "sum", 1), x.sum(1))
            assert_same(ops.reduce(x, "sum", 1, data_type="same"), x.sum(1, dtype))


@too_large_to_emulate
def test_an_output_larger_than_the_cache():
    x = np.resize(np.arange(1001, dtype=np.int32), (2_100_001, 3))
    memory = np.zeros(len(x) + 2, np.int32)
    total = x[:, 0] + x[:, 1] + x[:, 2]
    assert_same(ops.reduce(x, "sum", 1, out=memory[1:-1]), total)
    assert_same(ops.reduce(x, "mean", 1, out=memory[1:-1]), total // 3)
    assert memory[0] == memory[-1] == 0


@pytest.mark.parametrize("shape", LARGE)
@too_large_to_emulate
def test_large_sums_are_right_and_the_same_on_any_threads(shape, restore_threads):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    for axis in [None, *range(x.ndim), (0, -1) if x.ndim > 1 else 0]:
        results = set()
        for threads in (1, 2, 3, 8):
            ops.set_num_threads(threads)
            result = ops.reduce(x, "sum", axis)
            results.add(result.tobytes())
        assert len(results) == 1
        assert_sum_close(result, x.astype(np.float64), axis)


@too_large_to_emulate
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
        assert np.all(ops.reduce(x, "sum", axis) == count)


@too_large_to_emulate
def test_more_than_two_billion_elements():
    row = np.ones(1 << 16, np.int32)
    row[-1] = 1 + (6 << 16)
    assert ops.reduce(np.broadcast_to(row, ((1 << 15) + 3, row.size)), "mean") == 7


@pytest.mark.slow
@too_large_to_emulate
def test_a_mean_of_int32s_whose_sum_passes_64_bits():
    row = np.full(1 << 16, 2**31 - 1, np.int32)
    row[-1] -= 1
    x = np.broadcast_to(row, ((1 << 16) + 9, row.size))
    assert_same(ops.reduce(x, "mean", data_type="same"), np.int32(2**31 - 2))


def test_float16_is_accumulated_in_float32():
    x = np.full(100_000, 60_000, np.float16)
    assert ops.reduce(x, "mean") == 60_000
    assert ops.reduce(x, "sum") == np.inf
    assert ops.reduce(x, "sum", data_type="float_o32xc32") == pytest.approx(6e9, rel=1e-6)


def test_every_float32_near_a_float16_rounds_as_in_numpy():
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    halves[-1] = 65536
    ties = (halves[:-1] + halves[1:]) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), -ties])
    with np.errstate(over="ignore"):
        assert_same(ops.reduce(x, "max", (), data_type="float_o16xc32"), x.astype(np.float16))


def test_an_integer_mean_truncates_and_does_not_overflow():
    low, high = -(2**63), 2**63 - 1
    for values, dtype, mean in [
        ([-3, -4], np.int32, -3),
        ([2**31 - 1] * 1000, np.int32, 2**31 - 1),
        ([17 * 10**17 + 1] * 6, np.int64, 17 * 10**17 + 1),
        ([high] * 7, np.int64, high),
        ([high] * 6 + [high - 1], np.int64, high - 1),
        ([low] * 7, np.int64, low),
        ([low] * 6 + [low + 1], np.int64, low + 1),
        ([low, high], np.int64, 0),
        ([high, high, low, low, 12], np.int64, 2),
    ]:
        assert_same(ops.reduce(np.array(values, dtype), "mean", data_type="same"), dtype(mean))
    assert_same(ops.reduce(np.int32([-3, -4]), "mean", data_type="float_o32xc32"), np.float32(-3.5))


def test_nothing_but_infinities():
    x = np.full((3, 100), np.inf, np.float32)
    assert np.all(ops.reduce(x, "min", 1) == np.inf)
    assert np.all(ops.reduce(-x, "max", 0) == -np.inf)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_an_empty_axis_gives_the_identity(dtype):
    x = np.zeros((3, 0, 2), dtype)
    for mode, identity in [("sum", 0), ("sum_sqr", 0), ("product", 1)]:
        assert_same(ops.reduce(x, mode, 1, data_type="same"), np.full((3, 2), identity, dtype))
        assert ops.reduce(x, mode, 1).tolist() == [[identity] * 2] * 3
    assert ops.reduce(x, "max", 0).shape == (0, 2)


def test_output_may_overlap_the_input():
    x = np.arange(700 * 700, dtype=np.int32).reshape(700, 700)
    expected = x.sum(1, np.int32)
    assert_same(ops.reduce(x, "sum", 1, out=x[-1]), expected)
