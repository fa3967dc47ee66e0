"""The backward passes of broadcast arithmetic."""

from collections.abc import Callable
from typing import TypeAlias

from numpy import ndarray

import ringops_native as native
from ringops._arrays import (
    NUMBERS,
    Array,
    Shape,
    adopt,
    as_element_of,
    dtype_name,
    empty,
    empty_like,
    integers,
    numpy_empty_like,
    repeats,
)
from ringops._calls import REFUSALS, call_on
from ringops._devices import Stream, device_of, stream_for
from ringops._ops import broadcast

Gradients: TypeAlias = tuple[Array, Array]


def add_backward(
    dc: Array,
    a: Array | Shape,
    b: Array | Shape,
    *,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """Returns the gradients (da, db) of c = a + b, given the gradient `dc` of c.

    Each is `dc` summed over the axes along which its operand was stretched. Only the shapes of `a`
    and `b` matter, so they may be shapes. A gradient in `out` may be `dc` itself.
    """
    return _from_shapes(native.add_backward, dc, a, b, out, stream)


def sub_backward(
    dc: Array,
    a: Array | Shape,
    b: Array | Shape,
    *,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """As `add_backward`, for c = a - b: the sums of dc and of -dc."""
    return _from_shapes(native.sub_backward, dc, a, b, out, stream)


def mul_backward(
    dc: Array, a: Array, b: Array, *, out: Gradients | None = None, stream: Stream | None = None
) -> Gradients:
    """Returns the gradients (da, db) of c = a * b, given the gradient `dc` of c.

    They are dc * b and dc * a, each summed over the axes along which its operand was stretched.
    """
    return _from_values(native.mul_backward, dc, a, b, out, stream)


def div_backward(
    dc: Array, a: Array, b: Array, *, out: Gradients | None = None, stream: Stream | None = None
) -> Gradients:
    """As `mul_backward`, for c = a / b: the sums of dc / b and of -dc * c / b."""
    return _from_values(native.div_backward, dc, a, b, out, stream)


def _from_shapes(
    kernel: Callable[..., None],
    dc: Array,
    a: Array,
    b: Array,
    out: Gradients | None,
    stream: Stream | None,
) -> Gradients:
    if type(dc) is type(a) is type(b) is ndarray and dc.dtype is a.dtype is b.dtype:
        try:
            da, db = _plain_gradients(a, b, out)
            if out is None or (da.shape == a.shape and db.shape == b.shape):
                kernel(dc, da, db)
                return da, db
        except REFUSALS:
            pass

    dc = adopt(dc, "dc")
    a, left = _operand_and_shape(a, "a", dc)
    b, right = _operand_and_shape(b, "b", dc)
    given = () if out is None else _adopt_pair(out)
    queue = stream_for((dc, *given), stream, out is not None)
    if out is None:
        _require_shape(dc, left, right)
        out = _empty_gradient(dc, a, left), _empty_gradient(dc, b, right)
    da, db = given or out
    for name, gradient, shape in (("da", da, left), ("db", db, right)):
        if gradient.shape != shape:
            raise ValueError(f"{name} has shape {tuple(gradient.shape)}; expected {shape}")
    call_on(queue, kernel, (dc,), (da, db))
    return out[0], out[1]


def _from_values(
    kernel: Callable[..., None],
    dc: Array,
    a: Array,
    b: Array,
    out: Gradients | None,
    stream: Stream | None,
) -> Gradients:
    if type(dc) is type(a) is type(b) is ndarray:
        try:
            da, db = _plain_gradients(a, b, out)
            kernel(dc, a, b, da, db)
            return da, db
        except REFUSALS:
            pass

    dc = adopt(dc, "dc")
    a = as_element_of(a, dc) if isinstance(a, NUMBERS) else adopt(a, "a")
    b = as_element_of(b, dc) if isinstance(b, NUMBERS) else adopt(b, "b")
    given = () if out is None else _adopt_pair(out)
    queue = stream_for((dc, a, b, *given), stream, out is not None)
    if out is None:
        _require_shape(dc, a.shape, b.shape)
        out = _empty_gradient(dc, a, a.shape), _empty_gradient(dc, b, b.shape)
    call_on(queue, kernel, (dc, a, b), given or out)
    return out[0], out[1]


def _plain_gradients(a: Array, b: Array, out: Gradients | None) -> Gradients:
    """For NumPy operands. Raises TypeError for whatever needs more thought."""
    if out is None:
        if 0 not in a.strides and 0 not in b.strides:
            return numpy_empty_like(a), numpy_empty_like(b)
    elif type(out) is tuple and len(out) == 2 and type(out[0]) is type(out[1]) is ndarray:
        return out
    raise TypeError


def _operand_and_shape(operand: Array | Shape, name: str, dc: Array) -> tuple[Array | None, Shape]:
    if isinstance(operand, (tuple, list)):
        return None, integers(operand, f"{name} must be an array, a number or a shape")
    if isinstance(operand, NUMBERS):
        return None, ()
    array = adopt(operand, name)
    if array.dtype is not dc.dtype:
        ours, theirs = dtype_name(array.dtype), dtype_name(dc.dtype)
        if ours != theirs:
            raise TypeError(f"{name} has dtype {ours} but dc has dtype {theirs}")
    return array, tuple(array.shape)


def _require_shape(dc: Array, left: Shape, right: Shape) -> None:
    """The library checks this too, but only once the gradients have been allocated."""
    shape = broadcast(left, right)
    if shape != dc.shape:
        raise ValueError(
            f"dc has shape {tuple(dc.shape)}, but shapes {tuple(left)} and {tuple(right)} "
            f"broadcast to {shape}"
        )


def _empty_gradient(dc: Array, operand: Array | None, shape: Shape) -> Array:
    """Of dc's kind, and laid out like its operand, or else like `dc`."""
    if type(operand) is type(dc) and device_of(operand) == device_of(dc) and not repeats(operand):
        return empty_like(operand)
    return empty_like(dc) if shape == dc.shape and not repeats(dc) else empty(dc, shape)


def _adopt_pair(out: Gradients) -> Gradients:
    if not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError("out must be a pair of arrays, (da, db)")
    return adopt(out[0], "da"), adopt(out[1], "db")
