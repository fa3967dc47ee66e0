"""Asks the compiler for the values of constant expressions, and reads them from its object code."""

from __future__ import annotations

import struct
import sys
from collections.abc import Sequence

from .. import _preprocessor as preprocessor
from .._preset.headers import Source

_REAL_TYPE_CLASS = 8
_TAG = "bindgen value %05d"
_DEFINITION = """
struct bindgen_value { char tag[24]; int type_class, is_negative; __int128 whole; double real; };
#define BINDGEN_VALUE(tag, ...) {tag, __builtin_classify_type(__VA_ARGS__), \\
  (double)(__VA_ARGS__) < 0, (__int128)(__VA_ARGS__), (double)(__VA_ARGS__)}
"""
_LAYOUT = struct.Struct("24s i i 16s d")


def evaluate(source: Source, head: str, expressions: Sequence[str]) -> list[int | float] | None:
    """None if any of them is no constant. `head` includes the headers."""
    rows = (f'BINDGEN_VALUE("{_TAG % n}", {each})' for n, each in enumerate(expressions))
    # Without `constexpr`, C++ would leave a value that it cannot work out to be set at run time.
    constant = "constexpr" if source.language == "c++" else "const"
    table = f"__attribute__((used)) static {constant} struct bindgen_value bindgen_values[]"
    text = f"{head}{_DEFINITION}{table} = {{{', '.join(rows)}}};\n"
    code = preprocessor.object_code(source.language, source.flags, text)
    values: list[int | float] = []
    start = 0
    for number in range(len(expressions)):
        if (start := code.find((_TAG % number).encode(), start)) < 0:
            return None
        _, type_class, is_negative, whole, real = _LAYOUT.unpack_from(code, start)
        integer = int.from_bytes(whole, sys.byteorder, signed=bool(is_negative))
        values.append(real if type_class == _REAL_TYPE_CLASS else integer)
    return values
