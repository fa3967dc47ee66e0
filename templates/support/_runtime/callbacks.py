"""Python callables as function pointers and `std::function`s, and native ones as callables."""

from __future__ import annotations

from collections.abc import Callable

from . import errors
from .census import Census, Ticket
from .codec import (
    CONVERTED,
    EXACT,
    Codec,
    Lenders,
    Message,
    Reader,
    WordCodec,
    Writer,
    address_of,
    cpp,
    ffi,
)
from .common import Ref
from .hints import Any
from .instances import Shared, Unique, Value
from .lifetime import Token, own, pin
from .objects import Native, pin_object, refuse_pickling, roots_of
from .shutdown import lasting


class Signature:
    """Converts the arguments of a call from native code, and its result."""

    def __init__(self, result: Codec | None, *parameters: Codec) -> None:
        self.result = result
        self.parameters = parameters

    def must_last(self, reply: Message) -> Message | None:
        """Native code goes on using what a pointer in the reply points at."""
        copied = isinstance(self.result, Value) and not self.result.borrows
        return None if copied or isinstance(self.result, (Shared, Unique)) else reply

    def answer(self, function: Callable[..., Any], source: Reader) -> Message:
        arguments = [codec.read(source, ()) for codec in self.parameters]
        value = function(*arguments)
        out = Writer()
        if self.result is not None:
            self.result.write(out, value)
        for codec, argument in zip(self.parameters, arguments):
            if isinstance(codec, Updated):
                codec.write(out, argument)
        return out.finish()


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


class NativeFunction:
    """A native function pointer or `std::function`. It can be called, and passed back."""

    _bg_overrides = None
    __reduce__ = refuse_pickling

    def __init__(
        self, codec: FunctionPointer | Function, address: int, lenders: Lenders = ()
    ) -> None:
        self._codec = codec
        self._bg_address = address
        # It may have captured `this`, or a reference to an argument.
        self._bg_roots = roots_of(lenders)

    def __call__(self, *arguments: Any) -> Any:
        caller = self._codec.caller and self._codec.caller()
        if caller is None:
            raise TypeError("Python cannot supply this native function's arguments")
        return caller(pin_object(self), *arguments)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NativeFunction) and self._bg_address == other._bg_address

    def __hash__(self) -> int:
        return hash(self._bg_address)

    def __deepcopy__(self, _memo: object = None) -> NativeFunction:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"<native {self._codec.name} at {self._bg_address:#x}>"


def _rank_callable(value: Any, nullable: bool, arity: int) -> int | None:
    if value is None:
        return CONVERTED if nullable else None
    if not callable(value):
        return None
    code = getattr(value, "__code__", None)
    fits = code is not None and code.co_argcount - hasattr(value, "__self__") == arity
    return EXACT if fits else CONVERTED if isinstance(value, (Native, type)) else EXACT + 1


class FunctionPointer(WordCodec):
    """Each callable gets one libffi closure, whose arguments are all words.

    `adapt` wraps such a closure in a function that takes or returns structs by value.
    """

    expected = "a callable"

    def __init__(
        self,
        census: Census,
        name: str,
        *,
        signature: Signature | None = None,
        caller: Callable[[], Any] | None = None,
        adapt: Callable[[int, int], int] | None = None,
        nullable: bool = True,
        bounded: bool = False,
    ) -> None:
        """A `bounded` closure lives as long as its word is kept, and others until exit."""
        self.census = census
        self.name = name
        self.signature = signature
        self.caller = caller
        self.adapt = adapt
        self.nullable = nullable
        self.bounded = bounded

    def rank(self, value: Any) -> int | None:
        if isinstance(value, NativeFunction):
            return EXACT if value._codec.name == self.name else CONVERTED
        return _rank_callable(value, self.nullable, len(getattr(self.signature, "parameters", ())))

    def lower(self, value: Any) -> Any:
        if value is None and self.nullable:
            return 0
        if isinstance(value, NativeFunction) and value._codec.name == self.name:
            return value._bg_address
        if isinstance(value, ffi.CData):
            # It may be a callback, and only its maker knows for how long.
            _foreign.setdefault(self.census, Ticket(self.census))
            return pin(address_of(value), [value])
        if not callable(value):
            raise self.refuse(value)
        # A bound method is a new object on each access, but still the same callable.
        method = getattr(value, "__self__", None), getattr(value, "__func__", None)
        bound = method[0] is not None and (method[1] or getattr(value, "__name__", None))
        key = (self.name, id(method[0]), bound) if bound else (self.name, id(value))
        if key in _closures:
            return _closures[key]
        closure = self._closure(value)
        if not self.bounded:
            _closures[key] = closure
            _callables[int(closure)] = value
        return closure

    def _closure(self, function: Callable[..., Any]) -> int:
        if self.signature is None:
            raise TypeError(f"a Python callable cannot stand in for {self.name}")
        result: Any = self.signature.result
        parameters: Any = self.signature.parameters
        reply: list[Any] = [None]

        def call(*words: Any) -> Any:
            outer = errors.set_aside()
            try:
                value = function(*[c.lift(w) for c, w in zip(parameters, words)])
                # Native code reads a returned pointer after this returns.
                reply[0] = None if result is None else result.lower(value)
                return ffi.from_buffer(reply[0]) if isinstance(reply[0], Message) else reply[0]
            finally:
                errors.restore(outer)

        words = ", ".join(codec.ctype for codec in parameters)
        ctype = f"{'void' if result is None else result.ctype} (*)({words})"
        callback = ffi.callback(ctype, call, onerror=errors.on_callback_error)
        closure = self.census.gates.guard(callback, Ticket(self.census))
        if self.adapt is None:
            return closure
        adapt, adapter = self.adapt, self.adapt(0, closure)
        if not adapter:
            raise RuntimeError(f"too many live callbacks of type {self.name}: use a scoped rule")
        slot = own(adapter, lambda old: adapt(old, 0), int(closure))
        slot.keep("closure", closure)
        return slot

    def lift(self, word: Any, lenders: Lenders = ()) -> Any:
        return _callables.get(int(word), NativeFunction(self, int(word))) if word else None


_closures: dict[object, int] = {}
_callables: dict[int, Any] = {}
_foreign: dict[Census, Ticket] = {}
lasting.append(_closures)


class _Target:
    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        self.function = function
        self.signature = signature
        self.last_reply: Message | None = None

    def invoke(self, _slot: int, source: Reader) -> Message | None:
        reply = self.signature.answer(self.function, source)
        self.last_reply = self.signature.must_last(reply)
        return reply


class Function(Codec):
    """`std::function`. Native code claims a token, and releases it with its last copy."""

    expected = "a callable"

    def __init__(
        self,
        *,
        signature: Signature | None = None,
        caller: Callable[[], Any] | None = None,
        nullable: bool = True,
    ) -> None:
        self.name = "std::function"
        self.signature = signature
        self.caller = caller
        self.nullable = nullable

    def rank(self, value: Any) -> int | None:
        return _rank_callable(value, self.nullable, len(getattr(self.signature, "parameters", ())))

    def write(self, out: Writer, value: Any) -> None:
        if value is None and self.nullable:
            out.word(0)
            return
        if not callable(value) or self.signature is None:
            raise self.refuse(value)
        out.kept.append(Token(_Target(value, self.signature)))
        out.word(out.kept[-1].number)

    def read(self, source: Reader, lenders: Lenders) -> Any:
        address, owner = source.word(), source.word()
        if not address:
            return None
        return NativeFunction(self, own(address, cpp.release_shared, owner), lenders)
