"""Arrays on CUDA devices: their streams, and lending them to the library without waiting."""

import operator
import sys
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np

from ringops._dlpack import CUDA, capsule_of, layout_of
from ringops._tagged import lend
from ringops._tensors import TENSOR_TYPES

LEGACY_STREAM = 1
"""The default stream. CUDA also calls it 0, which DLPack does not allow."""


class _CudaStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


Stream: TypeAlias = int | _CudaStream
"""A `cudaStream_t` as a number, or a stream object of PyTorch, CuPy or cuda.core."""


class Foreign:
    """A device array that is known only through DLPack."""

    def __init__(self, array: Any, name: str, stream: Stream | None) -> None:
        # DLPack's -1 would order nothing, but JAX passes it to the driver as a stream.
        layout = layout_of(capsule_of(array, _number(0 if stream is None else stream)), name)
        self.array, self.device_id = array, layout.device
        self.shape = tuple(layout.shape)
        self.ndim = len(self.shape)
        self.dtype = sys.intern(layout.dtype)

    def __len__(self) -> int:
        return int(self.shape[0])


def is_cupy(array: Any) -> bool:
    """A CuPy array can exist only if its owner has imported CuPy."""
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(array, cupy.ndarray)


def is_cuda(array: Any) -> bool:
    """For anything with DLPack."""
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA


def device_of(array: Any) -> int | None:
    """The number of the CUDA device that holds an adopted array, or None."""
    if type(array) is np.ndarray:
        return None
    if type(array) is Foreign:
        return array.device_id
    if type(array) not in TENSOR_TYPES and is_cupy(array):
        return int(array.device.id)
    return int(array.get_device()) if array.is_cuda else None


def current_stream(arrays: Iterable[Any]) -> int | None:
    """That of the first PyTorch or CuPy device array, if there is one."""
    for array in arrays:
        if type(array) is Foreign or (device := device_of(array)) is None:
            continue
        if is_cupy(array):
            with array.device:
                return _number(sys.modules["cupy"].cuda.get_current_stream())
        return _number(sys.modules["torch"].cuda.current_stream(device))
    return None


def stream_for(arrays: Iterable[Any], stream: Stream | None, has_out: bool) -> int | None:
    """The stream that an op on these adopted arrays is queued on; None if all are on the CPU."""
    on_device = [array for array in arrays if device_of(array) is not None]
    if not on_device:
        return None
    current = current_stream(on_device)
    if any(type(array) is Foreign for array in on_device) and (stream is None or not has_out):
        raise TypeError("a device array that is not PyTorch's or CuPy's needs out= and stream=")
    if stream is None:
        return current
    if _number(stream) != current and not has_out:
        # The allocator could hand the result's memory out again while that stream still writes it.
        raise ValueError(f"stream {stream!r} is not the current stream, so it needs out=")
    return _number(stream)


def export(array: Any, stream: int) -> Any:
    """An adopted device array in a form that the bindings take, ready for use on `stream`.

    Both libraries order `stream` after the current device's stream, and not the array's device's.
    """
    if type(array) is Foreign:
        return capsule_of(array.array, stream)
    if is_cupy(array):
        with array.device:
            return capsule_of(array, stream)
    if array.is_neg() or array.is_conj():
        raise ValueError(
            "this tensor is lazily negated: call resolve_neg() or resolve_conj() first"
        )
    torch, device = sys.modules["torch"], array.get_device()
    if stream == _number(torch.cuda.current_stream(device)):
        return torch.to_dlpack(array)  # There is nothing to order, which makes this much quicker.
    with torch.cuda.device(device):
        return capsule_of(array, stream)


def describe(array: Any) -> Any:
    """As `export`, for a call that reads the layout alone, and for CPU arrays too."""
    if device_of(array) is None:
        return lend(array)
    return export(array, current_stream([array]) or LEGACY_STREAM)


def _number(stream: Any) -> int:
    if hasattr(stream, "cuda_stream"):
        number = stream.cuda_stream
    elif hasattr(stream, "ptr"):
        number = stream.ptr
    elif hasattr(stream, "__cuda_stream__"):
        number = stream.__cuda_stream__()[1]
    else:
        number = stream
    if (number := operator.index(number)) < 0:
        raise ValueError(f"stream is {number}; expected a cudaStream_t")
    return number or LEGACY_STREAM
