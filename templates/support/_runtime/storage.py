"""Where a wrapper keeps its state: in C if fast entries are on, and otherwise in slots."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from .. import _ffi
from . import errors
from .hints import TYPE_CHECKING, Any
from .lifetime import Hold


@cache
def capi(extension: Any = _ffi) -> Any:
    """The extension's second module. PyPy is slow to load it, and seldom needs it."""
    name = f"{extension.__name__.rpartition('.')[0]}._capi"
    loader = ExtensionFileLoader(name, extension.__file__)
    return loader.create_module(ModuleSpec(name, loader, origin=extension.__file__))


def join(extension: Any, storage: type | None) -> Any:
    """The C storage type, or None if this extension is to have no fast entries."""
    switched_off = os.environ.get("BINDGEN_PURE_CFFI", "0") not in ("", "0")
    if switched_off or sys.implementation.name != "cpython":
        return None
    parked = errors.pending, errors.raise_pending, errors.set_aside, errors.restore
    return capi(extension).join_runtime(storage, Hold, *parked)


class Storage:
    __slots__ = (
        "__weakref__",
        "_bg_address",
        "_bg_const",
        "_bg_hash",
        "_bg_overrides",
        "_bg_roots",
    )


NATIVE_STORAGE = join(_ffi, None)
if NATIVE_STORAGE and not TYPE_CHECKING:
    Storage = NATIVE_STORAGE
