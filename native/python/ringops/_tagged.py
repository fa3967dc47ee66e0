"""Fields of packed records, whose strides are no whole number of elements.

DLPack cannot describe one, so it is exported as bytes and tagged with its real type.
"""

import operator
from typing import Any

import numpy as np

from ringops._dlpack import capsule_of, header_of

# DLPack's type codes, by NumPy's letter for a kind of number.
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4
# kByteStridesDeviceId in src/core/view.h.
_BYTE_STRIDES = -8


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
    capsule = capsule_of(array.getfield(np.uint8))
    header = header_of(capsule)
    header.code, header.bits, header.device_id = code, 8 * dtype.itemsize, _BYTE_STRIDES
    return capsule
