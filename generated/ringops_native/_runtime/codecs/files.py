"""Python files as `FILE *`. `_native/cffi/files.h` has the streams."""

from __future__ import annotations

import os
from io import FileIO

from ..hints import Any
from ..objects.storage import Hold
from ..process.extension import address_of, ffi, lib
from .base import CONVERTED, Kept, Lenders
from .instances import Pointer

_FREE = address_of(ffi.addressof(lib, "bindgen_free_file"))


def _raw_file(value: Any) -> Any:
    """None unless all that it does is to buffer a descriptor. A `gzip` file has one too."""
    if type(value).__module__ == "tempfile":
        value = getattr(value, "file", None)
    for layer in ("buffer", "raw"):
        if type(value).__module__ in ("_io", "io"):
            value = getattr(value, layer, value)
    return value if isinstance(value, FileIO) else None


class _Stream:
    """It stands in for its file's `close`, so that it never uses a descriptor that was closed."""

    def __init__(self, raw: Any) -> None:
        self.raw, self.address = raw, lib.bindgen_new_file(raw.fileno())
        if not self.address:
            raise MemoryError
        raw.close, raw._bg_stream = self.close, self

    def close(self, native: Any = lib, new_hold: Any = Hold, free: int = _FREE) -> None:
        """The defaults outlast the module's globals, at exit."""
        if vars(self.raw).pop("_bg_stream", None):
            del self.raw.close
            native.bindgen_detach_file(self.address)
            # The library may use the stream for as long as it is known to keep the file.
            self.raw._bg_closed_stream = new_hold(free, self.address)
        self.raw.close()

    def open(self, file: Any) -> int:
        """The `FILE *`, at the position that Python has reached."""
        raw = self.raw
        lib.bindgen_flush_file(self.address)
        has_more = not raw.writable()
        if raw.readable() and raw.seekable():
            # Only a seek to the end is sure to drop what Python has read ahead.
            position = file.tell()
            has_more |= position < file.seek(0, os.SEEK_END)
            file.seek(position)
        file.flush()
        # Writes are not buffered, since the library may keep the stream and write at any time.
        mode = b"w" if not raw.readable() else b"r+" if raw.writable() else b"r"
        if not (stream := lib.bindgen_open_stream(self.address, mode, has_more)):
            raise MemoryError
        return int(stream)


class File(Pointer):
    """It takes a Python file, as well as a `FILE *` that the library gave."""

    @property
    def expected(self) -> str:
        return "a file from open()"

    def rank(self, value: Any) -> int | None:
        return CONVERTED if _raw_file(value) else super().rank(value)

    def lower(self, value: Any, kept: Kept) -> Any:
        if (raw := _raw_file(value)) is None:
            if hasattr(value, "closed"):
                raise TypeError(f"{self.refuse(value)}: pass a tempfile.TemporaryFile in its place")
            return super().lower(value, kept)
        kept.append(value)
        return (getattr(raw, "_bg_stream", None) or _Stream(raw)).open(value)

    def settle(self, value: Any, word: Any, lenders: Lenders) -> None:
        if stream := getattr(_raw_file(value), "_bg_stream", None):
            lib.bindgen_flush_file(stream.address)
            if stream.raw.seekable():
                # Python's buffer remembers the descriptor's position until it asks again.
                getattr(value, "buffer", value).tell()
