import numpy as np
import pytest
from device import ops, too_large_to_emulate
from layouts import (
    ALL_DTYPES,
    HALVES,
    assert_same,
    assert_sum_close,
    draws,
    is_integer,
    truncated_quotient,
)

NAMES = ["add", "sub", "mul", "div"]

# Each way to make the two gradients in one pass, on enough data for several tiles and threads.
LARGE = [
    ((700, 900), (700, 900)),
    ((700, 900), (900,)),
    ((30, 20_000), (20_000,)),
    ((700, 900), (700, 1)),
    ((200_001, 3), (3,)),
    ((200_001, 3), (200_001, 1)),
    ((16, 40, 31, 31), (40, 1, 1)),
    ((600_000,), ()),
    ((700, 1), (1, 900)),
    ((40, 1), (1, 30_000)),
    ((9, 1, 8_000), (1, 9, 8_000)),
    ((5, 1, 70, 1), (1, 30, 1, 60)),
]


def terms_of(name, dc, a, b):
    """What each gradient sums: in float64, or in the integers' own wrapping arithmetic."""
    divide = truncated_quotient if is_integer(dc.dtype) else np.divide
    if not is_integer(dc.dtype):
        dc, a, b = (x.astype(np.float64) for x in (dc, a, b))
    with np.errstate(over="ignore"):
        if name == "div":
            return divide(dc, b), divide(-dc * divide(a, b), b)
        return {"add": (dc, dc), "sub": (dc, -dc), "mul": (dc * b, dc * a)}[name]


def assert_gradients(gradients, terms, a, b):
    for gradient, summed, operand in zip(gradients, terms, (a, b), strict=True):
        summed = np.asarray(summed)
        assert (gradient.shape, gradient.dtype) == (operand.shape, operand.dtype)
        padded = (1,) * (summed.ndim - operand.ndim) + operand.shape
        axes = tuple(axis for axis, extent in enumerate(padded) if extent == 1)
        if is_integer(operand.dtype):
            assert_same(gradient.reshape(padded), summed.sum(axes, operand.dtype, keepdims=True))
        else:
            assert_sum_close(gradient.reshape(padded), summed, axes, keepdims=True)


def check(draw, name, left, right, dtype, lay_out):
    shapes = np.broadcast_shapes(left, right), left, right
    dc, a, b = (lay_out(draw.values(shape, dtype)) for shape in shapes)
    b[b == 0] = 3
    terms = terms_of(name, dc.copy(), a, b)
    out = [lay_out(np.full(shape, 99, dtype)) for shape in (left, right)]
    in_place = draw.one_of(0, 1)
    if shapes[0] == shapes[1 + in_place] and draw.chance(0.3):
        out[in_place] = dc
    out = draw.one_of(None, out, out)
    options = {"rounding": "trunc"} if name == "div" and is_integer(dtype) else {}
    assert_gradients(getattr(ops, f"{name}_backward")(dc, a, b, out=out, **options), terms, a, b)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_gradients_match_the_reference(name, dtype):
    for draw in draws(25, name, dtype):
        check(draw, name, *draw.operand_shapes(), dtype, draw.laid_out)


@pytest.mark.parametrize(("left", "right"), LARGE)
@too_large_to_emulate
def test_large_gradients(left, right):
    cases = zip(NAMES, [np.float32, np.int16, np.int32, np.float16], strict=True)
    for draw, (name, dtype) in zip(draws(4, left, right), cases, strict=False):
        check(draw, name, *draw.one_of((left, right), (right, left)), dtype, np.asarray)


@too_large_to_emulate
def test_gradients_larger_than_the_cache():
    dc = np.resize(np.arange(1001, dtype=np.int32), (2100, 2001))
    for a, b in (dc + 1, dc[0]), (dc + 1, dc + 2):
        assert_gradients(ops.mul_backward(dc, a, b), terms_of("mul", dc, a, b), a, b)


@pytest.mark.parametrize(("left", "right"), LARGE[1::2])
@too_large_to_emulate
def test_the_same_bits_on_any_threads(left, right, restore_threads):
    draw = next(draws(1))
    shapes = np.broadcast_shapes(left, right), left, right
    arrays = [draw.values(shape, np.float32) for shape in shapes]
    results = set()
    for threads in (1, 2, 3, 8):
        ops.set_num_threads(threads)
        results.add(tuple(gradient.tobytes() for gradient in ops.mul_backward(*arrays)))
    assert len(results) == 1


@too_large_to_emulate
def test_sums_are_pairwise():
    dc = np.broadcast_to(np.ones(2, np.float32), (20_000_000, 2))
    _, db = ops.mul_backward(dc, dc, np.ones(2, np.float32))
    assert db.tolist() == [20_000_000] * 2


def test_a_worked_example():
    dc, a, b = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([[1], [2]]), np.float32([10, 20, 30])
    assert [g.tolist() for g in ops.add_backward(dc, a, b)] == [[[6], [15]], [5, 7, 9]]
    assert [g.tolist() for g in ops.sub_backward(dc, a, b)] == [[[6], [15]], [-5, -7, -9]]
    assert [g.tolist() for g in ops.mul_backward(dc, a, b)] == [[[140], [320]], [9, 12, 15]]


def test_operands_may_be_shapes_or_numbers():
    dc = np.float32([[1, 2, 3], [4, 5, 6]])
    assert [g.tolist() for g in ops.sub_backward(dc, (2, 1), [3])] == [[[6], [15]], [-5, -7, -9]]
    assert [g.tolist() for g in ops.mul_backward(dc, dc, 2)] == [(2 * dc).tolist(), 91]

    da, db = ops.add_backward(dc, dc, 2.0)
    assert (da.tolist(), db.tolist()) == (dc.tolist(), 21)
    assert not np.shares_memory(da, dc)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", ["mul", "div"])
def test_a_number_beside_16_bit_floats_stays_float32(name, dtype):
    for draw in draws(15, "number", name, dtype):
        shape, number = draw.shape(), draw.one_of(0.9, 70_000.0, 1e-9)
        dc, x = draw.array(shape, dtype), draw.array(shape, dtype)
        if draw.chance(0.3):
            dc = np.broadcast_to(dtype(0.001), shape)
        x[x == 0] = 3
        scalar, like = np.asarray(np.float32(number)), np.zeros((), dtype)
        function = getattr(ops, f"{name}_backward")
        assert_gradients(function(dc, x, number), terms_of(name, dc, x, scalar), x, like)
        assert_gradients(function(dc, number, x), terms_of(name, dc, scalar, x), like, x)


def test_the_gradients_of_a_quotient_of_integers_are_floats():
    a, b = np.int16([-7, 7]), np.int16(2)[...]
    for dc in (np.int16([1, 3]), np.float64([1, 3])):
        da, db = ops.div_backward(dc, a, b)
        assert_same(da, [0.5, 1.5])
        assert_same(db, -3.5)


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_dc_gives_zeros(name):
    empty, row = np.ones((0, 3), np.float16), np.ones(3, np.float16)
    da, db = getattr(ops, f"{name}_backward")(empty, empty, row)
    assert (da.shape, db.tolist()) == ((0, 3), [0, 0, 0])


def test_the_divisors_square_may_overflow():
    dc, a, b = np.float32([1]), np.float32([1e38]), np.float32([1e25])
    assert ops.div_backward(dc, a, b)[1] == pytest.approx(-1e-12, rel=1e-6, abs=0)
