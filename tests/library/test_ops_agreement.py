"""Every op, mode and dtype beside NumPy and PyTorch, in values and in result types.

Wherever a rival is not simply given the same call, that is a row of "Differences from NumPy and
PyTorch" in docs/ops.md.
"""

import math
import operator

import numpy as np
import pytest
from layouts import ALL_DTYPES, HALVES, MODES, draws, is_integer, limits

import ringops

OPERATORS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}


@pytest.fixture
def torch(require):
    return require.module("torch")


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def as_tensor(torch, value):
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.name == "bfloat16":
        return torch.from_numpy(value.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(value.copy())


def name_of(array):
    return str(array.dtype).removeprefix("torch.")


def exactly(array):
    if isinstance(array, (np.ndarray, np.generic)):
        return np.asarray(array, np.int64 if is_integer(array.dtype) else np.float64)
    return array.numpy() if not array.is_floating_point() else array.double().numpy()


def assert_agrees(ours, theirs, *, dtype=None, rtol=0.0, atol=0.0):
    """`dtype` is ours where it is known to differ from theirs."""
    assert (name_of(ours), tuple(ours.shape)) == (dtype or name_of(theirs), tuple(theirs.shape))
    ours, theirs = exactly(ours), exactly(theirs)
    same = (ours == theirs) | ((ours != ours) & (theirs != theirs))
    if rtol or np.any(atol):
        same |= np.isfinite(theirs) & (np.abs(ours - theirs) <= atol + rtol * np.abs(theirs))
    assert same.all(), (ours[~same][:5], theirs[~same][:5])


def small_shapes(draw):
    while math.prod(np.broadcast_shapes(*(shapes := draw.operand_shapes()))) > 5000:
        pass
    return shapes


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("name", OPERATORS)
def test_arithmetic_of_arrays(torch, name, dtype):
    ours, theirs = getattr(ringops, name), OPERATORS[name]
    for draw in draws(8, "arrays", name, dtype):
        a, b = (draw.array(shape, dtype, special=True) for shape in small_shapes(draw))
        assert_agrees(ours(a, b), theirs(a, b))
        s, t = as_tensor(torch, a), as_tensor(torch, b)
        if name == "div" and is_integer(dtype):  # PyTorch's quotient is float32.
            assert_agrees(ours(s, t), s / t, dtype="float64", rtol=2**-22)
        else:
            assert_agrees(ours(s, t), theirs(s, t))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("name", OPERATORS)
def test_arithmetic_with_a_number(torch, name, dtype):
    ours, theirs = getattr(ringops, name), OPERATORS[name]
    floats = [0.9, -1e-3, 65536.0, 0.0] * (name == "div" or not is_integer(dtype))
    for draw in draws(8, "number", name, dtype):
        x, number = draw.array(small_shapes(draw)[0], dtype), draw.one_of(3, 100, 1, *floats)
        order = draw.one_of(1, -1)
        arrays, tensors = (x, number)[::order], (as_tensor(torch, x), number)[::order]
        if dtype not in HALVES:  # NumPy would round the number to 16 bits first.
            assert_agrees(ours(*arrays), theirs(*arrays))
        if name == "div" and is_integer(dtype):
            assert_agrees(ours(*tensors), theirs(*tensors), dtype="float64", rtol=2**-22)
        elif is_integer(dtype):
            assert_agrees(ours(*tensors), theirs(*tensors))
        else:
            # On the CPU, PyTorch too rounds a number that it adds or divides by a 16-bit tensor.
            wide = dtype in HALVES and not (name == "mul" or (name == "div" and order == 1))
            given = [each.float() if wide and each is not number else each for each in tensors]
            expected = theirs(*given).to(tensors[::order][0].dtype)
            # It multiplies by the reciprocal to divide a number by a tensor.
            rtol = 2 * float(limits(dtype).eps) * (name == "div")
            assert_agrees(ours(*tensors), expected, rtol=rtol, atol=rtol * 2**-14)


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_DTYPES if is_integer(dtype)])
def test_rounded_division(torch, dtype):
    for draw in draws(8, "rounded", dtype):
        a, b = (draw.array(shape, dtype, special=True) for shape in small_shapes(draw))
        b[(b == 0) | (b == -1)] = 7  # The lowest integer over -1 may end PyTorch's process.
        assert_agrees(ringops.div(a, b, rounding="floor"), a // b)
        s, t = as_tensor(torch, a), as_tensor(torch, b)
        for mode in ("trunc", "floor"):
            assert_agrees(ringops.div(s, t, rounding=mode), torch.div(s, t, rounding_mode=mode))


def numpy_reduction(x, mode, axes, keepdims):
    function = {"sum_sqr": np.sum, "product": np.prod}.get(mode) or getattr(np, mode)
    # NumPy accumulates 16-bit floats in 16 bits along some axes, and squares integers in their own.
    wide = np.float32 if x.dtype in HALVES else np.int64 if is_integer(x.dtype) else x.dtype
    terms = x.astype(wide) if x.dtype in HALVES or mode == "sum_sqr" else x
    result = function(terms * terms if mode == "sum_sqr" else terms, axes, keepdims=keepdims)
    return result.astype(x.dtype) if x.dtype in HALVES else result


def torch_reduction(torch, x, mode, axes, keepdims):
    if mode in ("min", "max"):
        return getattr(x, f"a{mode}")(axes, keepdims)
    if mode == "mean":  # It refuses integers unless it is told a dtype.
        return x.mean(axes, keepdims, dtype=None if x.is_floating_point() else torch.float64)
    if mode == "sum":
        return x.sum(axes, keepdims)
    wide = x.to(
        torch.promote_types(x.dtype, torch.float32) if x.is_floating_point() else torch.int64
    )
    if mode == "sum_sqr":
        wide = wide.square().sum(axes, keepdims)
    for axis in sorted(axes, reverse=True) if mode == "product" else ():
        wide = wide.prod(axis, keepdims)
    return wide.to(x.dtype) if x.is_floating_point() else wide


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("mode", MODES)
def test_reductions(torch, mode, dtype):
    for draw in draws(8, "reduce", mode, dtype):
        shape = tuple(max(extent, 1) for extent in small_shapes(draw)[0]) or (3,)
        x, keepdims = draw.array(shape, dtype, special=mode in ("min", "max")), draw.chance(0.5)
        axes = tuple(i for i in range(x.ndim) if draw.chance(0.5)) or (0,)
        if mode == "product" and not is_integer(dtype):
            x[...] = np.exp(x.astype(np.float64) / 50)

        # The order of a sum differs, so it may be off by a few roundings of its terms' sizes.
        tolerance = {}
        if mode == "mean" or not (is_integer(dtype) or mode in ("min", "max")):
            sizes = numpy_reduction(np.abs(x.astype(np.float64)), mode, axes, keepdims)
            computed = np.float32 if dtype in (*HALVES, np.float32) else np.float64
            rounded = limits(computed if is_integer(dtype) else dtype)
            atol = 200 * float(limits(computed).eps) * sizes + float(rounded.smallest_subnormal)
            tolerance = {"rtol": float(rounded.eps), "atol": atol}

        expected = numpy_reduction(x, mode, axes, keepdims)
        signed = "int64" if expected.dtype == np.uint64 else None
        ours = ringops.reduce(x, mode, axes, keepdims=keepdims)
        assert_agrees(ours, expected, dtype=signed, **tolerance)
        t = as_tensor(torch, x)
        ours = ringops.reduce(t, mode, axes, keepdims=keepdims)
        assert_agrees(ours, torch_reduction(torch, t, mode, axes, keepdims), **tolerance)
