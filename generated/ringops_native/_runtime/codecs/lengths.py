"""Checks a length against the argument that it counts. `_native/capi/lengths.h` does so in C."""

from __future__ import annotations

from ..hints import Any
from ..process.common import Ref
from ..process.extension import ffi
from . import arrays
from .buffers import Buffer
from .fixed_arrays import ArrayView
from .scalars import Integer
from .strings import CString, encode


def _has_items(codec: Any, value: Any) -> bool:
    """Whether it is measured by its items, and not by its bytes."""
    is_memory = isinstance(codec, (Buffer, CString))
    return isinstance(value, (list, tuple) if is_memory else (list, tuple, ArrayView))


def _room(codec: Any, value: Any, element_size: int) -> int | None:
    """The bytes that an argument has, or None if it is only an address."""
    if _has_items(codec, value):
        return len(value) * element_size
    if isinstance(value, str):
        # C counts the NUL at the end of text as part of it.
        return (len(value) + 1) * element_size if element_size > 1 else len(encode(value)) + 1
    if not isinstance(codec, (Buffer, CString)) or value is None:
        return None
    if isinstance(value, Ref):
        return element_size
    if isinstance(value, ArrayView):
        return value._array.size()
    try:
        return memoryview(value).nbytes
    except (TypeError, ValueError, BufferError):
        array = None if isinstance(value, ffi.CData) else arrays.inspect(value)
        return None if array is None else array.length() * array.itemsize


def check_length(
    codec: Any, value: Any, counter: Any, word: int, in_bytes: bool, name: str, factor: int = 1
) -> None:
    """`word` is that of the length, whose codec is `counter` and whose parameter is `name`."""
    count = word
    # The usual case is an argument with an element for each unit, whichever unit is meant.
    kind = type(value)
    least = len(value) if kind is bytes else value.size if kind.__name__ == "ndarray" else -1
    if 0 <= count * factor <= least and type(counter) is Integer:
        return
    if isinstance(counter, Buffer):
        count = counter.read_cell(word, None, ()) if word else 0
    if type(codec) is CString and (count < 0 or count == getattr(counter, "high", None)):
        # This asks the library to find the end of the text.
        if not isinstance(value, ffi.CData) and value is not None and 0 in codec.data_of(value):
            raise ValueError(f"this text has a NUL in it, so {name} must give its length")
        return
    _check_room(codec, value, count * factor, in_bytes, f"{name} is {count}", factor)


def check_min_length(codec: Any, value: Any, count: int) -> None:
    _check_room(codec, value, count, False, f"the call needs {count}")


def check_growth(length: int, most: int) -> None:
    """For a field that is the length of some arrays."""
    if length > most:
        remedy = "assign the array again, after setting any other of that length to None"
        raise ValueError(f"the length of an array cannot grow beyond {most}: {remedy}")


def _check_room(
    codec: Any, value: Any, count: int, in_bytes: bool, asked: str, factor: int = 1
) -> None:
    item = codec.item if isinstance(codec, Buffer) else None
    element_size = item.size() if item else getattr(codec, "character_size", 1)
    unit = 1 if in_bytes else element_size
    room = _room(codec, value, element_size)
    if room is not None and count * unit > room:
        asked += f" (times {factor})" * (factor != 1)
        units = "bytes" if unit == 1 and not _has_items(codec, value) else "elements"
        has = room // (element_size if units == "elements" else 1)
        raise ValueError(f"{asked}, but this has only {has} {units}")
