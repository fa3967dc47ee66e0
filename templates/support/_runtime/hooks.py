"""The entry points through which a shim reaches Python."""

from __future__ import annotations

from collections.abc import Sequence

from . import errors
from .census import Census
from .classes import Class
from .codec import Reader, cpp, ffi
from .gates import Gates
from .hints import Any
from .lifetime import own, retained, tokens
from .strings import decode

# In the order of `bindgen::Builtin`.
_BUILTIN_ERRORS = (RuntimeError, ValueError, IndexError, OverflowError, MemoryError)
_NOT_OVERRIDDEN, _ANSWERED = 1, 2
_SHARED_FUNCTIONS = (
    "release_shared",
    "is_sole_owner",
    "disown_shared",
    "new_arena",
    "delete_arena",
)
_connected: list[Any] = []
_censuses: dict[str, Census] = {}


def census_of(extension: Any, *parents: Census) -> Census:
    """A package that is imported again has the same extension, and so the same callbacks."""
    if extension.__file__ not in _censuses:
        _censuses[extension.__file__] = Census(Gates(extension.lib), *parents)
    return _censuses[extension.__file__]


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


def connect(shim: Any, census: Census, error_classes: Sequence[tuple[Class, Any]]) -> None:
    """Gives a package's shim its hooks.

    `error_classes` are numbered as in its catch list, and each comes with its `what()`.
    """
    for kind, what in error_classes:
        kind.what = what

    def report(kind: int, message: Any, address: int, owner: int) -> None:
        if address:
            errors.park(error_classes[kind][0].wrap(own(address, cpp.release_shared, owner)))
        else:
            errors.park(_BUILTIN_ERRORS[kind](decode(ffi.string(message))))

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
        for name in _SHARED_FUNCTIONS:
            setattr(cpp, name, getattr(shim, f"bindgen_{name}"))
    _connected.append(hooks)
    shim.bindgen_connect(*census.gates.guard_hooks(hooks))
