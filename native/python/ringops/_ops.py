"""Broadcast arithmetic and its backward passes."""

import functools
import operator
from collections.abc import Callable

import numpy as np

import ringops_native as native
from ringops._arrays import Array, Shape, adopt, dtype_name, empty, empty_like, native_dtype
from ringops._calls import call

_NUMBERS = (int, float)


def add(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """Returns a + b, with NumPy's broadcasting. Integers wrap.

    The operands share a dtype, or one is a Python number. `out` may overlap either.
    """
    return _forward(native.add, a, b, out)


def add_backward(
    dc: Array, a: Array | Shape, b: Array | Shape, *, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """Returns the gradients (da, db) of c = a + b, given the gradient `dc` of c.

    Each is `dc` summed over the axes along which its operand was stretched. Only the shapes of `a`
    and `b` matter, so they may be shapes.
    """
    dc = adopt(dc, "dc")
    shapes = _operand_shape(a, "a", dc), _operand_shape(b, "b", dc)
    if out is None:
        _broadcast(*shapes)  # Refuses a bad shape before it is allocated.
        out = empty(dc, shapes[0]), empty(dc, shapes[1])
    elif not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError("out must be a pair of arrays, (da, db)")
    da, db = _gradient(out[0], "da", shapes[0]), _gradient(out[1], "db", shapes[1])
    call(native.add_backward, (dc,), (da, db))
    return out[0], out[1]


def _forward(
    kernel: Callable[[Array, Array, Array], None], a: Array, b: Array, out: Array | None
) -> Array:
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        a, b = _operands(a, b)
    if out is None:
        out = _result_for(a, b)
    call(kernel, (a, b), (adopt(out, "out"),))
    return out


def _operands(a: Array, b: Array) -> tuple[Array, Array]:
    if isinstance(b, _NUMBERS):
        a = adopt(a, "a")
        return a, _as_element_of(b, a)
    b = adopt(b, "b")
    return _as_element_of(a, b) if isinstance(a, _NUMBERS) else adopt(a, "a"), b


def _as_element_of(number: float, array: Array) -> Array:
    dtype = np.dtype(native_dtype(array.dtype).name)
    if isinstance(number, float) and dtype.kind != "f":
        raise TypeError(f"the float {number!r} cannot be combined with an array of dtype {dtype}")
    return np.array(number, dtype)


def _result_for(a: Array, b: Array) -> Array:
    """A tensor if either operand is one, laid out like a full-sized operand of that kind."""
    shape = a.shape if a.shape == b.shape else _broadcast(a.shape, b.shape)
    if type(b) is not np.ndarray and type(a) is np.ndarray:
        a, b = b, a
    if a.shape == shape:
        return empty_like(a)
    return empty_like(b) if b.shape == shape and type(a) is type(b) else empty(a, shape)


@functools.lru_cache(maxsize=1024)
def _broadcast(a: Shape, b: Shape) -> Shape:
    return tuple(native.broadcast_shapes(list(a), list(b)))


def _operand_shape(operand: Array | Shape, name: str, dc: Array) -> Shape:
    if isinstance(operand, (tuple, list)):
        return tuple(map(operator.index, operand))
    if isinstance(operand, _NUMBERS):
        return ()
    array = adopt(operand, name)
    ours, theirs = dtype_name(array.dtype), dtype_name(dc.dtype)
    if ours != theirs:
        raise TypeError(f"{name} has dtype {ours} but dc has dtype {theirs}")
    return tuple(array.shape)


def _gradient(array: Array, name: str, shape: Shape) -> Array:
    array = adopt(array, name)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {tuple(array.shape)}; expected {shape}")
    return array
