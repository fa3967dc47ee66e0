"""Reductions."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import TENSOR_TYPES, Array, Shape, adopt, empty, integers, native_dtype
from ringops._calls import REFUSALS, call, call_on
from ringops._devices import Stream, describe, stream_for

Axis: TypeAlias = int | tuple[int, ...] | None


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

    `mode` is "sum", "sum_sqr", "product", "min", "max" or "mean". `data_type` is "default" for a
    result of x's dtype, "float_o32xc32" for float32 or "float_o16xc32" for float16. With `out`, and
    a `workspace` of `reduce_workspace_bytes`, the reduction allocates nothing. `stream` is as for
    `add`.
    """
    if workspace is None and (
        type(x) is ndarray or (type(x) in TENSOR_TYPES and x.is_cpu and not x.requires_grad)
    ):
        try:
            if out is None and type(x) is ndarray:
                run, allocate = _plan(mode, axis, keepdims, data_type, x.shape, x.strides, x.dtype)
                run(x, result := allocate())
                return result
            if out is None:
                run, shape, dtype = _tensor_plan(mode, axis, keepdims, data_type, x.shape, x.dtype)
                run(x, result := empty(x, shape, dtype))
                return result
            if type(out) is type(x):
                _runner(mode, axis, keepdims, data_type)(x, out)
                return out
        except REFUSALS:
            pass

    x = adopt(x, "x")
    options = _name(mode), _axes(axis), bool(keepdims), _name(data_type)
    reduction = _reduction(*options)
    given = [
        adopt(a, name) for a, name in ((out, "out"), (workspace, "workspace")) if a is not None
    ]
    queue = stream_for((x, *given), stream, out is not None)
    if out is None:
        if type(x) is ndarray:
            out = _plan(*options, x.shape, x.strides, x.dtype)[1]()
        else:
            out = empty(x, *_result_of(*options, x.shape, x.dtype))
        given.insert(0, out)
    call_on(queue, reduction.run if workspace is None else reduction.run_in, (x,), tuple(given))
    return out


def reduce_workspace_bytes(
    x: Array, mode: str, axis: Axis = None, *, data_type: str = "default"
) -> int:
    """The bytes of `workspace` that `reduce` needs for an array with x's shape and strides."""
    reduction = _reduction(_name(mode), _axes(axis), False, _name(data_type))
    x = adopt(x, "x")
    native_dtype(x.dtype)
    return call(reduction.workspace_bytes, describe(x))


def _axes(axis: Axis) -> tuple[int, ...] | None:
    return None if axis is None else integers(axis, "axis must be an int, a tuple of ints or None")


def _name(value: object) -> str:
    """So that a dtype or a function, given for a name, is answered with the names."""
    return value if isinstance(value, str) else repr(value)


@functools.lru_cache(maxsize=256)
def _reduction(
    mode: str, axes: tuple[int, ...] | None, keepdims: bool, data_type: str
) -> native.Reduction:
    return call(
        native.Reduction,
        native.reduce_mode_named(mode),
        None if axes is None else list(axes),
        keepdims,
        native.data_type_named(data_type),
    )


@functools.lru_cache(maxsize=256, typed=True)
def _runner(mode: str, axis: Axis, keepdims: bool, data_type: str) -> Callable[..., None]:
    return _reduction(mode, _axes(axis), bool(keepdims), data_type).run


@functools.lru_cache(maxsize=1024)
def _result_of(
    mode: str, axes: Shape | None, keepdims: bool, data_type: str, shape: Shape, dtype: object
) -> tuple[Shape, str]:
    reduction = _reduction(mode, axes, keepdims, data_type)
    result_dtype = call(reduction.output_dtype, native_dtype(dtype))
    return tuple(reduction.output_shape(list(shape))), result_dtype.name


@functools.lru_cache(maxsize=1024, typed=True)
def _tensor_plan(
    mode: str, axis: Axis, keepdims: bool, data_type: str, shape: Shape, dtype: object
) -> tuple[Callable[..., None], Shape, str | None]:
    """How to reduce a tensor, the result's shape, and its dtype if that is another."""
    result_shape, name = _result_of(mode, _axes(axis), bool(keepdims), data_type, shape, dtype)
    run = _runner(mode, axis, keepdims, data_type)
    return run, result_shape, None if data_type == "default" else name


@functools.lru_cache(maxsize=1024, typed=True)
def _plan(
    mode: str,
    axis: Axis,
    keepdims: bool,
    data_type: str,
    shape: Shape,
    strides: Shape,
    dtype: np.dtype[Any],
) -> tuple[Callable[..., None], Callable[[], Array]]:
    """How to reduce a NumPy array, and to make a result whose axes lie in the same order as its."""
    axes = _axes(axis)
    result_shape, name = _result_of(mode, axes, bool(keepdims), data_type, shape, dtype)
    run, result_dtype = _runner(mode, axis, keepdims, data_type), np.dtype(name)
    if axes is not None and not keepdims:
        strides = tuple(s for i, s in enumerate(strides) if not {i, i - len(shape)} & {*axes})
    long_axes = [i for i, extent in enumerate(result_shape) if extent > 1]
    order = sorted(long_axes, key=lambda i: -abs(strides[i]))
    if order == long_axes or 0 in strides:
        return run, functools.partial(np.empty, result_shape, result_dtype)

    order += [i for i in range(len(result_shape)) if i not in order]
    stored_shape, back = [result_shape[i] for i in order], np.argsort(order).tolist()
    return run, lambda: np.empty(stored_shape, result_dtype).transpose(back)
