"""Python callables as function pointers and `std::function`s, and native ones as callables."""

from __future__ import annotations

from collections.abc import Callable

from ..hints import Any
from ..objects.classes import Class
from ..objects.keeping import roots_of
from ..objects.storage import Hold, Token, Wrapper, closures
from ..objects.transfer import check_hand_overs
from ..objects.uses import end_uses, use
from ..process import errors
from ..process.common import Ref
from ..process.extension import CppFunctions, address_of, ffi, lib
from ..process.trampolines import Closure
from .base import (
    CONVERTED,
    EXACT,
    Codec,
    Kept,
    Lenders,
    Reader,
    WordCodec,
    Writer,
    fixed,
    lower_cffi_pointer,
)
from .scalars import Number


class Signature:
    """Converts the arguments of a call from native code, and its result."""

    def __init__(
        self, items: tuple[Codec, ...] = (), reply: Codec | None = None, lasts: bool = False
    ) -> None:
        """If it `lasts`, native code goes on using what the reply points at."""
        self.items, self.reply, self.lasts = items, reply, lasts

    def answer(self, function: Callable[..., Any], source: Reader, kept: Kept) -> bytes:
        arguments = [codec.read(source, ()) for codec in self.items]
        value = function(*arguments)
        out = Writer(kept)
        if self.reply is not None:
            self.reply.write(out, value)
        for codec, argument in zip(self.items, arguments):
            if isinstance(codec, Updated):
                codec.write(out, argument)
        return out.finish()

    def rank(self, value: Any, nullable: bool) -> int | None:
        if value is None:
            return CONVERTED if nullable else None
        if not callable(value):
            return None
        code = getattr(value, "__code__", None)
        if code is not None and code.co_argcount - hasattr(value, "__self__") == len(self.items):
            return EXACT
        is_object = isinstance(value, Wrapper) and not _function_type(value)
        return CONVERTED if is_object or isinstance(value, type) else EXACT + 1


def _function_type(value: Any) -> str | None:
    """The C type of a native function, of any package."""
    return getattr(type(value), "_bg_function_type", None)


class Updated(Codec):
    """A callback's non-const reference to a number, string or container: it gets a Ref."""

    def __init__(self, item: Codec, reply: Codec) -> None:
        self.item = item
        self.reply = reply

    def read(self, source: Reader, lenders: Lenders) -> Any:
        return Ref(self.item.read(source, lenders)) if source.word() else None

    def write(self, out: Writer, value: Any) -> None:
        if value is not None:
            self.reply.write(out, value.value)


def _closure_key(function_type: str, function: Any) -> tuple[Any, ...]:
    """A bound method is a new object on each access, but still the same callable."""
    owner = getattr(function, "__self__", None)
    method = getattr(function, "__func__", None) or getattr(function, "__name__", None)
    if owner is None or method is None:
        return function_type, id(function)
    return function_type, id(owner), method


class FunctionPointer(WordCodec):
    """Each callable gets one libffi closure, whose arguments are all words."""

    expected = "a callable"

    def __init__(
        self,
        package: Any,
        function_type: str,
        signature: Signature | None = None,
        kind: Class | None = None,
        adapt: int = 0,
        nullable: bool = False,
        bounded: bool = False,
    ) -> None:
        """A `bounded` closure lives as long as it is kept, and others until exit.

        A result is an object of `kind`. `adapt` is for a type that passes structs by value.
        """
        self.package, self.function_type = package, function_type
        self.signature, self.kind, self.adapt = signature, kind, adapt
        self.nullable, self.bounded = nullable, bounded

    def rank(self, value: Any) -> int | None:
        if function_type := _function_type(value):
            return EXACT if function_type == self.function_type else CONVERTED
        return (self.signature or Signature()).rank(value, self.nullable)

    def _count_callback(self) -> Token:
        """Entries release the GIL for as long as the result is referenced."""
        token = Token(lib.BINDGEN_KEEPER)
        if self.package.capi:
            self.package.capi.count_callback(token)
        return token

    def lower(self, value: Any, kept: Kept) -> Any:
        if value is None and self.nullable:
            return 0
        if _function_type(value) == self.function_type:
            return use(value, kept)
        if isinstance(value, ffi.CData):
            # It may be a callback, and only its maker knows for how long.
            if self.package.name not in closures:
                closures[self.package.name] = self._count_callback()
            return lower_cffi_pointer(value, True, kept)
        if not callable(value):
            raise self.refuse(value)
        key = _closure_key(self.function_type, value)
        if key in closures:
            return closures[key][0]
        closure = self._closure(value)
        if self.bounded:
            kept.append(closure)
        else:
            closures[key], closures[closure.address] = (closure.address, value, closure), value
        return closure.address

    def _closure(self, function: Callable[..., Any]) -> Closure:
        if self.signature is None:
            raise TypeError(f"a Python callable cannot stand in for {self.function_type}")
        reply, parameters = self.signature.reply, self.signature.items
        token = self._count_callback()

        def call(*words: Any) -> Any:
            outer, kept = errors.set_aside(), list[Any]()
            try:
                value = function(*[codec.lift(word) for codec, word in zip(parameters, words)])
                if reply is None:
                    return None
                word = fixed(reply.lower(value, kept), kept)
                check_hand_overs(kept)
                # Native code reads what the word points at after this returns.
                token.hold.keep(0, kept)
                return word if isinstance(reply, Number) else address_of(word)
            finally:
                end_uses(kept)
                errors.restore(outer)

        words = ", ".join(codec.ctype for codec in parameters)
        ctype = f"{'void' if reply is None else reply.ctype} (*)({words})"
        callback = ffi.callback(ctype, call, onerror=errors.on_callback_error)
        closure = Closure(self.package.extension.lib, callback, self.adapt)
        if not closure.address:
            name = self.function_type
            raise RuntimeError(f"too many live callbacks of type {name}: use a scoped rule")
        return closure

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word or self.kind is None:
            return None
        return closures[word] if word in closures else self.kind.wrap(word)


class Function(Codec):
    """`std::function`. Native code claims a token, and releases it with its last copy."""

    def __init__(
        self, signature: Signature | None = None, kind: Class | None = None, nullable: bool = False
    ) -> None:
        """A result is an object of `kind`."""
        self.signature, self.kind, self.nullable = signature, kind, nullable

    @property
    def expected(self) -> str:
        return "a callable"

    def rank(self, value: Any) -> int | None:
        return (self.signature or Signature()).rank(value, self.nullable)

    def write(self, out: Writer, value: Any) -> None:
        if value is None and self.nullable:
            out.word(0)
            return
        if not callable(value) or self.signature is None:
            raise self.refuse(value)
        out.kept.append(Token(lib.BINDGEN_CALLABLE, value, self.signature))
        out.word(out.kept[-1].number)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, owner = source.word(), source.word()
        if not address or self.kind is None:
            return None
        function = self.kind.wrap(address, Hold(CppFunctions.release_shared, owner, False))
        # It may have captured `this`, or a reference to an argument.
        function._bg_roots = roots_of(lenders)
        return function
