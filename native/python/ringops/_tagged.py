"""Fields of packed records, whose strides are no whole number of elements.

DLPack cannot describe one, so it is exported as bytes and tagged with its real type.
"""

import ctypes
import operator
from typing import Any

import numpy as np

import ringops_native as native
from ringops._dlpack import capsule_of

# DLPack's type codes, by NumPy's letter for a kind of number.
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4

_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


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
    if dtype.alignment == dtype.itemsize and array.flags.aligned:
        return array
    code = _BFLOAT if is_bfloat16(dtype) else _CODES.get(dtype.kind)
    if code is None or not dtype.isnative or dtype.itemsize > 16:
        return array
    if not any(stride % dtype.itemsize for stride in array.strides):
        return array
    capsule = capsule_of(array.getfield(np.uint8))
    tensor = _capsule_address(capsule, b"dltensor_versioned")
    native._detail.mark_byte_strides(tensor, code, 8 * dtype.itemsize)
    return capsule
