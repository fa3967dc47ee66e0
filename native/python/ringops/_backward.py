"""The backward passes of broadcast arithmetic on any kinds of array, unseen by autograd."""

from collections.abc import Callable
from typing import TypeAlias

import ringops_native as native
from ringops._arrays import (
    NUMBERS,
    Array,
    Shape,
    adopt,
    as_number,
    empty,
    empty_like,
    integers,
    repeats,
    require_same_dtype,
)
from ringops._calls import run
from ringops._devices import Stream, device_of, stream_for
from ringops._forward import MUL, broadcast
from ringops._tensors import mark_written

Gradients: TypeAlias = tuple[Array, Array]

KERNELS: list[Callable[..., None]] = [
    native.add_backward,
    native.sub_backward,
    native.mul_backward,
    native.div_backward,
    native.div_trunc_backward,
]
"""By the number of the op. Those from MUL on read the operands' values."""


def backward(
    op: int, dc: Array, a: Array, b: Array, out: Gradients | None, stream: Stream | None
) -> Gradients:
    dc = adopt(dc, "dc", stream)
    inputs, guides, shapes = {"dc": dc}, [], []
    for name, operand in ("a", a), ("b", b):
        array = None
        shape: Shape = ()
        if op < MUL and isinstance(operand, (tuple, list)):
            shape = integers(operand, f"{name} must be an array, a number or a shape")
        elif not isinstance(operand, NUMBERS):
            array = adopt(operand, name, stream)
            require_same_dtype(array, name, dc, "dc")
            shape = tuple(array.shape)
        if op >= MUL:
            inputs[name] = as_number(operand, dc) if array is None else array
        guides.append(array)
        shapes.append(shape)

    given = () if out is None else _adopt_pair(out, stream)
    queue = stream_for((*inputs.values(), *given), stream, out is not None)
    if out is None:
        _require_shape(dc, *shapes)
        out = _empty_gradient(dc, guides[0], shapes[0]), _empty_gradient(dc, guides[1], shapes[1])
    outputs = dict(zip(("da", "db"), given or out, strict=True))
    for (name, gradient), shape in zip(outputs.items(), shapes, strict=True):
        if gradient.shape != shape:
            raise ValueError(f"{name} has shape {tuple(gradient.shape)}; expected {shape}")
    run(KERNELS[op], queue, inputs, outputs)
    mark_written(out)
    return out[0], out[1]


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


def as_pair(out: Gradients) -> Gradients:
    if not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError("out must be a pair of arrays, (da, db)")
    return out


def _adopt_pair(out: Gradients, stream: Stream | None) -> Gradients:
    da, db = as_pair(out)
    return adopt(da, "da", stream), adopt(db, "db", stream)
