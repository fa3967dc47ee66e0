"""The public ops.

Plain arrays on the CPU need no conversion, stream or recording, and looking for those would take
longer than a small op does. So each op asks first whether its arrays are plain, and hands those
straight to the library. Whichever way a call goes, it reaches the library once.
"""

from numpy import ndarray

import ringops_native as native
from ringops import _backward, _dispatch
from ringops._arrays import NUMBERS, TENSOR_TYPES, Array, Shape, as_number, empty, numpy_empty_like
from ringops._backward import Gradients
from ringops._calls import explain
from ringops._devices import Stream
from ringops._forward import (
    ADD,
    DIV,
    DIV_FLOOR,
    DIV_TRUNC,
    KERNELS,
    MUL,
    SMALL_BYTES,
    SUB,
    broadcast,
    result_for,
)
from ringops._reduce import Axis, as_axes, numpy_plan, plan, reduction_for
from ringops._tensors import is_watched, mark_written

_run_small = native._detail.run_arithmetic


def add(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a + b, with NumPy's broadcasting. Integers wrap.

    The operands share a dtype, or one is a Python number. `out` may overlap either. Work on a
    device is queued on `stream`, which for PyTorch and CuPy is by default their current one.
    """
    return _arithmetic(ADD, a, b, out, stream)


def sub(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a - b. The arguments are as for `add`."""
    return _arithmetic(SUB, a, b, out, stream)


def mul(a: Array, b: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Returns a * b. The arguments are as for `add`."""
    return _arithmetic(MUL, a, b, out, stream)


def div(
    a: Array,
    b: Array,
    *,
    rounding: str | None = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """Returns a / b, which is float64 for integers. The other arguments are as for `add`.

    With `rounding` "trunc" or "floor", integers give their own dtype, and a zero divisor is a
    `ZeroDivisionError` on the CPU.
    """
    if rounding is None:
        return _arithmetic(DIV, a, b, out, stream)
    if rounding not in ("trunc", "floor"):
        raise ValueError(f"unknown rounding {rounding!r}; expected None, 'trunc' or 'floor'")
    return _arithmetic(DIV_TRUNC if rounding == "trunc" else DIV_FLOOR, a, b, out, stream)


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
    return _gradients(ADD, dc, a, b, out, stream)


def sub_backward(
    dc: Array,
    a: Array | Shape,
    b: Array | Shape,
    *,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """As `add_backward`, for c = a - b: the sums of dc and of -dc."""
    return _gradients(SUB, dc, a, b, out, stream)


def mul_backward(
    dc: Array, a: Array, b: Array, *, out: Gradients | None = None, stream: Stream | None = None
) -> Gradients:
    """Returns the gradients (da, db) of c = a * b, given the gradient `dc` of c.

    They are dc * b and dc * a, each summed over the axes along which its operand was stretched.
    """
    return _gradients(MUL, dc, a, b, out, stream)


def div_backward(
    dc: Array,
    a: Array,
    b: Array,
    *,
    rounding: str | None = None,
    out: Gradients | None = None,
    stream: Stream | None = None,
) -> Gradients:
    """As `mul_backward`, for c = a / b: the sums of dc / b and of -dc * c / b.

    Integers give float64, or with `rounding` "trunc" their own dtype, in which each step truncates.
    """
    if rounding not in (None, "trunc"):
        raise ValueError(f"rounding is {rounding!r}; a backward pass takes None or 'trunc'")
    return _gradients(DIV if rounding is None else DIV_TRUNC, dc, a, b, out, stream)


def reduce(
    x: Array,
    mode: str,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    data_type: str = "default",
    out: Array | None = None,
    workspace: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """Reduces `x` over one axis, several, or all of them.

    `mode` is "sum", "sum_sqr", "product", "min", "max" or "mean". The result has x's dtype, but
    integers give int64 sums and products and float64 means, unless `out` has another integer dtype.
    `data_type` may instead be "same" for x's dtype, "float_o32xc32" for float32 or "float_o16xc32"
    for float16. With `out`, and a `workspace` of `reduce_workspace_bytes`, the reduction allocates
    nothing. `stream` is as for `add`.
    """
    if type(x) is ndarray:
        plain = x.flags.aligned and (out is None or (type(out) is ndarray and out.flags.aligned))
    else:
        plain = _is_plain_tensor(x) and (out is None or _is_plain_tensor(out)) and not is_watched()
    if not plain or workspace is not None:
        return _dispatch.reduction(x, mode, axis, keepdims, data_type, out, workspace, stream)

    axes, result = axis if type(axis) is int else as_axes(axis), out
    try:
        if out is not None:
            run = reduction_for(mode, axes, keepdims, data_type).run
        elif type(x) is ndarray:
            run, allocate = numpy_plan(mode, axes, keepdims, data_type, x.shape, x.strides, x.dtype)
            result = allocate()
        else:
            run, shape, dtype = plan(mode, axes, keepdims, data_type, x.shape, x.dtype)
            result = empty(x, shape, dtype)
        run(x, result)
    except Exception as error:
        explain(error, {"x": x}, {"out": out})
    if out is not None and type(out) is not ndarray:
        mark_written([out])
    return result


def _arithmetic(op: int, a: Array, b: Array, out: Array | None, stream: Stream | None) -> Array:
    array, other = (b, a) if type(a) in NUMBERS else (a, b)
    has_number = type(other) in NUMBERS
    if type(array) is ndarray:
        plain = (
            array.flags.aligned
            and (has_number or (type(b) is ndarray and b.dtype is a.dtype and b.flags.aligned))
            and (out is None or (type(out) is ndarray and out.flags.aligned))
        )
    else:
        plain = (
            _is_plain_tensor(array)
            and (has_number or (_is_plain_tensor(b) and b.dtype is a.dtype))
            and (out is None or _is_plain_tensor(out))
            and not is_watched()
        )
    if not plain:
        return _dispatch.arithmetic(op, a, b, out, stream)

    if has_number:
        number = as_number(other, array, op == DIV)
        a, b, other = (a, number, array) if array is a else (number, b, array)
    result: Array = out
    try:
        if out is None:
            if (
                type(array) is ndarray
                and op != DIV
                and ((shape := array.shape) == other.shape or broadcast(shape, b.shape) == shape)
                and array.flags.forc
            ):
                result = numpy_empty_like(array)
            else:
                result = result_for(op, array, other)
        if result.nbytes <= SMALL_BYTES:
            _run_small(op, a, b, result)
        else:
            KERNELS[op](a, b, result)
    except Exception as error:
        explain(error, {"a": a, "b": b}, {"out": out})
    if out is not None and type(out) is not ndarray:
        mark_written([out])
    return result


def _gradients(
    op: int, dc: Array, a: Array, b: Array, out: Gradients | None, stream: Stream | None
) -> Gradients:
    plain = (
        type(dc) is type(a) is type(b) is ndarray
        and dc.dtype is a.dtype is b.dtype
        and (op != DIV or dc.dtype.kind not in "iu")
        and dc.flags.aligned
        and _is_dense(a)
        and _is_dense(b)
    )
    if plain and out is not None:
        plain = type(out) is tuple and len(out) == 2 and _fits(out[0], a) and _fits(out[1], b)
    if not plain:
        return _dispatch.gradients(op, dc, a, b, out, stream)

    da, db = out or (numpy_empty_like(a), numpy_empty_like(b))
    try:
        if op < MUL:
            _backward.KERNELS[op](dc, da, db)
        else:
            _backward.KERNELS[op](dc, a, b, da, db)
    except Exception as error:
        explain(error, {"dc": dc}, {"da": da, "db": db})
    return da, db


def _is_plain_tensor(value: Array) -> bool:
    return type(value) in TENSOR_TYPES and value.is_cpu and not value.requires_grad


def _is_dense(array: Array) -> bool:
    """Whether a NumPy array's layout can be both described and followed by a new array."""
    return array.flags.aligned and 0 not in array.strides


def _fits(gradient: Array, operand: Array) -> bool:
    return type(gradient) is ndarray and gradient.shape == operand.shape and gradient.flags.aligned
