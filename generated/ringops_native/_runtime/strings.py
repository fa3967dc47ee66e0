"""Text: UTF-8 with `surrogateescape`, so that any bytes survive a round trip."""

from __future__ import annotations

import os

from .codec import (
    CONVERTED,
    EXACT,
    WORD,
    Codec,
    Lenders,
    Reader,
    WordCodec,
    Writer,
    address_of,
    ffi,
    refuse_null,
)
from .errors import ArgumentError, mismatch
from .forms import Gives, ParameterForm, ResultForm, Takes
from .hints import Any
from .lifetime import pin

_pack_word = WORD.pack


def encode(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    raise mismatch("str or bytes", value)


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _is_char_pointer(value: Any) -> bool:
    return isinstance(value, ffi.CData) and ffi.typeof(value).kind in ("pointer", "array")


class CString(WordCodec):
    """`const char *`."""

    ctype = "char *"
    expected = "str or bytes"

    def __init__(self, *, as_bytes: bool = False, nullable: bool = True) -> None:
        self.as_bytes = as_bytes
        self.nullable = nullable

    def rank(self, value: Any) -> int | None:
        if value is None:
            return CONVERTED if self.nullable else None
        if isinstance(value, (str, bytes, bytearray)):
            return None if b"\0" in encode(value) else EXACT + 1
        return CONVERTED if _is_char_pointer(value) else None

    def weighs_contents(self, value: Any) -> bool:
        return isinstance(value, bytearray)

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return ffi.NULL
        refuse_null(value, self.nullable)
        return value if _is_char_pointer(value) else ffi.from_buffer(self.lend(value))

    def lend(self, value: Any) -> Any:
        """As `lower`, for a word that goes straight to cffi."""
        if type(value) is str:
            data = value.encode("utf-8", "surrogateescape")
        elif (value is None and self.nullable) or _is_char_pointer(value):
            return self.lower(value)
        else:
            data = encode(value)
        if 0 in data:
            raise ArgumentError("text with a NUL in it cannot be passed as const char *")
        return data

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.C_STRING, nullable=self.nullable)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.C_STRING, as_bytes=self.as_bytes)

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word:
            return None
        data = ffi.string(word)
        return data if self.as_bytes else decode(data)


class WideCString(WordCodec):
    """`const wchar_t *`."""

    expected = "str"

    def __init__(self, *, nullable: bool = True) -> None:
        self.nullable = nullable

    def rank(self, value: Any) -> int | None:
        if value is None:
            return CONVERTED if self.nullable else None
        return EXACT + 3 if isinstance(value, str) and "\0" not in value else None

    def lower(self, value: Any) -> Any:
        if self.rank(value) is None:
            raise mismatch("str with no NUL", value)
        text = ffi.NULL if value is None else ffi.new("wchar_t[]", value)
        return pin(address_of(text), [text])

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return ffi.string(ffi.cast("wchar_t *", word)) if word else None


class String(Codec):
    """`std::string`, and views, whose results are copied."""

    expected = "str or bytes"

    def __init__(self, *, as_bytes: bool = False) -> None:
        self.as_bytes = as_bytes

    def rank(self, value: Any) -> int | None:
        if isinstance(value, (str, bytes)):
            return EXACT
        return CONVERTED if isinstance(value, (bytearray, memoryview)) else None

    def write(self, out: Writer, value: Any) -> None:
        data = encode(value)
        out.word(len(data))
        out.parts += (data, b"\0")

    def read(self, source: Reader, lenders: Lenders) -> Any:
        data = source.take(source.word())
        return data if self.as_bytes else decode(data)

    def lend(self, value: Any) -> bytes:
        """As `lower`. Python ends every `bytes` with the NUL that the message needs."""
        data = value.encode("utf-8", "surrogateescape") if type(value) is str else encode(value)
        return _pack_word(len(data)) + data

    def parameter_form(self) -> ParameterForm:
        return ParameterForm(Takes.STRING)

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.STRING, as_bytes=self.as_bytes)


class WideString(Codec):
    expected = "str"

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def rank(self, value: Any) -> int | None:
        return EXACT + 2 if isinstance(value, str) else None

    def write(self, out: Writer, value: Any) -> None:
        if not isinstance(value, str):
            raise self.refuse(value)
        data = value.encode(self.encoding, "surrogatepass")
        out.word(len(data))
        out.parts.append(data)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return source.take(source.word()).decode(self.encoding, "surrogatepass")


class FilePath(String):
    expected = "a path"

    def rank(self, value: Any) -> int | None:
        if isinstance(value, os.PathLike):
            return EXACT
        return CONVERTED if isinstance(value, (str, bytes)) else None

    def write(self, out: Writer, value: Any) -> None:
        super().write(out, os.fsencode(value))

    def read(self, source: Reader, lenders: Lenders) -> Any:
        from pathlib import Path  # Slow to import, and few packages need it.

        return Path(os.fsdecode(source.take(source.word())))

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.LIFTED)
