"""Reading what an array exports through DLPack."""

import ctypes
import importlib
from typing import Any

import numpy as np

# DLPack's device types.
_HOST = (1, 3)
CUDA = (2, 13)

_STEMS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6
# A write to a copy would be lost, so one counts as read-only.
_READ_ONLY_OR_COPIED = 0b11


class Header(ctypes.Structure):
    """A DLTensor."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    def dtype_name(self) -> str:
        """As NumPy would spell it."""
        if self.code == _BOOL:
            return "bool"
        if self.code in _STEMS and self.lanes == 1 and self.bits % 8 == 0:
            return f"{_STEMS[self.code]}{self.bits}"
        return f"DLPack type {self.code} of {self.lanes} x {self.bits} bits"


class _Versioned(ctypes.Structure):
    """A DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", Header),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def capsule_of(array: Any, stream: int | None = None) -> object:
    """In the form of version 1 if the array knows it. It is never consumed, so it frees itself."""
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)


def header_of(capsule: object) -> Header:
    """The tensor in a capsule, for as long as that lives."""
    return _open(capsule)[0]


def as_numpy(array: Any, name: str) -> Any:
    """The memory of a CPU array.

    `np.from_dlpack` has no bfloat16, and makes all that predates version 1 read-only.
    """
    try:
        capsule = capsule_of(array)
    except BufferError as error:
        raise TypeError(f"{name} cannot be read through DLPack: {error}") from None
    header, flags = _open(capsule)
    if header.device_type not in _HOST:
        raise TypeError(
            f"{name} is on DLPack device type {header.device_type}; expected the CPU or CUDA"
        )
    dtype = numpy_dtype(header.dtype_name())
    strides = header.strides[: header.ndim] if header.strides else ()
    layout = {
        "version": 3,
        "data": (header.data + header.byte_offset, bool(flags & _READ_ONLY_OR_COPIED)),
        "typestr": f"|V{dtype.itemsize}",
        "shape": tuple(header.shape[: header.ndim]),
        "strides": tuple(stride * dtype.itemsize for stride in strides) or None,
    }
    return np.asarray(_Memory(capsule, layout)).view(dtype)


def numpy_dtype(name: str) -> np.dtype[Any]:
    """bfloat16 is that of ml_dtypes."""
    try:
        return np.dtype(
            importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
        )
    except TypeError:
        raise TypeError(f"unsupported dtype {name}") from None


class _Memory:
    def __init__(self, capsule: object, layout: dict[str, Any]) -> None:
        self.capsule, self.__array_interface__ = capsule, layout


def _open(capsule: object) -> tuple[Header, int]:
    if _capsule_name(capsule) != b"dltensor_versioned":
        return Header.from_address(_capsule_address(capsule, b"dltensor")), 0
    managed = _Versioned.from_address(_capsule_address(capsule, b"dltensor_versioned"))
    if managed.version[0] != 1:
        raise TypeError(f"DLPack {managed.version[0]}.x is not supported")
    return managed.tensor, managed.flags
