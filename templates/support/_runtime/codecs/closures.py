"""Python callables as function pointers. `_native/capi/closures.h` does the same in C."""

from __future__ import annotations

from ..hints import Any
from ..objects.classes import Class
from ..objects.storage import Token, closures
from ..objects.uses import use
from ..process.extension import ffi, lib
from .base import CONVERTED, EXACT, Kept, Lenders, WordCodec, lower_cffi_pointer
from .callbacks import Signature, function_type_of


def closure_key(function_type: str, function: Any) -> tuple[Any, ...]:
    """A bound method is a new object on each access, but still the same callable."""
    owner, method = getattr(function, "__self__", None), getattr(function, "__func__", None)
    name = getattr(function, "__name__", None)
    if owner is None or (method or name) is None:
        return function_type, id(function)
    return function_type, id(owner), id(method) if method else name


# An id is a key only for as long as its object lives.
_offered: list[Any] = []


def offer_address(function: Any, function_type: str, shim: int) -> None:
    """Makes a bound function pass as its own address, which `shim` gives."""
    _offered.append(function)
    closures[closure_key(function_type, function)] = lib.bindgen_apply(shim, 0)


class FunctionPointer(WordCodec):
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

        A result is an object of `kind`. `adapt` is the shim that gives this type's adapter.
        """
        self.package, self.function_type = package, function_type
        self.signature, self.kind, self.adapt = signature, kind, adapt
        self.nullable, self.bounded = nullable, bounded

    def rank(self, value: Any) -> int | None:
        if function_type := function_type_of(value):
            return EXACT if function_type == self.function_type else CONVERTED
        return (self.signature or Signature()).rank(value, self.nullable)

    def _new_token(self, function: Any) -> Token:
        """Entries release the GIL for as long as it lives."""
        token = Token(lib.BINDGEN_CLOSURE, function, self.signature)
        if self.package.capi:
            self.package.capi.count_callback(token)
        return token

    def lower(self, value: Any, kept: Kept) -> Any:
        if value is None and self.nullable:
            return 0
        if function_type_of(value) == self.function_type:
            return use(value, kept)
        if isinstance(value, ffi.CData):
            # It may be a callback, and only its maker knows for how long.
            if self.package.name not in closures:
                closures[self.package.name] = self._new_token(None)
            return lower_cffi_pointer(value, True, kept)
        if not callable(value):
            raise self.refuse(value)
        if (key := closure_key(self.function_type, value)) in closures:
            return closures[key]
        if self.signature is None:
            raise TypeError(f"a Python callable cannot stand in for {self.function_type}")
        token = self._new_token(value)
        token.open_closure(self.adapt)
        if self.bounded:
            kept.append(token)
        else:
            token.retain()
            closures[token.address], closures[key] = token, token.address
        return token.address

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        if not word or self.kind is None:
            return None
        return closures[word].target if word in closures else self.kind.wrap(word)
