"""Reductions of one number from each rank.

Every rank gathers all the numbers, and reduces them in rank order. So Python's integers stay exact,
and ranks may differ in type, as when a total is still the 0 that it started as.
"""

import functools
import math
import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from ringops._arrays import Array, has_dlpack_type
from ringops._custom import ReductionFunction
from ringops._received import numpy_dtype_named

RECORD_BYTES = 32

# A record starts with one of these, or with the number of a NumPy type.
_BOOL, _INT, _FLOAT, _COMPLEX, _NUMPY = range(5)
_NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
_PAIR = struct.Struct("<Bdd15x")
_INT_BITS = 8 * (RECORD_BYTES - 1)


def _extreme(choose: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    return lambda values: math.nan if any(x != x for x in values) else choose(values)


_IN_PYTHON: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum,
    "product": math.prod,
    "min": _extreme(min),
    "max": _extreme(max),
    "mean": lambda values: sum(values) / len(values),
    "logical_and": all,
    "logical_or": any,
    "logical_xor": lambda values: sum(map(bool, values)) % 2 == 1,
    "bitwise_and": functools.partial(functools.reduce, operator.and_),
    "bitwise_or": functools.partial(functools.reduce, operator.or_),
    "bitwise_xor": functools.partial(functools.reduce, operator.xor),
}
_UFUNCS = {"sum": "add", "product": "multiply", "min": "minimum", "max": "maximum"}


def is_number(x: object) -> bool:
    if isinstance(x, np.generic):
        return has_dlpack_type(x.dtype)
    return isinstance(x, (int, float, complex))


def record_of(number: Any) -> Array:
    if isinstance(number, np.generic):
        code = _numpy_code(number.dtype)
        record = (bytes([code]) + np.asarray(number).tobytes()).ljust(RECORD_BYTES, b"\0")
    elif not isinstance(number, int):
        record = _PAIR.pack(
            _FLOAT if isinstance(number, float) else _COMPLEX, number.real, number.imag
        )
    elif number.bit_length() < _INT_BITS:
        code = _BOOL if isinstance(number, bool) else _INT
        record = bytes([code]) + number.to_bytes(RECORD_BYTES - 1, "little", signed=True)
    else:
        raise OverflowError(f"an int in a reduction has at most {_INT_BITS - 1} bits")
    return np.frombuffer(record, np.uint8)


def reduce_records(records: Array, op: str | ReductionFunction) -> Any:
    data = records.tobytes()
    values = [_number(data[at : at + RECORD_BYTES]) for at in range(0, len(data), RECORD_BYTES)]
    of_numpy = max(data[::RECORD_BYTES]) >= _NUMPY
    if isinstance(op, str) and not of_numpy:
        return _IN_PYTHON[op](values)
    array = np.array(values, np.result_type(*values))
    if isinstance(op, str):
        return _in_numpy(array, op)
    for place in range(1, len(array)):
        op._fold(array[:1], array[place : place + 1])
    return array[0] if of_numpy else array[0].item()


@functools.cache
def _numpy_code(dtype: np.dtype[Any]) -> int:
    return _NUMPY + _NAMES.index(dtype.name)


def _number(record: bytes) -> Any:
    code = record[0]
    if code >= _NUMPY:
        return np.frombuffer(record, numpy_dtype_named(_NAMES[code - _NUMPY]), 1, 1)[0]
    if code <= _INT:
        return int.from_bytes(record[1:], "little", signed=True) if code else bool(record[1])
    _, real, imaginary = _PAIR.unpack(record)
    return real if code == _FLOAT else complex(real, imaginary)


def _in_numpy(array: Array, op: str) -> Any:
    """As for arrays, except that integers have a mean, since the result need not fit in them."""
    dtype = array.dtype
    if dtype.kind == "c" and op in ("min", "max"):
        raise TypeError(f"op '{op}' does not take {dtype} values")
    exact = dtype.kind in "biu"
    wide = array if exact or dtype.itemsize > 2 else array.astype(np.float32)
    if op == "mean":
        return wide.mean() if exact else dtype.type(wide.mean())
    return getattr(np, _UFUNCS.get(op, op)).reduce(wide).astype(dtype)
