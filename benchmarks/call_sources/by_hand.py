"""A cffi wrapper as one would write it by hand. It checks no errors, dtypes or lifetimes."""

from importlib import import_module
from typing import Any

_extension = import_module("_by_hand")
ffi, lib = _extension.ffi, _extension.lib


def add(a: int, b: int) -> Any:
    return lib.hand_add(a, b)


class Counter:
    __slots__ = ("pointer",)

    def __init__(self, start: int) -> None:
        self.pointer = lib.hand_new(start)

    def __del__(self) -> None:
        lib.hand_delete(self.pointer)

    def get(self) -> Any:
        return lib.hand_get(self.pointer)


def length(text: str) -> Any:
    data = text.encode()
    return lib.hand_length(data, len(data))


def total(values: Any) -> Any:
    doubles = ffi.from_buffer("double[]", values)
    return lib.hand_total(doubles, len(doubles))


def pick(value: Any) -> Any:
    if isinstance(value, Counter):
        return lib.hand_pick_counter(value.pointer)
    if isinstance(value, str):
        data = value.encode()
        return lib.hand_pick_text(data, len(data))
    return lib.hand_pick_number(value)
