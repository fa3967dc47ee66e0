"""Reductions of any kind of array, unseen by autograd."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, Shape, adopt, dtype_name, empty, integers, native_dtype
from ringops._calls import explain, run
from ringops._devices import Stream, describe, stream_for
from ringops._errors import reraise
from ringops._forward import require_sizes
from ringops._tensors import mark_written

Axis: TypeAlias = int | tuple[int, ...] | None
Kernel: TypeAlias = Callable[..., None]


def reduce(
    x: Array,
    mode: str,
    axis: Axis,
    keepdims: bool,
    data_type: str,
    out: Array | None = None,
    workspace: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    x = adopt(x, "x", stream)
    options = as_name(mode), as_axes(axis), bool(keepdims), as_name(data_type)
    reduction = reduction_for(*options)
    given = {"out": out, "workspace": workspace}
    outputs = {name: adopt(a, name, stream) for name, a in given.items() if a is not None}
    queue = stream_for((x, *outputs.values()), stream, out is not None)
    if out is None:
        if type(x) is ndarray:
            out = numpy_plan(*options, x.shape, x.strides, x.dtype)[1]()
        else:
            out = empty(x, *plan(*options, x.shape, x.dtype)[1:])
        outputs = {"out": out} | outputs
    run(reduction.run if workspace is None else reduction.run_in, queue, {"x": x}, outputs)
    mark_written(given.values())
    return out


def reduce_workspace_bytes(
    x: Array, mode: str, axis: Axis = None, *, data_type: str = "default"
) -> int:
    """The bytes of `workspace` that `reduce` needs for an array with x's shape and strides."""
    reduction = reduction_for(as_name(mode), as_axes(axis), False, as_name(data_type))
    x = adopt(x, "x")
    try:
        return reduction.workspace_bytes(describe(x))
    except Exception as error:
        explain(error, {"x": x}, {})


def as_axes(axis: Axis) -> tuple[int, ...] | None:
    return None if axis is None else integers(axis, "axis must be an int, a tuple of ints or None")


def as_name(value: object) -> str:
    """So that a dtype or a function, given for a name, is answered with the names."""
    return value if isinstance(value, str) else repr(value)


@functools.lru_cache(maxsize=256)
def reduction_for(mode: str, axis: Axis, keepdims: bool, data_type: str) -> native.Reduction:
    axes = as_axes(axis)
    require_sizes(axes or ())
    return native.Reduction(
        native.reduce_mode_named(as_name(mode)),
        None if axes is None else list(axes),
        bool(keepdims),
        native.data_type_named(as_name(data_type)),
    )


@functools.lru_cache(maxsize=1024)
def plan(
    mode: str, axis: Axis, keepdims: bool, data_type: str, shape: Shape, dtype: object
) -> tuple[Kernel, Shape, str | None]:
    """How to reduce an array, the result's shape, and its dtype if that is another."""
    reduction = reduction_for(mode, axis, keepdims, data_type)
    try:
        name = reduction.output_dtype(native_dtype(dtype)).name
    except native.DTypeError as error:
        reraise(error)
    result_shape = tuple(reduction.output_shape(list(shape)))
    return reduction.run, result_shape, None if name == dtype_name(dtype) else name


@functools.lru_cache(maxsize=1024)
def numpy_plan(
    mode: str,
    axis: Axis,
    keepdims: bool,
    data_type: str,
    shape: Shape,
    strides: Shape,
    dtype: np.dtype[Any],
) -> tuple[Kernel, Callable[[], Array]]:
    """How to reduce a NumPy array, and to make a result whose axes lie in the same order as its."""
    kernel, result_shape, name = plan(mode, axis, keepdims, data_type, shape, dtype)
    axes, result_dtype = as_axes(axis), np.dtype(name or dtype)
    if axes is not None and not keepdims:
        strides = tuple(s for i, s in enumerate(strides) if not {i, i - len(shape)} & {*axes})
    long_axes = [i for i, extent in enumerate(result_shape) if extent > 1]
    order = sorted(long_axes, key=lambda i: -abs(strides[i]))
    if order == long_axes or 0 in strides:
        return kernel, functools.partial(np.empty, result_shape, result_dtype)

    order += [i for i in range(len(result_shape)) if i not in order]
    stored_shape, back = [result_shape[i] for i in order], np.argsort(order).tolist()
    return kernel, lambda: np.empty(stored_shape, result_dtype).transpose(back)
