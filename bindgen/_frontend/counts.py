"""Reads the lengths that a declaration gives its pointer parameters."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from clang.cindex import Cursor, TypeKind

_ACCESS = re.compile(rb"\b_*(?:read_only|write_only|read_write)_*\s*,\s*(\d+)\s*,\s*(\d+)\s*\)")
_COMMENT = re.compile(rb"/\*.*?\*/|//[^\n]*", re.DOTALL)
_END = re.compile(rb"[;{]")


def declared_counts(function: Cursor, parameters: Sequence[Cursor], first: int) -> dict[int, int]:
    """For the index of a pointer, that of its length. In attributes, they count from `first`."""
    names = [each.spelling for each in parameters]
    counts = {int(p) - first: int(n) - first for p, n in _ACCESS.findall(_text_of(function))}
    for index, parameter in enumerate(parameters):
        if parameter.type.kind == TypeKind.VARIABLEARRAY:
            extent = re.search(r"\[(?:\w+ )*(\w+)\]", parameter.type.spelling)
            if extent and extent[1] in names:
                counts[index] = names.index(extent[1])
    return {p: n for p, n in counts.items() if min(p, n) >= 0 and max(p, n) < len(names)}


def _text_of(function: Cursor) -> bytes:
    """The declaration as written, since clang drops GCC's `access` attribute from its AST."""
    location = function.location
    if not (location.file and (text := _text_with_attributes(location.file.name))):
        return b""
    start = max(text.rfind(mark, 0, location.offset) for mark in (b";", b"{", b"}"))
    end = _END.search(text, location.offset)
    return text[start + 1 : end.start() if end else None]


@lru_cache(maxsize=8)
def _text_with_attributes(file: str) -> bytes:
    """A file that has some, with blanks for its comments and directives."""
    text = Path(file).read_bytes() if Path(file).is_file() else b""
    if not _ACCESS.search(text):
        return b""
    text = _COMMENT.sub(lambda found: b" " * len(found[0]), text)
    return re.sub(rb"(?m)^[ \t]*#(?:.*\\\n)*.*", lambda found: b" " * len(found[0]), text)
