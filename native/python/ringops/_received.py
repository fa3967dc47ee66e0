"""Arrays and objects whose shapes only their senders knew."""

import ast
import functools
import importlib
import pickle
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

import ringops_native as native
from ringops._arrays import Array, Shape
from ringops._devices import Foreign, is_cupy
from ringops_native import interop

PICKLE = "pickle"
"""The type name of a pickled object's bytes."""

# The library passes these on as an array's `kind`.
_NUMPY, _TENSOR = range(2)

_BYTE = np.dtype(np.uint8)
_buffer = interop.ffi.buffer


@dataclass
class Status:
    """Says which message a receive took, or a probe found. A pickled object has dtype `object`."""

    source: int = -1
    tag: int = 0
    shape: Shape = ()
    dtype: Any = None


def fill_status(status: Status, received: native.Received) -> Status:
    status.source, status.tag = received.source, received.tag
    if (name := received.dtype) == PICKLE:
        status.shape, status.dtype = (), np.dtype(object)
    else:
        status.shape, status.dtype = tuple(received.shape), _dtype(name, _wants_tensor(received))
    return status


def kind_of(array: Array) -> int:
    """For an adopted array."""
    return _NUMPY if isinstance(array.dtype, (np.dtype, str)) else _TENSOR


def as_sent(received: native.Received) -> Array:
    """A tensor if the sender had one and this process uses PyTorch, and otherwise a NumPy array."""
    return _wrap(received, _dtype(received.dtype, _wants_tensor(received)))


def as_like(like: Array, received: native.Received) -> Array:
    """The same kind of array as `like`, and on its device, if this process can make one."""
    if type(like) is Foreign:
        return as_sent(received)
    array = _wrap(received, like.dtype)
    if is_cupy(like):
        with like.device:
            return sys.modules["cupy"].asarray(array)
    return array if type(like) is ndarray else array.to(like.device)


def as_blocks(like: Array, received: native.Received) -> list[Array]:
    """Each rank's block, in the form that `as_like` gives."""
    return _cut(as_like(like, received), received)


def pickled(value: object) -> Array:
    """Bytes with the one more axis that a type name needs."""
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return ndarray((len(data), 1), _BYTE, data)


def as_object(received: native.Received) -> Any:
    return pickle.loads(_buffer(received.data(), received.byte_count()))


def as_objects(received: native.Received) -> list[Any]:
    whole = memoryview(_buffer(received.data(), received.byte_count()))
    return list(map(pickle.loads, _cut(whole, received)))


def _cut(whole: Array, received: native.Received) -> list[Array]:
    end = 0
    return [whole[end : (end := end + length)] for length in received.lengths]


def _wrap(received: native.Received, dtype: Any) -> Array:
    """An array on the library's memory, which it keeps."""
    shape = received.shape
    if dtype.itemsize != received.item_size:
        raise TypeError(f"the elements that came, of dtype {received.dtype}, are no {dtype}")
    memory = _buffer(received.data(), received.byte_count())
    if isinstance(dtype, np.dtype):
        return ndarray(shape, dtype, memory)
    torch = sys.modules["torch"]
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.from_numpy(np.frombuffer(memory, _BYTE)).view(dtype).view(shape)


def _wants_tensor(received: native.Received) -> bool:
    return received.kind == _TENSOR and "torch" in sys.modules


def _dtype(name: str, of_tensor: bool) -> Any:
    return getattr(sys.modules["torch"], name) if of_tensor else numpy_dtype_named(name)


@functools.lru_cache(maxsize=64)
def numpy_dtype_named(name: str) -> np.dtype[Any]:
    """The inverse of `str`. It refuses objects, whose bytes would be taken as pointers."""
    dtype: np.dtype[Any]
    try:
        dtype = np.dtype(ast.literal_eval(name) if name[0] in "[{" else name)
    except TypeError:
        dtype = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    if dtype.hasobject:
        raise TypeError(f"an array of dtype {name} does not hold its values in a fixed size")
    return dtype
