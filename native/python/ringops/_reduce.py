"""Reductions."""

import functools
import operator
from typing import SupportsIndex, TypeAlias

import ringops_native as native
from ringops._arrays import Array, Shape, adopt, empty, native_dtype
from ringops._calls import call

Axis: TypeAlias = SupportsIndex | tuple[int, ...] | list[int] | None


def reduce(
    x: Array,
    mode: str,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    data_type: str = "default",
    out: Array | None = None,
    workspace: Array | None = None,
) -> Array:
    """Reduces `x` over one axis, several, or all of them.

    `mode` is "sum", "sum_sqr", "product", "min", "max" or "mean". `data_type` is "default" for a
    result of x's dtype, "float_o32xc32" for float32 or "float_o16xc32" for float16. With `out`, and
    a `workspace` of `reduce_workspace_bytes`, the reduction allocates nothing.
    """
    x = adopt(x, "x")
    reduction = _reduction(mode, _axes(axis), bool(keepdims), data_type)
    if out is None:
        out = empty(x, *_result_of(reduction, x.shape, x.dtype))
    if workspace is None:
        call(reduction.run, (x,), (adopt(out, "out"),))
    else:
        call(reduction.run_in, (x,), (adopt(out, "out"),), adopt(workspace, "workspace"))
    return out


def reduce_workspace_bytes(
    x: Array, mode: str, axis: Axis = None, *, data_type: str = "default"
) -> int:
    """The bytes of `workspace` that `reduce` needs for an array with x's shape and strides."""
    reduction = _reduction(mode, _axes(axis), False, data_type)
    return call(reduction.workspace_bytes, (adopt(x, "x"),), ())


def _axes(axis: Axis) -> tuple[int, ...] | None:
    if axis is None:
        return None
    try:
        if isinstance(axis, (tuple, list)):
            return tuple(map(operator.index, axis))
        return (operator.index(axis),)
    except TypeError:
        raise TypeError(f"axis must be an int, a tuple of ints or None, not {axis!r}") from None


@functools.lru_cache(maxsize=256)
def _reduction(
    mode: str, axes: tuple[int, ...] | None, keepdims: bool, data_type: str
) -> native.Reduction:
    return native.Reduction(
        native.reduce_mode_named(mode),
        None if axes is None else list(axes),
        keepdims,
        native.data_type_named(data_type),
    )


@functools.lru_cache(maxsize=1024)
def _result_of(reduction: native.Reduction, shape: Shape, dtype: object) -> tuple[Shape, str]:
    result_dtype = call(reduction.output_dtype, (native_dtype(dtype),), ())
    return tuple(reduction.output_shape(list(shape))), result_dtype.name
