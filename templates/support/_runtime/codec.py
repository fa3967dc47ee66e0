"""How one value crosses the boundary.

Every argument and result is one C word: a number or an address. Strings, containers and smart
pointers are packed into a message, whose address is the word. `bindgen_wire.hpp` is the other end.
"""

from __future__ import annotations

import struct
from types import SimpleNamespace

from .. import _ffi
from .errors import is_pending, mismatch, raise_pending
from .forms import Gives, ParameterForm, ResultForm
from .hints import Any

ffi: Any = _ffi.ffi
lib: Any = _ffi.lib

# Costs of matching an argument to an overload. Preferences within one step stay below the next.
EXACT = 0
PROMOTED = 20
CONVERTED = 100
CONSTRUCTED = 1000

# The functions that only a C++ shim has. The first such package to load provides them.
cpp: Any = SimpleNamespace()

WORD = struct.Struct("=Q")

Lenders = tuple[Any, ...]


class Message(bytes):
    """A packed argument, with the Python objects that the addresses in it depend on."""

    kept: Any = ()


class Writer:
    kept: Any = ()

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.kept = []

    def word(self, value: int) -> None:
        self.parts.append(WORD.pack(value))

    def address(self, target: Any) -> None:
        """Writes an int or a cffi pointer, and keeps it alive with the message."""
        self.kept.append(target)
        self.word(target if isinstance(target, int) else address_of(target))

    def finish(self) -> Message:
        message = Message(b"".join(self.parts))
        message.kept = self.kept
        return message


class Reader:
    def __init__(self, message: Any) -> None:
        """Copies a native message, which starts with its length."""
        self.data: bytes = ffi.unpack(message + 8, ffi.cast("uint64_t *", message)[0])
        self.position = 0

    def take(self, size: int) -> bytes:
        self.position += size
        return self.data[self.position - size : self.position]

    def word(self) -> int:
        return int(WORD.unpack(self.take(8))[0])


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def refuse_null(value: Any, nullable: bool) -> None:
    if not nullable and isinstance(value, ffi.CData) and not value:
        raise TypeError("this pointer may not be null")


class Codec:
    """Converts one native type. Subclasses of this class travel as messages."""

    expected = "a value"
    ctype = "char *"

    def rank(self, value: Any) -> int | None:
        """The cost of passing `value`, or None if it has the wrong type."""
        raise NotImplementedError

    def weighs_contents(self, value: Any) -> bool:
        """Whether the rank of text or of an array depends on its length or its items."""
        return False

    def write(self, out: Writer, value: Any) -> None:
        raise NotImplementedError

    def read(self, source: Reader, lenders: Lenders) -> Any:
        raise NotImplementedError

    def lower(self, value: Any) -> Any:
        """The word for an argument. Holding the word keeps what it points at alive."""
        out = Writer()
        self.write(out, value)
        return out.finish()

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        """The value of a result, which may borrow from `lenders`."""
        source = Reader(word)
        lib.bindgen_free(word)
        return self.read(source, lenders)

    def abandon(self, word: Any) -> None:
        """Raises the thread's pending error, if any, once the result is no longer leaked."""
        if word and is_pending():
            self.lift(word)
        raise_pending()

    def parameter_form(self) -> ParameterForm:
        """Only for a type that the generator takes for simple."""
        raise NotImplementedError

    def result_form(self) -> ResultForm:
        return ResultForm(Gives.LIFTED)

    def refuse(self, value: object) -> TypeError:
        return mismatch(self.expected, value)


class WordCodec(Codec):
    """A type that is its own word, and so can also be read and written in native memory."""

    ctype = "uintptr_t"
    # Whether a result becomes the caller's to release.
    hands_over = False

    def size(self) -> int:
        return int(ffi.sizeof(self.ctype))

    def load(self, address: int, lenders: Lenders) -> Any:
        return self.lift(ffi.cast(self.ctype + " *", address)[0], lenders)

    def store(self, address: int, value: Any) -> Any:
        """Returns what must stay alive while the memory holds the value."""
        word = self.lower(value)
        ffi.cast(self.ctype + " *", address)[0] = word
        return word

    def write(self, out: Writer, value: Any) -> None:
        out.address(self.lower(value))

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return self.lift(ffi.cast(self.ctype, source.word()), lenders)
