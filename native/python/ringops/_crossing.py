"""How a collective's arrays reach the library, when they are not all plain NumPy arrays."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, adopt, dtype_name, native_dtype
from ringops._devices import LEGACY_STREAM, current_stream, device_of, export
from ringops._tagged import is_bfloat16, lend

T = TypeVar("T")

Arrays: TypeAlias = tuple[Array | list[Array] | None, ...]
"""The array arguments of a native collective, already adopted."""

_DLPACK_LETTERS = "?bBhHiIlLqQefdFD"
_MOST_AXES = 64


def source(array: Array, name: str) -> Array:
    """Adopts an array that a collective reads."""
    if type(array) is ndarray:
        return array
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        _require_unrecorded(array, name, torch)
    return adopt(array, name)


def target(array: Array, name: str) -> Array:
    """Adopts an array that a collective writes, and tells autograd that it changes."""
    if type(array) is ndarray:
        return array
    adopted = source(array, name)
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        torch.autograd.graph.increment_version(array)
    return adopted


def _require_unrecorded(tensor: Array, name: str, torch: Any) -> None:
    """Neither autograd nor a trace sees a collective, so each would silently leave it out."""
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            f"{name} requires grad, but a collective has no gradient; "
            f"pass {name}.detach(), or make the call under torch.no_grad()"
        )
    if torch.jit.is_tracing():
        raise RuntimeError("torch.jit.trace cannot record a collective")


def is_plain(*arrays: Array) -> bool:
    """Whether the bindings take these NumPy arrays as they are."""
    return all(_type_name(array.dtype) is None and lend(array) is array for array in arrays)


def compute(
    function: Callable[..., T], context: native.Context, arrays: Arrays, *options: object
) -> T:
    """Calls a collective that reduces."""
    for array in arrays:
        if array is not None:
            native_dtype(array.dtype)  # type: ignore[union-attr]
    return _run(function, context, arrays, options)


def move(
    function: Callable[..., T], context: native.Context, arrays: Arrays, *options: object
) -> T:
    """Calls a collective that only moves data, and so takes any dtype of a fixed size."""
    dtypes = [array.dtype for array in _each(arrays)]
    type_name = next(filter(None, map(_type_name, dtypes)), None)
    if type_name is None:
        return _run(function, context, arrays, options)
    for dtype in dtypes:
        if _type_name(dtype) != type_name:
            raise TypeError(f"an array has dtype {dtype_name(dtype)} but another has {type_name}")
    return _run(function, context, tuple(map(_as_bytes, arrays)), (*options, type_name))


def direct(
    general: Callable[..., T],
    function: Callable[..., T],
    context: native.Context,
    arrays: Arrays,
    *options: object,
) -> T:
    """Like `compute` or `move`, for one or two arrays, but quicker if they are plain."""
    if type(arrays[0]) is ndarray and (arrays[-1] is None or type(arrays[-1]) is ndarray):
        try:
            return function(context, *arrays, *options)
        except (TypeError, ValueError):
            if is_plain(*(array for array in arrays if array is not None)):
                raise
    return general(function, context, arrays, *options)


def _run(
    function: Callable[..., T], context: native.Context, arrays: Arrays, options: tuple[object, ...]
) -> T:
    each = _each(arrays)
    devices = {device for array in each if (device := device_of(array)) is not None}
    if not devices:
        return function(context, *map(lend, arrays), *options)
    if len(devices) > 1:
        raise ValueError(f"the arrays are on several CUDA devices: {sorted(devices)}")
    stream = current_stream(each) or LEGACY_STREAM

    def exported(array: Any) -> Any:
        if type(array) is list:
            return list(map(exported, array))
        return lend(array) if array is None or device_of(array) is None else export(array, stream)

    native.set_collective_stream(stream)
    try:
        return function(context, *map(exported, arrays), *options)
    finally:
        # The arrays may be freed, or used on any other stream, as soon as this returns.
        native.synchronize(min(devices), stream)


def _each(arrays: Arrays) -> list[Array]:
    found: list[Array] = []
    for argument in arrays:
        if type(argument) is list:
            found += argument
        elif argument is not None:
            found.append(argument)
    return found


@functools.lru_cache(maxsize=64)
def _type_name(dtype: Any) -> str | None:
    """The name of a dtype that has to travel as bytes, or None for one that the library knows."""
    name = dtype_name(dtype)
    if not isinstance(dtype, np.dtype):
        return name if name.startswith(("float8", "float4")) else None
    if dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"an array of dtype {name} does not hold its values in a fixed size")
    known = dtype.char in _DLPACK_LETTERS and dtype.isnative and dtype.type.__module__ == "numpy"
    return None if known or is_bfloat16(dtype) else name


def _as_bytes(array: Any) -> Any:
    if array is None:
        return None
    if type(array) is list:
        return list(map(_as_bytes, array))
    if array.ndim >= _MOST_AXES:
        raise ValueError(f"an array of dtype {array.dtype} has at most {_MOST_AXES - 1} dimensions")
    return array[..., None].view(
        np.uint8 if isinstance(array.dtype, np.dtype) else sys.modules["torch"].uint8
    )
