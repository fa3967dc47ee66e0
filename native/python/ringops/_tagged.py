"""NumPy arrays that neither the buffer protocol nor DLPack can describe as they are."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

# DLPack's type codes, by NumPy's letter for a kind of number.
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4
# kByteStridesDeviceId in src/core/view.h.
_BYTE_STRIDES = -8


class _Header(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = (
        ("version_context_deleter_flags_data", ctypes.c_uint64 * 5),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tagged:
    """Exports unsigned integers over an array's memory, relabelled with the array's own type."""

    __slots__ = ("_bits", "_code", "_device_id", "_unsigned")

    def __init__(self, array: NDArray[Any], code: int, packed: bool) -> None:
        self._code = code
        self._bits = 8 * array.itemsize
        self._device_id = _BYTE_STRIDES if packed else 0
        if packed:
            self._unsigned = array[..., np.newaxis].view(np.uint8)[..., 0]
        else:
            self._unsigned = array.view(np.uint16)

    def __dlpack__(self, **_: object) -> object:
        capsule = self._unsigned.__dlpack__(max_version=(1, 0))
        header = _Header.from_address(_capsule_address(capsule, b"dltensor_versioned"))
        header.code, header.bits, header.device_id = self._code, self._bits, self._device_id
        return capsule


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Whether it is ml_dtypes' bfloat16, in native byte order."""
    return dtype.type.__name__ == "bfloat16" and dtype.isnative


def lend(array: Any) -> Any:
    """`array`, or each of a list, in a form that the bindings take. Nothing is copied."""
    if type(array) is list:
        return list(map(lend, array))
    if type(array) is not np.ndarray:
        return array
    dtype = array.dtype
    bfloat = is_bfloat16(dtype)
    code = _BFLOAT if bfloat else _CODES.get(dtype.kind)
    if code is None or not dtype.isnative or dtype.itemsize > 16:
        return array
    packed = any(stride % dtype.itemsize for stride in array.strides)
    return Tagged(array, code, packed) if bfloat or packed else array
