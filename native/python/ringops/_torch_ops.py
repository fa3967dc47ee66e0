"""The ops as PyTorch operators, `torch.ops.ringops.*`, which its compiler and tracers can hold.

An operator's kernel and its stand-in for fake tensors allocate the result with the same function,
so a compiled graph knows its layout.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ringops import _backward, _forward, _reduce
from ringops._arrays import NUMBERS, Array, Shape, adopt, advised, integers
from ringops._backward import Gradients
from ringops._forward import DIV, MUL, SUB
from ringops._reduce import Axis, as_axes
from ringops._tagged import is_bfloat16
from ringops._tensors import is_watched

_LIBRARY = torch.library.Library("ringops", "DEF")


class TorchOperator:
    """An entry of `torch.ops.ringops`.

    PyTorch's dispatcher is slow for kernels in Python, and only a trace needs it. Other calls go
    straight to the kernel, through an autograd function while grad is on.
    """

    def __init__(self, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
        self._name = _LIBRARY.define(schema, tags=torch.Tag.pt2_compliant_tag)
        _LIBRARY.impl(self._name, kernel, "CompositeExplicitAutograd")
        self._entry, self._kernel = getattr(torch.ops.ringops, self._name).default, kernel
        torch.library.register_fake(self._entry, fake, lib=_LIBRARY)

    def set_derivative(self, save: Callable[..., None], differentiate: Callable[..., Any]) -> None:
        torch.library.register_autograd(
            self._entry, differentiate, setup_context=save, lib=_LIBRARY
        )

        def forward(ctx: Any, *inputs: Any) -> Any:
            save(ctx, inputs, output := self._kernel(*inputs))
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(differentiate)}
        self._function: Any = type(
            f"Ringops{self._name.title()}", (torch.autograd.Function,), methods
        )

    def __call__(self, *inputs: Any) -> Any:
        if is_watched():
            return self._entry(*inputs)
        return (self._function.apply if torch.is_grad_enabled() else self._kernel)(*inputs)


def arithmetic(op: int, a: Array, b: Array, dtype: Any = None) -> Array:
    return ARITHMETIC(*_split(a, "a"), *_split(b, "b"), op, dtype)


def gradients(op: int, dc: Array, a: Array, b: Array) -> Gradients:
    dc = as_tensor(dc, "dc")
    if op >= MUL:
        da, db = GRADIENTS(dc, *_split(a, "a"), *_split(b, "b"), op)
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
    return REDUCE(as_tensor(x, "x"), *options, dtype)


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
    tensors = [b] if a is None else [a] if b is None else [a, b] if b.is_cpu else [b, a]
    first, last = tensors[0], tensors[-1]
    if dtype is None:
        dtype = torch.float64 if op == DIV and not first.is_floating_point() else first.dtype
    if first.shape == last.shape:
        return torch.empty_like(first, dtype=dtype)
    # PyTorch's function takes symbolic extents, and ours is far quicker.
    shape = (torch.broadcast_shapes if is_watched() else _forward.broadcast)(a.shape, b.shape)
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
ARITHMETIC = TorchOperator(
    f"arithmetic({_OPERANDS}, ScalarType? dtype) -> Tensor", _run_arithmetic, _empty_arithmetic
)
GRADIENTS = TorchOperator(
    f"gradients(Tensor dc, {_OPERANDS}) -> (Tensor, Tensor)", _run_gradients, _empty_gradients
)
REDUCE = TorchOperator(
    "reduce(Tensor x, str mode, int[]? axes, bool keepdims, str data_type, ScalarType? dtype)"
    " -> Tensor",
    _run_reduction,
    _empty_reduction,
)
