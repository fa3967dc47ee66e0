"""Puts a cffi callback behind a trampoline, which makes it safe to call during exit.

See `_native/cffi/trampolines.h`.
"""

from __future__ import annotations

from ..hints import Any
from .extension import address_of, ffi, lib


class Closure:
    """A callback's native address, which is valid while this is referenced."""

    _trampoline, _adapter = -1, 0

    def __init__(self, shim: Any, callback: Any, adapt: int = 0) -> None:
        """`adapt` is the shim that lends an adapter, for a type that passes structs by value."""
        self._shim, self._callback, self._adapt = shim, callback, adapt
        self.address, ctype = address_of(callback), ffi.typeof(callback)
        if len(ctype.args) <= lib.BINDGEN_TRAMPOLINE_PARAMETERS:
            is_real = ctype.result.cname in ("float", "double")
            self._trampoline = shim.bindgen_take_trampoline(is_real, self.address)
        if self._trampoline >= 0:
            self.address = shim.bindgen_trampoline_address(self._trampoline)
        if adapt:
            self.address = self._adapter = lib.bindgen_swap_adapter(adapt, 0, self.address)

    def __del__(self) -> None:
        if self._adapter:
            lib.bindgen_swap_adapter(self._adapt, self._adapter, 0)
        if self._trampoline >= 0:
            self._shim.bindgen_free_trampoline(self._trampoline)
