"""Python files, text or binary, as C++ streams."""

from __future__ import annotations

import codecs
import io
from typing import Any

from .callbacks import Function, Signature
from .codec import EXACT, Writer
from .strings import String

_READ_SIZE = 1 << 16


class InputStream(Function):
    """Reads ahead, so the file's position afterwards is past what C++ consumed."""

    expected = "a file to read"

    def __init__(self) -> None:
        super().__init__(signature=Signature(String()))

    def rank(self, value: Any) -> int | None:
        return EXACT if hasattr(value, "read") else None

    def write(self, out: Writer, value: Any) -> None:
        if self.rank(value) is None:
            raise self.refuse(value)
        super().write(out, lambda: value.read(_READ_SIZE))


class OutputStream(Function):
    expected = "a file to write"

    def __init__(self) -> None:
        super().__init__(signature=Signature(None, String(as_bytes=True)))

    def rank(self, value: Any) -> int | None:
        return EXACT if hasattr(value, "write") else None

    def write(self, out: Writer, value: Any) -> None:
        if self.rank(value) is None:
            raise self.refuse(value)
        if isinstance(value, io.TextIOBase):
            # C++ may write one character's bytes in separate calls.
            decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
            super().write(out, lambda data: value.write(decode(data)))
        else:
            super().write(out, value.write)
