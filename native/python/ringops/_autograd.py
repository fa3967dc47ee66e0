"""The derivatives of the ops, for PyTorch's autograd. Importing this module registers them.

A backward pass is made of calls that are recorded in their turn, so it can be differentiated too.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ringops._arrays import NUMBERS, Array, Shape
from ringops._forward import DIV, MUL, SUB
from ringops._torch_ops import (
    ARITHMETIC,
    GRADIENTS,
    REDUCE,
    arithmetic,
    as_tensor,
    gradients,
    joined,
    reduce,
    reduced_axes,
    sum_to,
)

__all__ = ["arithmetic", "gradients", "operator", "reduce"]


def operator(native_operator: Any, inputs: Sequence[Array]) -> list[Array]:
    """Records the forward pass of one of the library's operators."""
    operands = [x if isinstance(x, NUMBERS) else as_tensor(x, "an input") for x in inputs]
    return list(_OperatorPass.apply(native_operator, *operands))


class _OperatorPass(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, operator: Any, *inputs: Array) -> tuple[Array, ...]:
        ctx.operator = operator
        ctx.numbers = [x if isinstance(x, NUMBERS) else None for x in inputs]
        ctx.save_for_backward(*[None if isinstance(x, NUMBERS) else x for x in inputs])
        return tuple(operator.forward(inputs))

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, *output_grads: Array) -> tuple[Array | None, ...]:
        seeds = [each.resolve_neg() for each in output_grads]
        return _needed(ctx, None, *ctx.operator.backward(_saved(ctx), seeds))


def _save_arithmetic(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    a, a_number, b, b_number, ctx.op, _ = inputs
    ctx.numbers, ctx.shapes = (a_number, b_number), [() if x is None else x.shape for x in (a, b)]
    ctx.devices = [None if x is None else x.device for x in (a, b)]
    if ctx.op >= MUL:
        # An operand that no gradient reads is not saved, so it may change before the backward pass.
        needs_a, _, needs_b = ctx.needs_input_grad[:3]
        ctx.only_a = not needs_b and ctx.shapes[0] == output.shape
        ctx.only_b = not needs_a and ctx.shapes[1] == output.shape and ctx.op == MUL
        ctx.save_for_backward(None if ctx.only_a else a, None if ctx.only_b else b)


def _differentiate_arithmetic(ctx: Any, dc: Array) -> tuple[Array | None, ...]:
    needs_a, _, needs_b = ctx.needs_input_grad[:3]
    dc, da, db = dc.resolve_neg(), None, None
    if ctx.op < MUL:
        da = sum_to(dc, ctx.shapes[0]) if needs_a else None
        if needs_b:
            total = sum_to(dc, ctx.shapes[1])
            db = arithmetic(MUL, total, -1) if ctx.op == SUB else total
    elif ctx.only_a:
        da = arithmetic(ctx.op, dc, _saved(ctx)[1])
    elif ctx.only_b:
        db = arithmetic(MUL, dc, _saved(ctx)[0])
    else:
        da, db = gradients(ctx.op, dc, *_saved(ctx))
    # A 0-d operand may be on the CPU while the rest is on a device.
    da, db = (x if x is None else x.to(to) for x, to in zip((da, db), ctx.devices, strict=True))
    return _needed(ctx, da, None, db, None, None, None)


def _save_gradients(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    dc, a, a_number, b, b_number, ctx.op = inputs
    ctx.numbers = None, a_number, b_number
    ctx.save_for_backward(dc, a, b)


def _differentiate_gradients(ctx: Any, u: Array, v: Array) -> tuple[Array | None, ...]:
    """`u` and `v` are the gradients of da and db. Autograd sums what was broadcast."""
    dc, a, b = _saved(ctx)
    if ctx.op == MUL:
        return _needed(ctx, u * b + v * a, v * dc, None, u * dc, None, None)
    shift, scale = v * a / b, dc / b / b
    return _needed(ctx, (u - shift) / b, -v * scale, None, (2 * shift - u) * scale, None, None)


def _save_reduction(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
    x, ctx.mode, axes = inputs[:3]
    ctx.shape, ctx.dtype, ctx.axes = x.shape, x.dtype, reduced_axes(x, axes)
    if ctx.mode not in ("sum", "mean"):
        ctx.save_for_backward(x)


def _differentiate_reduction(ctx: Any, dy: Array) -> tuple[Array | None, ...]:
    mode, axes = ctx.mode, ctx.axes
    dy = dy.resolve_neg().reshape(
        [1 if axis in axes else extent for axis, extent in enumerate(ctx.shape)]
    )
    dtype = torch.promote_types(ctx.dtype, dy.dtype)
    if mode == "mean":
        dy = arithmetic(DIV, dy.to(dtype), math.prod(ctx.shape[axis] for axis in axes))
    if mode in ("sum", "mean"):
        dx = dy.to(ctx.dtype).expand(ctx.shape)
    elif mode == "sum_sqr":
        dx = arithmetic(MUL, arithmetic(MUL, ctx.saved_tensors[0].to(dtype), dy.to(dtype)), 2)
    elif mode == "product":
        others = _product_of_others(ctx.saved_tensors[0], axes)
        dx = arithmetic(MUL, others, dy.to(others.dtype))
    else:
        dx = _shared_by_ties(ctx.saved_tensors[0].detach(), mode, axes, dy)
    return dx, None, None, None, None, None


def _shared_by_ties(x: Array, mode: str, axes: Shape, dy: Array) -> Array:
    ties = (x == reduce(x, mode, axes, True)).to(x.dtype)
    count = reduce(ties, "sum", axes, True, "float_o32xc32" if x.itemsize < 4 else "default")
    return arithmetic(MUL, ties, arithmetic(DIV, dy.to(count.dtype), count).to(x.dtype))


def _product_of_others(x: Array, axes: Shape) -> Array:
    """From those before and those after. Dividing the whole would fail on zeros and overflow."""
    last = tuple(range(-len(axes), 0))
    moved = x.to(torch.promote_types(x.dtype, torch.float32)).movedim(axes, last)
    kept = moved.shape[: x.ndim - len(axes)]
    rows = moved.reshape(*kept, math.prod(x.shape[axis] for axis in axes))

    def before(values: Array) -> Array:
        return torch.cat([values.new_ones(*kept, 1), values], -1)[..., :-1].cumprod(-1)

    others = arithmetic(MUL, before(rows), before(rows.flip(-1)).flip(-1))
    return others.reshape(moved.shape).movedim(last, axes)


def _saved(ctx: Any) -> list[Array]:
    return list(map(joined, ctx.saved_tensors, ctx.numbers))


def _needed(ctx: Any, *results: Array | None) -> tuple[Array | None, ...]:
    pairs = zip(results, ctx.needs_input_grad, strict=True)
    return tuple(result if needed else None for result, needed in pairs)


ARITHMETIC.set_derivative(_save_arithmetic, _differentiate_arithmetic)
GRADIENTS.set_derivative(_save_gradients, _differentiate_gradients)
REDUCE.set_derivative(_save_reduction, _differentiate_reduction)
