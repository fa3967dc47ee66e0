"""Hands out the gates of `bindgen_gates.h`, which make a callback safe to call during exit."""

from __future__ import annotations

from .codec import address_of, ffi
from .hints import Any
from .lifetime import own, pin
from .shutdown import last_steps

# The first gates are for the shim's own hooks, starting with the one for errors.
_HOOKS, _INTEGER_GATES, _ALL_GATES = 4, 64, 72
_MAX_PARAMETERS = 6


class Gates:
    """Those of one extension."""

    def __init__(self, lib: Any) -> None:
        self._lib = lib
        self._for_integers = list(range(_HOOKS, _INTEGER_GATES))
        self._for_floats = list(range(_INTEGER_GATES, _ALL_GATES))
        last_steps.append(lib.bindgen_close_gates)

    def guard_hooks(self, hooks: list[Any]) -> list[int]:
        return [*map(self._lib.bindgen_set_gate, range(_HOOKS), map(address_of, hooks))]

    def guard(self, callback: Any, *kept: Any) -> int:
        """The address to call, valid while it is referenced. With no gate, it is the closure's."""
        ctype, kept = ffi.typeof(callback), (callback, *kept)
        free = self._for_floats if ctype.result.cname in ("float", "double") else self._for_integers
        try:
            gate = (free if len(ctype.args) <= _MAX_PARAMETERS else []).pop()
        except IndexError:
            return pin(address_of(callback), [kept])
        guarded = own(self._lib.bindgen_set_gate(gate, address_of(callback)), free.append, gate)
        guarded.keep("closure", kept)
        return guarded
