"""The extension that the run-time support calls: that of the first package to load it."""

from __future__ import annotations

import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import ExtensionFileLoader

from ... import _ffi
from ..hints import Any

ffi: Any = _ffi.ffi
lib: Any = _ffi.lib
IS_CPYTHON = sys.implementation.name == "cpython"

_modules: dict[str, Any] = {}
_opened: list[Any] = []


def capi(extension: Any = _ffi) -> Any:
    """An extension's second module, which uses Python's C API. PyPy is slow to load it."""
    path = extension.__file__
    if path not in _modules:
        name = f"{extension.__name__.rpartition('.')[0]}._capi"
        loader = ExtensionFileLoader(name, path)
        _modules[path] = loader.create_module(ModuleSpec(name, loader, origin=path))
    return _modules[path]


def wants_entries() -> bool:
    return IS_CPYTHON and os.environ.get("BINDGEN_PURE_CFFI", "0") in ("", "0")


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def share_symbols(extension: Any) -> None:
    """Lets a package that inherits another use that one's sources and static variables."""
    _opened.append(ffi.dlopen(extension.__file__, ffi.RTLD_NOW | ffi.RTLD_GLOBAL))


class CppFunctions:
    """What only a C++ shim defines, by address. The first such package to load provides it."""

    connect = release_shared = is_sole_owner = disown_shared = new_arena = delete_arena = 0
