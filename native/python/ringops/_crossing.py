"""How the arrays of a group's calls reach the library."""

import functools
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, adopt, dtype_name, has_dlpack_type
from ringops._devices import LEGACY_STREAM, current_stream, device_of, export
from ringops._tagged import lend
from ringops._tensors import TENSOR_TYPES

Arrays: TypeAlias = tuple[Array | list[Array] | None, ...]
"""The array arguments of a native call, already adopted."""

PLAIN_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))
"""The bindings take an aligned NumPy array of one of these as it is.

Complex numbers are aligned to half their size, so an aligned array's strides may be no whole number
of them, which DLPack cannot say.
"""

_MOST_AXES = 64


def source(array: Array, name: str) -> Array:
    """Adopts an array that a call reads."""
    if type(array) is ndarray:
        return array
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        _require_unrecorded(array, name, torch)
    return adopt(array, name)


def target(array: Array, name: str) -> Array:
    """Adopts an array that a call writes, and tells autograd that it changes."""
    if type(array) is ndarray:
        return array
    adopted = source(array, name)
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        torch._C._increment_version([array])
    return adopted


def _require_unrecorded(tensor: Array, name: str, torch: Any) -> None:
    """Neither autograd nor a trace sees a collective, so each would silently leave it out."""
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            f"{name} requires grad, but a collective has no gradient; "
            f"pass {name}.detach(), or make the call under torch.no_grad()"
        )
    if torch._C._is_tracing():
        raise RuntimeError("torch.jit.trace cannot record a collective")


def are_plain(arrays: Iterable[Any], async_op: bool) -> bool:
    """Whether the bindings take them all as they are, so that they need no Loan."""
    for x in arrays:
        if type(x) is ndarray:
            if not (x.dtype in PLAIN_DTYPES and x.flags.aligned):
                return False
        elif type(x) in TENSOR_TYPES:
            if async_op or not x.is_cpu or _type_name(x.dtype):
                return False
        elif x is not None and not (type(x) is list and are_plain(x, async_op)):
            return False
    return True


class Loan:
    """Arrays in the form that the bindings take. It keeps their memory, and copies none.

    Those of a dtype that DLPack lacks become bytes, and `type_name` names that dtype.
    """

    def __init__(self, arrays: Arrays) -> None:
        each = _each(arrays)
        self.type_name = _common_type_name(each)
        devices = {device for array in each if (device := device_of(array)) is not None}
        if len(devices) > 1:
            raise ValueError(f"the arrays are on several CUDA devices: {sorted(devices)}")
        self._device = devices.pop() if devices else None
        self._stream = 0
        if self._device is not None:
            self._stream = current_stream(each) or LEGACY_STREAM
            native.set_collective_stream(self._stream)
        self.arrays = tuple(map(self._lent, arrays))

    def pin(self) -> None:
        """For a call that goes on: aliases keep the memory if a tensor is given another."""
        self._aliases = [x.detach() for x in _each(self.arrays) if hasattr(x, "detach")]

    def settle(self) -> None:
        """Follows the call. The arrays may then be freed, or used on any other stream."""
        if self._device is not None:
            native.synchronize(self._device, self._stream)

    def _lent(self, array: Any) -> Any:
        if array is None:
            return None
        if type(array) is list:
            return list(map(self._lent, array))
        if self.type_name is not None:
            array = _as_bytes(array)
        if self._device is None or device_of(array) is None:
            return lend(array)
        return export(array, self._stream)


def _each(arrays: Arrays) -> list[Array]:
    found: list[Array] = []
    for argument in arrays:
        if type(argument) is list:
            found += argument
        elif argument is not None:
            found.append(argument)
    return found


def _common_type_name(arrays: list[Array]) -> str | None:
    names = [_type_name(array.dtype) for array in arrays]
    common = next(filter(None, names), None)
    for array, name in zip(arrays, names, strict=True):
        if name != common:
            raise TypeError(
                f"an array has dtype {dtype_name(array.dtype)} but another has {common}"
            )
    return common


@functools.lru_cache(maxsize=64)
def _type_name(dtype: Any) -> str | None:
    """The name of a dtype that has to travel as bytes, or None for one that the library knows."""
    name = dtype_name(dtype)
    if not isinstance(dtype, np.dtype):
        return name if name.startswith(("float8", "float4")) else None
    if dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"an array of dtype {name} does not hold its values in a fixed size")
    if dtype.names is not None:  # A record array's dtype prints otherwise, and is the same.
        return str(np.dtype((np.void, dtype)))
    return None if has_dlpack_type(dtype) else name


def _as_bytes(array: Any) -> Any:
    if array.ndim >= _MOST_AXES:
        raise ValueError(f"an array of dtype {array.dtype} has at most {_MOST_AXES - 1} dimensions")
    return array[..., None].view(
        np.uint8 if isinstance(array.dtype, np.dtype) else sys.modules["torch"].uint8
    )
