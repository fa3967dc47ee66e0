"""The ops as PyTorch operators, `torch.ops.ringops.*`, which its compiler and tracers can hold.

An operator's kernel and its stand-in for fake tensors allocate the result with the same function,
so a compiled graph knows its layout.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ringops import _backward, _forward, _reduce
from ringops._arrays import NUMBERS, Array, Shape, adopt, advised, integers
from ringops._backward import Gradients
from ringops._forward import DIV, MUL, SUB
from ringops._reduce import Axis, as_axes
from ringops._tagged import is_bfloat16

library = torch.library.Library("ringops", "DEF")


def arithmetic(op: int, a: Array, b: Array, dtype: Any = None) -> Array:
    return torch.ops.ringops.arithmetic(*_split(a, "a"), *_split(b, "b"), op, dtype)


def gradients(op: int, dc: Array, a: Array, b: Array) -> Gradients:
    dc = as_tensor(dc, "dc")
    if op >= MUL:
        da, db = torch.ops.ringops.gradients(dc, *_split(a, "a"), *_split(b, "b"), op)
        return da, db
    left, right = _shape_of(a, "a", dc), _shape_of(b, "b", dc)
    if torch.broadcast_shapes(left, right) != dc.shape:
        raise ValueError(f"shapes {left} and {right} do not broadcast to dc's {tuple(dc.shape)}")
    da, db = sum_to(dc, left), sum_to(dc, right)
    return da.clone(), -db if op == SUB else db.clone()


def reduce(
    x: Array,
    mode: str,
    axis: Axis,
    keepdims: bool,
    data_type: str = "default",
    dtype: Any = None,
) -> Array:
    options = _reduce.as_name(mode), as_axes(axis), bool(keepdims), _reduce.as_name(data_type)
    return torch.ops.ringops.reduce(as_tensor(x, "x"), *options, dtype)


def sum_to(dc: Array, shape: Shape) -> Array:
    """`dc` summed over the axes along which `shape` was stretched, or else `dc` itself."""
    if dc.shape == shape:
        return dc
    padded = (1,) * (dc.ndim - len(shape)) + tuple(shape)
    axes = tuple(axis for axis, extent in enumerate(padded) if extent != dc.shape[axis])
    return reduce(dc, "sum", axes, False, "same").reshape(shape)


def as_tensor(value: Array, name: str) -> Array:
    """A NumPy array is copied, since it has no version by which autograd could see it change."""
    if isinstance(value, torch.Tensor):
        return value
    if type(array := adopt(value, name)) is not np.ndarray:
        return torch.from_dlpack(value)
    if is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16).copy("K")).view(torch.bfloat16)
    return torch.from_numpy(array.copy("K"))


def joined(tensor: Array | None, number: float | None) -> Array:
    """The operand that `_split` was given."""
    return number if tensor is None else tensor


def _split(operand: Array, name: str) -> tuple[Array | None, float | None]:
    """No type of a schema takes both a tensor and a number."""
    if isinstance(operand, (*NUMBERS, torch.SymInt, torch.SymFloat)):
        return None, operand
    return as_tensor(operand, name), None


def _shape_of(operand: Array, name: str, dc: Array) -> Shape:
    if isinstance(operand, (tuple, list)):
        is_size = isinstance(operand, torch.Size)
        return tuple(operand) if is_size else integers(operand, f"{name} must be a shape")
    if isinstance(operand, NUMBERS):
        return ()
    if (tensor := as_tensor(operand, name)).dtype != dc.dtype:
        raise TypeError(f"{name} has dtype {tensor.dtype} but dc has dtype {dc.dtype}")
    return tuple(tensor.shape)


def _empty_arithmetic(a: Array, _a: Any, b: Array, _b: Any, op: int, dtype: Any) -> Array:
    """On a device if an operand is, and laid out like a full-sized one."""
    tensors = sorted((x for x in (a, b) if x is not None), key=lambda tensor: tensor.is_cpu)
    first, last = tensors[0], tensors[-1]
    if dtype is None:
        dtype = torch.float64 if op == DIV and not first.is_floating_point() else first.dtype
    if first.shape == last.shape:
        return torch.empty_like(first, dtype=dtype)
    try:
        shape = torch.broadcast_shapes(a.shape, b.shape)
    except RuntimeError:
        raise ValueError(f"shapes {tuple(a.shape)} and {tuple(b.shape)} do not broadcast") from None
    for tensor in tensors:
        if tensor.shape == shape:
            return torch.empty_like(tensor, dtype=dtype, device=first.device)
    return first.new_empty(shape, dtype=dtype)


def _run_arithmetic(a: Array, x: Any, b: Array, y: Any, op: int, dtype: Any) -> Array:
    out = advised(_empty_arithmetic(a, x, b, y, op, dtype))
    return _forward.forward(op, joined(a, x), joined(b, y), out, None)


def _empty_gradients(dc: Array, a: Array, _a: Any, b: Array, _b: Any, _op: int) -> Gradients:
    da, db = (
        dc.new_empty(()) if x is None else torch.empty_like(x, device=dc.device) for x in (a, b)
    )
    return da, db


def _run_gradients(dc: Array, a: Array, x: Any, b: Array, y: Any, op: int) -> Gradients:
    da, db = map(advised, _empty_gradients(dc, a, x, b, y, op))
    return _backward.backward(op, dc, joined(a, x), joined(b, y), (da, db), None)


def _empty_reduction(
    x: Array, mode: str, axes: Sequence[int] | None, keepdims: bool, data_type: str, dtype: Any
) -> Array:
    # The extents may be symbolic, so the library is asked about a shape of ones.
    options = mode, None if axes is None else tuple(axes), keepdims, data_type
    name = _reduce.plan(*options, (1,) * x.ndim, x.dtype)[2]
    reduced = reduced_axes(x, axes)
    shape = [
        1 if i in reduced else n for i, n in enumerate(x.shape) if keepdims or i not in reduced
    ]
    return x.new_empty(shape, dtype=dtype or (getattr(torch, name) if name else x.dtype))


def _run_reduction(
    x: Array, mode: str, axes: Sequence[int] | None, keepdims: bool, data_type: str, dtype: Any
) -> Array:
    out = advised(_empty_reduction(x, mode, axes, keepdims, data_type, dtype))
    return _reduce.reduce(x, mode, None if axes is None else tuple(axes), keepdims, data_type, out)


def reduced_axes(x: Array, axes: Sequence[int] | None) -> Shape:
    return tuple(range(x.ndim) if axes is None else (axis % x.ndim for axis in axes))


_OPERANDS = "Tensor? a, Scalar? a_number, Tensor? b, Scalar? b_number, int op"
for _schema, _kernel, _fake in [
    (f"arithmetic({_OPERANDS}, ScalarType? dtype) -> Tensor", _run_arithmetic, _empty_arithmetic),
    (f"gradients(Tensor dc, {_OPERANDS}) -> (Tensor, Tensor)", _run_gradients, _empty_gradients),
    (
        "reduce(Tensor x, str mode, int[]? axes, bool keepdims, str data_type, ScalarType? dtype)"
        " -> Tensor",
        _run_reduction,
        _empty_reduction,
    ),
]:
    _name = library.define(_schema, tags=torch.Tag.pt2_compliant_tag)
    library.impl(_name, _kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"ringops::{_name}", _fake, lib=library)
