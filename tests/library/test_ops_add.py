import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layouts import (
    DTYPES,
    arrays,
    assert_same,
    assert_sum_close,
    dtypes,
    laid_out,
    quick,
    shapes,
    stretched,
)

import ringops


@quick
@given(st.data(), shapes(), dtypes)
def test_add_matches_numpy(data, shape, dtype):
    a = data.draw(arrays(data.draw(stretched(shape)), dtype, special=True))
    b = data.draw(arrays(data.draw(stretched(shape)), dtype, special=True))
    with np.errstate(all="ignore"):
        expected = np.asarray(a + b)
    assert_same(ringops.add(a, b), expected)

    out = data.draw(laid_out(np.zeros_like(expected)))
    assert ringops.add(a, b, out=out) is out
    assert_same(out, expected)


@quick
@given(st.data(), shapes(), dtypes)
def test_add_in_place(data, shape, dtype):
    a = data.draw(arrays(shape, dtype))
    b = data.draw(arrays(data.draw(stretched(shape)), dtype))
    expected = np.add(a, b)
    ringops.add(a, b, out=a)
    assert_same(a, expected)


@pytest.mark.parametrize(
    "views",
    [
        lambda m: (m[:-1], m[1:], m[1:]),
        lambda m: (m[1:], m[1:], m[:-1]),
        lambda m: (m, m.T, m),
        lambda m: (m, m[0], m),
        lambda m: (m, m[::-1, ::-1], m),
        lambda m: (m[:, 0], m[:, 1], m[:, 2]),
        lambda m: (m[:, ::2], m[:, ::2], m[:, :250]),
    ],
)
def test_output_may_overlap_the_operands(views):
    a, b, out = views(np.arange(500 * 500, dtype=np.int32).reshape(500, 500))
    expected = a + b
    assert_same(ringops.add(a, b, out=out), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_outputs_larger_than_the_cache(dtype):
    count = (20 << 20) // np.dtype(dtype).itemsize // 3 * 3
    a = np.resize(np.arange(1001).astype(dtype), count)
    memory = np.zeros(count + 2, dtype)
    for shape, b in [((count,), a[::-1]), ((-1, 3), a[:3]), ((3, -1), a[:3, None])]:
        out = ringops.add(a.reshape(shape), b, out=memory[1:-1].reshape(shape))
        assert np.array_equal(out, a.reshape(shape) + b)
    assert memory[0] == memory[-1] == 0


@pytest.mark.parametrize("addend", [-0.0, 6e-8, 0.3, -1000.0, 65504.0, np.inf])
def test_every_float16_rounds_as_in_numpy(addend):
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        expected = every + np.float16(addend)
    actual = ringops.add(every, addend)
    numbers = ~np.isnan(expected)
    assert_same(np.isnan(actual), ~numbers)
    assert_same(actual[numbers].view(np.uint16), expected[numbers].view(np.uint16))


@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_take_the_arrays_dtype(dtype):
    x = np.arange(40).astype(dtype)
    assert_same(ringops.add(x, 3), x + dtype(3))
    assert_same(ringops.add(-2, x), x - dtype(2))
    assert_same(ringops.add(x, dtype(1)), x + dtype(1))


def test_buffers_and_dlpack_arrays_are_used_in_place():
    class OnlyDLPack:
        def __init__(self, values):
            self.__dlpack__ = values.__dlpack__
            self.__dlpack_device__ = values.__dlpack_device__

    buffer = array.array("f", [1, 2, 3])
    assert_same(ringops.add(buffer, OnlyDLPack(np.ones(3, np.float32))), np.float32([2, 3, 4]))
    assert ringops.add(buffer, 0.5, out=buffer) is buffer
    assert buffer.tolist() == [1.5, 2.5, 3.5]


def test_read_only_and_repeating_operands():
    a = np.broadcast_to(np.arange(5, dtype=np.int64), (300, 5))
    assert_same(ringops.add(a, a), a + a)


def test_fields_of_packed_records():
    records = np.zeros(50, [("tag", np.uint8), ("x", np.float32), ("y", np.float32)])
    records["x"] = np.arange(50)
    ringops.add(records["x"], 1, out=records["y"])
    assert records.tolist() == [(0, i, i + 1) for i in range(50)]
    assert ringops.reduce(records["y"], "sum") == 50 * 51 / 2


def test_bfloat16(require):
    x = np.linspace(-3, 3, 1000).astype(require.module("ml_dtypes").bfloat16)
    assert_same(ringops.add(x, x[::-2][:1]), x + x[::-2][:1])
    assert ringops.reduce(x, "max") == 3


def test_the_most_dimensions_numpy_allows():
    a = np.arange(2**6, dtype=np.int32).reshape((2, 1, 1, 1, 1, 1, 1, 1, 1, 1) * 6 + (1,) * 4)
    assert np.array_equal(ringops.add(a, a.T), a + a.T)


@quick
@given(st.data(), shapes(), dtypes)
def test_backward_sums_over_the_stretched_axes(data, shape, dtype):
    operands = data.draw(stretched(shape)), data.draw(stretched(shape))
    dc = data.draw(arrays(np.broadcast_shapes(*operands), dtype))
    out = data.draw(st.none() | st.tuples(*(arrays(operand, dtype) for operand in operands)))
    gradients = ringops.add_backward(dc, *operands, out=out)

    for gradient, operand in zip(gradients, operands, strict=True):
        assert (gradient.shape, gradient.dtype) == (operand, dtype)
        padded = (1,) * (dc.ndim - len(operand)) + operand
        axes = tuple(axis for axis in range(dc.ndim) if padded[axis] == 1)
        if np.issubdtype(dtype, np.integer):
            assert_same(gradient.reshape(padded), dc.sum(axes, dtype, keepdims=True))
        else:
            assert_sum_close(gradient.reshape(padded), dc.astype(np.float64), axes, keepdims=True)


def test_backward_takes_arrays_and_numbers_for_their_shapes():
    dc = np.float32([[1, 2, 3], [4, 5, 6]])
    da, db = ringops.add_backward(dc, np.zeros((2, 1), np.float32), np.zeros(3, np.float32))
    assert (da.tolist(), db.tolist()) == ([[6], [15]], [5, 7, 9])

    da, db = ringops.add_backward(dc, dc, 2.0)
    assert (da.tolist(), db.tolist()) == (dc.tolist(), 21)
    assert not np.shares_memory(da, dc)


def test_a_gradient_may_be_dc_itself():
    dc, db = np.float32([[1, 2, 3], [4, 5, 6]]), np.zeros(3, np.float32)
    ringops.add_backward(dc, (2, 3), (3,), out=(dc, db))
    assert (dc.tolist(), db.tolist()) == ([[1, 2, 3], [4, 5, 6]], [5, 7, 9])
