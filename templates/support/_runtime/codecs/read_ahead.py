"""Feeds a C++ `istream` from a Python file, and gives the file back what C++ did not consume."""

from __future__ import annotations

from contextlib import suppress
from weakref import WeakKeyDictionary

from ..hints import Any
from .strings import encode

# Most calls want a word or a line, so the chunks start small.
_FIRST_SIZE, _LAST_SIZE = 1 << 8, 1 << 16

# What a file could not take back, for the next stream on it, and the file's position meanwhile.
_left_over: WeakKeyDictionary[Any, tuple[bytes, Any]] = WeakKeyDictionary()


def _position(file: Any) -> Any:
    """None if it cannot seek. A text file cannot while a `for` loop reads it."""
    try:
        return file.tell() if file.seekable() else None
    except (AttributeError, OSError, ValueError):
        return None


class Source:
    """Reads one byte or character at a time, which any file allows."""

    def __init__(self, file: Any) -> None:
        self.file, self.size = file, _FIRST_SIZE
        # The last chunks, into which C++ may have stepped back, and how much of them the file gave.
        self._recent, self._from_file = b"", 0
        self._position: Any = None
        self._is_first = True

    def __call__(self, unread: int) -> bytes:
        """Gives the next chunk if `unread` is negative. Otherwise the stream is ending."""
        if unread < 0:
            return self._next_chunk()
        # A file that was closed or moved meanwhile is left as it is.
        if not getattr(self.file, "closed", False) and _position(self.file) == self._position:
            rest = self._recent[len(self._recent) - unread :]
            if missing := unread - self.give_back(min(unread, self._from_file)):
                with suppress(TypeError):
                    _left_over[self.file] = rest[:missing], _position(self.file)
        return b""

    def _next_chunk(self) -> bytes:
        chunk = b""
        if self._is_first and _left_over:
            with suppress(TypeError, KeyError):
                left, position = _left_over.pop(self.file)
                chunk = left if position == _position(self.file) else b""
        if not chunk:
            chunk = self.read()
            self._from_file += len(chunk)
            self.size = min(2 * self.size, _LAST_SIZE)
        self._is_first, self._recent = False, self._recent[-_FIRST_SIZE:] + chunk
        self._position = self.position()
        return chunk

    def position(self) -> Any:
        return None

    def read(self) -> bytes:
        return encode(self.file.read(1))

    def give_back(self, count: int) -> int:
        """Makes up to `count` of the last bytes the file's next ones, and returns how many."""
        return 0


class _Buffered(Source):
    """Looks into the file's own buffer, so a pipe or a compressed file need not seek."""

    _peeked = 0

    def position(self) -> Any:
        return _position(self.file)

    def read(self) -> bytes:
        self.file.read(self._peeked)
        chunk: bytes = self.file.peek(self.size)[: self.size]
        self._peeked = len(chunk)
        return chunk

    def give_back(self, count: int) -> int:
        self.file.read(max(0, self._peeked - count))
        return min(count, self._peeked)


class _Seekable(Source):
    def position(self) -> Any:
        return _position(self.file)

    def read(self) -> bytes:
        self._start, self._chunk = self.file.tell(), self.file.read(self.size)
        return encode(self._chunk)

    def give_back(self, count: int) -> int:
        if not count:
            return 0
        if not isinstance(self._chunk, str):
            self.file.seek(self._position - count)
            return count
        # A text file's positions are no counts, so the characters before are read again.
        data = encode(self._chunk)
        used = len(data[: max(0, len(data) - count)].decode("utf-8", "surrogateescape"))
        # Half a character decodes as one for each of its bytes.
        while used and len(encode(self._chunk[used - 1 :])) <= count:
            used -= 1
        self.file.seek(self._start)
        self.file.read(used)
        return len(encode(self._chunk[used:]))


def source_of(file: Any) -> Source:
    if hasattr(file, "peek"):
        return _Buffered(file)
    return Source(file) if _position(file) is None else _Seekable(file)
