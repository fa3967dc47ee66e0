"""Small steps that generated wrappers share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from operator import index

from . import errors
from .codec import Codec, Reader, cpp, ffi, lib
from .common import StatusError
from .hints import Any, NoReturn, TypeVar
from .lifetime import Hold, own
from .objects import Native, pin_object
from .strings import decode, encode

_Named = TypeVar("_Named")
_OwningPointer = type(ffi.gc(ffi.NULL, bool))
_opened: list[Any] = []


def public(module: str, qualified_name: str) -> Callable[[_Named], _Named]:
    """Gives a definition the name under which users find it."""

    def rename(definition: Any) -> Any:
        # `StaticsMeta.__setattr__` would slow the import down.
        assign: Any = type.__setattr__ if isinstance(definition, type) else setattr
        assign(definition, "__module__", module)
        assign(definition, "__qualname__", qualified_name)
        assign(definition, "__name__", qualified_name.rpartition(".")[2])
        return definition

    return rename


def new_arena() -> Hold:
    """Owns the C++ temporaries that an object may refer to after its constructor returns."""
    arena = cpp.new_arena()
    return own(arena, cpp.delete_arena, arena)


def checked(result: Any) -> Any:
    if errors.pending:
        errors.raise_pending()
    return result


def no_default(name: str) -> NoReturn:
    raise TypeError(f"pass {name} too: its default can be left out only with those after it")


def alias_module(name: str, alias: str) -> Any:
    return sys.modules.setdefault(alias, import_module(name))


def share_symbols(extension: Any) -> None:
    """Lets a package that inherits another use that one's sources and static variables."""
    _opened.append(ffi.dlopen(extension.__file__, ffi.RTLD_NOW | ffi.RTLD_GLOBAL))


def check_status(message: Any, code: object, function: str) -> None:
    """`message` is null for success, and otherwise ours to free."""
    if message:
        text = decode(ffi.string(message))
        lib.bindgen_free(message)
        raise StatusError(text or f"{function} returned {code!r}", code)
    if errors.pending:
        errors.raise_pending()


def check_same_length(first: int, second: int) -> None:
    if first != second:
        raise ValueError(f"these buffers share a length, but have {first} and {second} elements")


def disown(pointer: Any) -> None:
    """Cancels the release of an owned pointer, which the caller is releasing by hand."""
    if type(pointer) is _OwningPointer:
        ffi.gc(pointer, None)


def check_index(place: Any, length: int) -> int:
    if not -length <= index(place) < length:
        raise IndexError(f"index {place} is outside a length of {length}")
    return index(place) % length


def iterate(owner: Native, cursor: int, step: Callable[[int], Any], item: Codec) -> Iterator[Any]:
    """Walks a native range. `step` gives the next item's message, or null at the end."""
    # Made here: a generator that is never started would not release it.
    hold = own(cursor, cpp.release_shared, cursor)

    def walk() -> Iterator[Any]:
        while True:
            _pinned = pin_object(owner)
            message = step(hold)
            del _pinned
            if errors.pending:
                errors.raise_pending()
            if not message:
                return
            source = Reader(message)
            lib.bindgen_free(message)
            yield item.read(source, (owner, hold))

    return walk()


def call_variadic(address: int, ctype: str, words: tuple[Any, ...], rest: tuple[Any, ...]) -> Any:
    return ffi.cast(ctype, address)(*words, *map(_variadic_argument, rest))


def _variadic_argument(value: Any) -> Any:
    if isinstance(value, ffi.CData):
        return value
    if value is None:
        return ffi.NULL
    if isinstance(value, (str, bytes)):
        return ffi.new("char[]", encode(value))
    if isinstance(value, Native):
        return ffi.cast("void *", pin_object(value))
    if not hasattr(value, "__index__"):
        if hasattr(value, "__float__"):
            return ffi.cast("double", float(value))
        raise errors.mismatch("int, float, str or the result of interop.cast", value)
    value = index(value)
    if not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    # Every integer takes a whole 64-bit slot on the supported processors.
    return ffi.cast("int64_t", value)


def close(obj: Any, /) -> None:
    """Destroys a bound object now, or when the calls and native objects that use it end."""
    # Not `isinstance`: it may come from a package of another release.
    if not hasattr(type(obj), "_native_class"):
        raise errors.mismatch("an object of a bound class", obj)
    obj._native_class.close(obj)


def cast(target: Any, value: Any) -> Any:
    """Reinterprets a value, unchecked, as C does.

    `target` is the name of a C type, for a cffi value, or a bound class, for a borrowed object.
    """
    lenders = (value,) if isinstance(value, Native) else ()
    if isinstance(value, Native):
        value = int(pin_object(value))
    if isinstance(target, type) and issubclass(target, Native):
        address = int(ffi.cast("uintptr_t", value or 0))
        return target._native_class.lend(address, lenders) if address else None
    return ffi.cast(target, 0 if value is None else value)
