"""The entry points through which a shim reaches Python."""

from __future__ import annotations

import atexit
from collections.abc import Sequence

from . import errors
from .census import Census
from .classes import Class
from .codec import Reader, address_of, cpp, ffi
from .hints import Any
from .lifetime import own, retained, tokens
from .strings import decode

# In the order of `bindgen::Builtin`.
_BUILTIN_ERRORS = (RuntimeError, ValueError, IndexError, OverflowError, MemoryError)
_NOT_OVERRIDDEN, _ANSWERED = 1, 2
_connected: list[Any] = []


def _release(number: int) -> None:
    outer = errors.set_aside()
    try:
        token = retained.pop(number, None) or tokens.get(number)
        if token is not None and hasattr(token.payload, "on_destroyed"):
            token.payload.on_destroyed()
        if token is not None and token.used:
            token.used.end()
    finally:
        errors.restore(outer)


def _invoke(number: int, slot: int, arguments: Any, receive: Any, receiver: Any) -> int:
    outer = errors.set_aside()
    try:
        token = tokens.get(number)
        reply = None if token is None else token.payload.invoke(slot, Reader(arguments))
        if reply is None:
            return _NOT_OVERRIDDEN
        receive(receiver, reply)
        return _ANSWERED
    finally:
        errors.restore(outer)


def connect(shim: Any, census: Census, error_classes: Sequence[Class]) -> None:
    """Gives a package's shim its hooks. `error_classes` are numbered as in its catch list."""

    def report(kind: int, message: Any, address: int, owner: int) -> None:
        text = decode(ffi.string(message))
        if not address:
            errors.park(_BUILTIN_ERRORS[kind](text))
            return
        error = error_classes[kind].wrap(own(address, cpp.release_shared, owner))
        error.args = (text,)
        errors.park(error)

    hooks = [
        ffi.callback(ctype, hook, onerror=errors.on_callback_error)
        for ctype, hook in (
            ("void(int, char *, uintptr_t, uintptr_t)", report),
            ("void(uintptr_t)", lambda number: tokens[number].claim(census)),
            ("void(uintptr_t)", _release),
            ("int(uintptr_t, int, char *, void (*)(void *, char *), void *)", _invoke),
        )
    ]
    if not _connected:
        for name in (
            "release_shared",
            "is_sole_owner",
            "disown_shared",
            "new_arena",
            "delete_arena",
        ):
            setattr(cpp, name, getattr(shim, f"bindgen_{name}"))
    _connected.append(hooks)
    shim.bindgen_connect(*map(address_of, hooks))
    # Static destructors and native threads outlive the interpreter.
    atexit.register(shim.bindgen_disconnect)
