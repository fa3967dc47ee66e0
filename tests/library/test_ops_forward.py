import numpy as np
import pytest
from device import ops, too_large_to_emulate
from layouts import ALL_DTYPES, HALVES, INTEGERS, assert_same, draws, is_integer, truncated_quotient

UFUNCS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def reference(name, a, b):
    """Exact for integers. For floats, a float64 result rounds to the correctly rounded one."""
    with np.errstate(all="ignore"):
        if not is_integer(a.dtype):
            return np.asarray(UFUNCS[name](a, b, dtype=np.float64)).astype(a.dtype)
        return np.asarray(UFUNCS[name](a, b))


def operands(draw, left, right, dtype):
    return draw.array(left, dtype, special=True), draw.array(right, dtype, special=True)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("name", UFUNCS)
def test_results_match_the_reference(name, dtype):
    for draw in draws(30, name, dtype):
        a, b = operands(draw, *draw.operand_shapes(), dtype)
        expected = reference(name, a, b)
        assert_same(getattr(ops, name)(a, b), expected)

        in_place = [x for x in (a, b) if (x.shape, x.dtype) == (expected.shape, expected.dtype)]
        out = draw.one_of(draw.output(expected.shape, expected.dtype), *in_place[:1])
        assert getattr(ops, name)(a, b, out=out) is out
        assert_same(out, expected)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_rounded_quotients_match_the_reference(dtype):
    for draw in draws(30, "rounded", dtype):
        a, b = operands(draw, *draw.operand_shapes(), dtype)
        b[b == 0] = 3
        assert_same(ops.div(a, b, rounding="trunc"), truncated_quotient(a, b))
        with np.errstate(over="ignore"):
            expected = np.asarray(a // b)
        out = draw.one_of(draw.output(expected.shape, dtype), *[a] * (a.shape == expected.shape))
        assert_same(ops.div(a, b, rounding="floor", out=out), expected)


def test_integers_divide_to_floats():
    x = np.array([-7, 7])
    assert_same(ops.div(x, 2), [-3.5, 3.5])
    assert_same(ops.div(x.astype(np.int8), 280), [-0.025, 0.025])
    assert_same(ops.div(3.5, x), [-0.5, 0.5])
    assert_same(ops.div(np.int8([1, -1, 0]), 0), [np.inf, -np.inf, np.nan])
    assert_same(ops.div(x, 2, rounding="trunc"), [-3, 3])
    assert_same(ops.div(x, 2, rounding="floor"), [-4, 3])


@too_large_to_emulate
def test_quotients_larger_than_the_cache():
    a = np.resize(np.arange(-50, 51, dtype=np.int8), (1500, 3001))
    memory = np.zeros(a.size + 2)
    assert_same(ops.div(a, a[0] | 1, out=memory[1:-1].reshape(a.shape)), a / (a[0] | 1))
    assert memory[0] == memory[-1] == 0


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("name", UFUNCS)
def test_a_number_beside_16_bit_floats_stays_float32(name, dtype):
    for draw in draws(15, "number", name, dtype):
        x = draw.array(draw.shape(), dtype, special=True)
        number = draw.one_of(0.9, 65536.0, 1e-9, -100_003, -0.0, np.inf, np.nan)
        wide = x.astype(np.float32), np.float32(number)
        with np.errstate(all="ignore"):
            expected = [UFUNCS[name](*pair).astype(dtype) for pair in (wide, wide[::-1])]
        assert_same(getattr(ops, name)(x, number), expected[0])
        assert_same(getattr(ops, name)(number, x, out=x), expected[1])


def test_a_loss_scale_that_float16_cannot_hold():
    assert_same(ops.mul(np.float16([1e-3, 0]), 65536.0), np.float16([65.56, 0]))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_an_output_may_overlap_the_operands_anyhow(dtype):
    for draw in draws(15, dtype):
        side = draw.one_of(3, 40, 300)
        memory = draw.values((2 * side, 2 * side), dtype)

        def window(memory=memory, side=side, draw=draw):
            top, left = draw.random.integers(side, size=2)
            view = memory[top : top + side, left : left + side]
            return draw.one_of(view, view, view.T, view[::-1], memory[::2, ::2], memory[::2, 1::2])

        a, b, out = window(), draw.one_of(window(), window()[0], window()[:, :1]), window()
        expected = reference("sub", a, b)
        assert_same(ops.sub(a, b, out=out), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32])
@too_large_to_emulate
def test_outputs_larger_than_the_cache(dtype):
    count = (17 << 20) // np.dtype(dtype).itemsize // 300 * 300
    a = np.resize(np.arange(101).astype(dtype), count)
    memory = np.zeros(count + 2, dtype)
    for shape, b in [
        ((count,), a[::-1]),
        ((-1, 3), a[:3]),
        ((3, -1), a[:3, None]),
        ((-1, 100), a[: count // 100, None]),
    ]:
        out = ops.add(a.reshape(shape), b, out=memory[1:-1].reshape(shape))
        assert np.array_equal(out, a.reshape(shape) + b)
    assert memory[0] == memory[-1] == 0


@pytest.mark.parametrize("dtype", [d for d in ALL_DTYPES if np.dtype(d).itemsize == 2])
@pytest.mark.parametrize("name", UFUNCS)
def test_every_16_bit_value(name, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    others = [-32768, -7, -1, 255] if is_integer(dtype) else [-0.0, 6e-8, 0.3, -1e3, 65504, np.inf]
    others = np.array(others, dtype)[:, None]
    actual, expected = getattr(ops, name)(every, others), reference(name, every, others)
    assert_same(actual, expected)
    zeros = expected.astype(np.float32) == 0
    assert_same(actual[zeros].view(np.uint16), expected[zeros].view(np.uint16))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_8_bit_quotient(dtype):
    every = np.arange(256).astype(dtype)
    a, b = every[:, None], every[1:]
    assert_same(ops.div(a, b, rounding="trunc"), truncated_quotient(a, b))
    with np.errstate(over="ignore"):
        assert_same(ops.div(a, b, rounding="floor"), a // b)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_division_at_the_edges_of_the_range(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    edges = [low, low + 1, -(2**53) - 1, -(2**52), -7, -1, 1, 2, 3, 2**52 - 1, 2**53 + 1, high]
    edges += [-(2**50), 2**50 - 1, 2**50]
    edges = [value for value in edges if low <= value <= high and value]
    for a in edges:
        for b in edges:
            quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
            for rounding, exact in ("trunc", quotient), ("floor", a // b):
                result = ops.div(np.full(70, a, dtype), b, rounding=rounding)
                assert result.tolist() == [low if exact > high else exact] * 70, (a, b)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_python_numbers_leave_the_dtype_to_the_array(dtype):
    x = np.arange(1, 40).astype(dtype)
    three = np.array(3, dtype)
    for name in UFUNCS:
        assert_same(getattr(ops, name)(x, 3), reference(name, x, three))
        assert_same(getattr(ops, name)(3, x), reference(name, three, x))
    assert_same(ops.add(x, dtype(3)), x + three)


def test_read_only_and_repeating_operands():
    a = np.broadcast_to(np.arange(5, dtype=np.int64), (300, 5))
    assert_same(ops.add(a, a), a + a)


def test_the_most_dimensions_numpy_allows():
    a = np.arange(2**6, dtype=np.int32).reshape((2, 1, 1, 1, 1, 1, 1, 1, 1, 1) * 6 + (1,) * 4)
    assert np.array_equal(ops.add(a, a.T), a + a.T)
