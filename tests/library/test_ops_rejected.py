"""Bad arguments get the documented error, quoting the values, before anything is written."""

import re

import numpy as np
import pytest
from layouts import INTEGERS, draws

import ringops
from ringops import add, add_backward, div, div_backward, mul_backward, reduce, sub_backward

X = np.ones((2, 3), np.float32)
ROW = X[0]
LONG = np.ones((2, 3, 400_000), np.float32)


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def repeating(array):
    return np.lib.stride_tricks.as_strided(array, strides=(0, array.itemsize))


# Each takes a float32 output of shape (2, 3).
WRONG_TYPE = {
    "a has dtype float32 but b has dtype int32": lambda out: add(X, X.astype("i4"), out=out),
    "unsupported dtype complex64; expected one of": lambda out: add(
        X.astype("c8"), X.astype("c8"), out=out
    ),
    "unsupported dtype bool": lambda out: add(X > 0, 1, out=out),
    "out has dtype float32; expected int64": lambda out: add(X.astype("i8"), 1, out=out),
    "float 1.5 cannot be combined with an array of dtype int32": lambda out: add(
        X.astype("i4"), 1.5, out=out
    ),
    "b must be an array, with the buffer protocol or DLPack, not list": lambda out: add(
        X, [1, 2, 3], out=out
    ),
    "a must be an array": lambda out: add(1, 2, out=out),
    "b has dtype int32 but dc has dtype float32": lambda out: add_backward(
        X, X, X.astype("i4"), out=(out, X.copy())
    ),
    "db has dtype float16; expected float32": lambda out: add_backward(
        X, X, ROW, out=(out, ROW.astype("f2"))
    ),
    "a has dtype float64 but dc has dtype float32": lambda out: mul_backward(
        X, X.astype("f8"), X, out=(out, X.copy())
    ),
    "b must be an array, with the buffer protocol or DLPack, not tuple": lambda out: mul_backward(
        X, X, (3,), out=(out, ROW.copy())
    ),
    "unsupported dtype uint16": lambda out: add(X.astype("u2"), X.astype("u2")),
    "'float_o32xc32' does not take dtype float64": lambda out: reduce(
        X.astype("f8"), "sum", (), data_type="float_o32xc32", out=out
    ),
    "out must be a pair": lambda out: add_backward(X, X, X, out=out),
    "unsupported dtype uint32": lambda out: reduce(X.astype("u4"), "sum"),
    "out has dtype float32; expected float16": lambda out: reduce(
        X, "sum", (), data_type="float_o16xc32", out=out
    ),
    "'float_o32xc32' does not take dtype int64": lambda out: reduce(
        X.astype("i8"), "sum", (), data_type="float_o32xc32", out=out
    ),
    "'float_o16xc32' does not take dtype int32": lambda out: ringops.reduce_workspace_bytes(
        X.astype("i4"), "sum", data_type="float_o16xc32"
    ),
    "axis must be an int, a tuple of ints or None, not 1.0": lambda out: reduce(X, "sum", 1.0),
    "axis must be an int, a tuple of ints or None, not True": lambda out: reduce(X, "sum", True),
    "b must be an array, a number or a shape, not (3.0,)": lambda out: add_backward(X, X, (3.0,)),
    "a has dtype float16 but b has dtype float32": lambda out: add(X.astype("f2"), X[:1, :1]),
    "b has dtype float32 but dc has dtype float16": lambda out: mul_backward(
        X.astype("f2"), X.astype("f2"), X[0, 0]
    ),
    "a has dtype int32 but b has dtype float64": lambda out: div(X.astype("i4"), np.ones(1)),
    "but a quotient of integers is float64; for an integer, ask for rounding": lambda out: div(
        X.astype("i4"), 2, out=out.view("i4")
    ),
    "gradients of a quotient are floats; for integers, ask for rounding": lambda out: div_backward(
        *[X.astype("i4")] * 3, out=(out.view("i4"), X.astype("i4"))
    ),
    "rounding is for integers, but the operands have dtype float32": lambda out: div(
        X, X, rounding="floor", out=out
    ),
    "out has dtype int32, which cannot hold a mean of int64": lambda out: reduce(
        X.astype("i8"), "mean", (), out=out.view("i4")
    ),
    "out has dtype int32; expected int8": lambda out: reduce(
        X.astype("i1"), "sum", (), data_type="same", out=out.view("i4")
    ),
    "unsupported dtype >f4": lambda out: add(X, X.astype(">f4"), out=out),
    "unsupported dtype datetime64[s]": lambda out: mul_backward(X, X, X.astype("M8[s]")),
}

WRONG_VALUE = {
    "shapes (2, 3) and (2,) do not broadcast": lambda out: add(X, X[:, 0], out=out),
    "shapes (0, 3) and (2, 3) do not broadcast": lambda out: add(X[:0], X),
    "out has shape (2, 3); expected (3,)": lambda out: add(ROW, ROW, out=out),
    "out has elements that may share memory": lambda out: add(X, X, out=repeating(out)),
    "dc has shape (3,), but shapes (2, 3) and (3,) broadcast to (2, 3)": lambda out: add_backward(
        ROW, X, ROW, out=(out, ROW.copy())
    ),
    "db has shape (1, 3); expected (3,)": lambda out: add_backward(
        X, X, ROW, out=(out, X[:1].copy())
    ),
    "da may overlap db": lambda out: add_backward(X, X, ROW, out=(out, out[1])),
    "db may overlap dc": lambda out: add_backward(out, X, ROW, out=(X.copy(), out[1])),
    "da may overlap a": lambda out: mul_backward(X, out, ROW, out=(out, ROW.copy())),
    "da has shape (2, 3); expected (3,)": lambda out: div_backward(X, ROW, X, out=(out, X.copy())),
    "shapes (2, 3) and (2,) do not": lambda out: mul_backward(X, X, X[:, 0]),
    "may overlap db": lambda out: sub_backward(out, X, X, out=(out, out)),
    "unknown rounding 'up'": lambda out: div(X, X, rounding="up", out=out),
    "a backward pass takes None or 'trunc'": lambda out: div_backward(X, X, X, rounding="floor"),
    "negative size -1": lambda out: add_backward(X, (-1, 3), (3,)),
    "unknown mode 'avg'; expected one of sum, sum_sqr, product, min, max, mean": lambda out: reduce(
        X, "avg", (), out=out
    ),
    "unknown data_type 'half'": lambda out: reduce(X, "sum", (), data_type="half", out=out),
    "'float_io16xc32' is deprecated; use 'float_o16xc32'": lambda out: reduce(
        X, "sum", (), data_type="float_io16xc32", out=out
    ),
    "axis 2 is out of range for shape (2, 3)": lambda out: reduce(X, "sum", 2, out=out),
    f"out of range: {2**70}": lambda out: reduce(X, "sum", 2**70),
    f"out of range: {2**64}": lambda out: add_backward(X, X, (2**64,)),
    "unknown mode '0'; expected one of sum": lambda out: reduce(X, 0),
    "float32'>'; expected one of default": lambda out: reduce(X, "sum", data_type=np.float32),
    "axis -3 is out of range": lambda out: reduce(X, "sum", (0, -3)),
    "axis 1 is repeated in (1, -1)": lambda out: reduce(X, "sum", (1, -1), out=out),
    "out has shape (2, 3); expected (2, 3, 1)": lambda out: reduce(
        LONG, "sum", 2, keepdims=True, out=out
    ),
    "the min over axis 2 of shape (2, 3, 0)": lambda out: reduce(LONG[..., :0], "min", 2, out=out),
    "the max over axis 0 of shape (0, 3)": lambda out: reduce(X[:0], "max"),
    "the mean over axis 2": lambda out: reduce(LONG[..., :0], "mean", -1, out=out),
    "workspace is not contiguous": lambda out: reduce(
        LONG, "sum", 2, out=out, workspace=np.empty(1 << 20, "u1")[::2]
    ),
    "workspace may overlap out": lambda out: reduce(X, "sum", (), out=out, workspace=out),
    "out may overlap x": lambda out: reduce(out, "sum", 0, out=out[0], workspace=bytearray(8)),
    "the number of threads is 0; expected 1 to 1024": lambda out: ringops.set_num_threads(0),
    f"threads is {2**40}; expected 1 to 1024": lambda out: ringops.set_num_threads(2**40),
}


def assert_refused(kind, message, call):
    out = np.full((2, 3), 7, np.float32)
    with pytest.raises(kind, match=re.escape(message)) as caught:
        call(out)
    assert type(caught.value) is kind
    assert np.all(out == 7)


@pytest.mark.parametrize("message", WRONG_TYPE)
def test_wrong_type(message):
    assert_refused(TypeError, message, WRONG_TYPE[message])


@pytest.mark.parametrize("message", WRONG_VALUE)
def test_wrong_value(message):
    assert_refused(ValueError, message, WRONG_VALUE[message])


def test_read_only_outputs():
    assert_refused(ValueError, "read-only", lambda out: add(X, X, out=read_only(out)))
    assert_refused(ValueError, "read-only", lambda out: reduce(X, "sum", (), out=read_only(out)))
    assert_refused(ValueError, "read-only", lambda out: reduce(X, "sum", out=np.float32(0)))
    assert_refused(
        ValueError, "read-only", lambda out: add_backward(X, X, X, out=(out, read_only(X)))
    )


def test_a_workspace_one_byte_short():
    needed = ringops.reduce_workspace_bytes(LONG, "sum", 2)
    assert_refused(
        ValueError,
        f"workspace has {needed - 1} bytes; this reduction needs {needed}",
        lambda out: reduce(LONG, "sum", 2, out=out, workspace=bytearray(needed - 1)),
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_zero_divisor_anywhere(dtype):
    for draw in draws(10, dtype):
        shape = draw.one_of((7,), (3, 100), (500, 700))
        a, out, other = (np.full(shape, 7, dtype) for _ in range(3))
        b = draw.laid_out(np.ones(shape, dtype))
        b.flat[draw.random.integers(b.size)] = 0
        with pytest.raises(ZeroDivisionError, match=f"dtype {b.dtype}, holds a zero"):
            div(a, b, rounding="floor", out=out)
        with pytest.raises(ZeroDivisionError):
            div_backward(a, a, b, rounding="trunc", out=(out, other))
        with pytest.raises(ZeroDivisionError):
            div(a, 0, rounding="trunc", out=out)
        assert np.all(out == 7)
        assert np.all(other == 7)


def test_a_zero_that_divides_nothing():
    assert div(np.ones((0, 3), np.int32), np.zeros(3, np.int32), rounding="trunc").shape == (0, 3)


def test_a_big_endian_output_is_left_alone():
    out = np.full((2, 3), 7, ">f4")
    with pytest.raises(TypeError, match="unsupported dtype >f4"):
        add(X, X, out=out)
    assert np.all(out == 7)


def test_a_number_that_the_dtype_cannot_hold():
    with pytest.raises(OverflowError, match="2147483648"):
        add(np.zeros(3, np.int32), 2**31)


@pytest.mark.parametrize("dtype", [">f4", "O", "U3", "M8[s]"])
def test_arrays_that_must_not_be_misread(dtype):
    x = np.zeros((2, 3), dtype)
    for call in (lambda: add(x, x), lambda: add(x, 1), lambda: reduce(x, "sum")):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("axis", [True, 1.0, (True,), (1.0,)])
def test_an_axis_that_equals_an_earlier_one_is_still_checked(axis):
    x = np.ones((2, 3))
    for known in (1, (1,)):
        assert ringops.reduce(x, "sum", known).tolist() == [3, 3]
    with pytest.raises(TypeError, match="axis must be an int"):
        ringops.reduce(x, "sum", axis)
