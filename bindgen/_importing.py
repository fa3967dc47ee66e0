"""Imports the packages that `load` has built, each build once."""

from __future__ import annotations

import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType

from ._diagnostics import error

# The modules of builds that others took the place of. An extension cannot be loaded afresh.
_replaced: dict[Path, dict[str, ModuleType]] = {}
# A fork waits for it, or the child would get a lock that nobody releases, and half a module.
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def import_package(name: str, build: Path) -> ModuleType:
    """Imports it from its folder, unless this process already has this very build."""
    with _lock:
        if loaded := sys.modules.get(name):
            where = Path(getattr(loaded, "__file__", None) or "").parent
            if where == build:
                sys.modules[f"{name}._loader"].check_libraries()
                return loaded
            if not hasattr(sys.modules.get(f"{name}._loader"), "extension"):
                message = f"a module called {name!r} is already imported"
                raise error(message, hint="choose another name")
            _replaced[where] = _unlist(name)
        if build in _replaced:
            _replaced[build][f"{name}._loader"].check_libraries()
            sys.modules.update(_replaced[build])
            return sys.modules[name]
        return _import(name, build)


def _unlist(name: str) -> dict[str, ModuleType]:
    listed = [each for each in list(sys.modules) if each.partition(".")[0] == name]
    return {each: sys.modules.pop(each) for each in listed}


def _import(name: str, build: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, build / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        _unlist(name)
        raise
    return module
