"""Fields of packed records, whose strides are no whole number of elements.

DLPack cannot describe one, so it is exported as bytes and tagged with its real type.
"""

import ctypes
import operator
from typing import Any

import numpy as np

# DLPack's type codes, by NumPy's letter for a kind of number.
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4
# kByteStridesDeviceId in src/core/view.h.
_BYTE_STRIDES = -8
# What a DLManagedTensorVersioned has before its tensor.
_VERSIONED_BYTES = 32


class Header(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def header_of(capsule: object) -> Header:
    """The tensor in a DLPack capsule, for as long as that lives."""
    name = _capsule_name(capsule)
    before = _VERSIONED_BYTES if name == b"dltensor_versioned" else 0
    return Header.from_address(_capsule_address(capsule, name) + before)


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Whether it is ml_dtypes' bfloat16, in native byte order."""
    return dtype.type.__name__ == "bfloat16" and dtype.isnative


def lend(array: Any) -> Any:
    """`array`, or each of a list, in a form that the bindings take. Nothing is copied."""
    if type(array) is list:
        lent = list(map(lend, array))
        return array if all(map(operator.is_, lent, array)) else lent
    if type(array) is not np.ndarray:
        return array
    dtype = array.dtype
    code = _BFLOAT if is_bfloat16(dtype) else _CODES.get(dtype.kind)
    if code is None or not dtype.isnative or dtype.itemsize > 16:
        return array
    if not any(stride % dtype.itemsize for stride in array.strides):
        return array
    capsule = array[..., np.newaxis].view(np.uint8)[..., 0].__dlpack__(max_version=(1, 0))
    header = header_of(capsule)
    header.code, header.bits, header.device_id = code, 8 * dtype.itemsize, _BYTE_STRIDES
    return capsule
