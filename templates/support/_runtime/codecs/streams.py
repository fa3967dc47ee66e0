"""Python files, text or binary, as C++ streams."""

from __future__ import annotations

import codecs

from ..hints import Any
from .base import EXACT, Codec, Writer
from .callbacks import Function, Signature
from .read_ahead import source_of
from .scalars import Integer
from .strings import String

_UNREAD = Integer("int64_t", 8, 0, 2**63 - 1, -(2**63))


class _Stream(Function):
    """A file's token, or else a null token and the address of a native stream."""

    method: str

    def __init__(self, signature: Signature, handle: Codec) -> None:
        super().__init__(signature=signature)
        self.handle = handle

    @property
    def expected(self) -> str:
        return f"a file to {self.method}"

    def rank(self, value: Any) -> int | None:
        return EXACT if hasattr(value, self.method) else self.handle.rank(value)

    def write(self, out: Writer, value: Any) -> None:
        if self.rank(value) is None:
            raise self.refuse(value)
        if hasattr(value, self.method):
            super().write(out, self.transfer(value))
        else:
            out.word(0)
            self.handle.write(out, value)

    def transfer(self, file: Any) -> Any:
        raise NotImplementedError


class InputStream(_Stream):
    method = "read"

    def __init__(self, item: Codec) -> None:
        super().__init__(Signature((_UNREAD,), String()), item)

    def transfer(self, file: Any) -> Any:
        return source_of(file)


class OutputStream(_Stream):
    method = "write"

    def __init__(self, item: Codec) -> None:
        super().__init__(Signature((String(as_bytes=True),)), item)

    def transfer(self, file: Any) -> Any:
        # Wrappers of text files, such as `tempfile`'s, are no `TextIOBase`.
        if not hasattr(file, "encoding"):
            return file.write
        # C++ may write one character's bytes in separate calls.
        decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        return lambda data: file.write(decode(data))
