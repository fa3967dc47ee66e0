"""Modules that are found at import, but run only when something needs them.

Entries make ordinary calls with no Python code, so most programs never need the wrappers or their
codecs. The files are mapped at once because the package may be rebuilt or deleted before that.
"""

from __future__ import annotations

import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import SourceFileLoader
from io import FileIO

from ..hints import Any
from .extension import capi

_ROOT = __name__.rsplit(".", 2)[0]


class MappedLoader(SourceFileLoader):
    """Loads a file as it was when it was mapped. Cached bytecode is used if it still matches."""

    def __init__(self, name: str, path: str, mapped: tuple[int, memoryview]) -> None:
        super().__init__(name, path)
        self._changed, self._text = mapped

    def path_stats(self, path: str) -> Any:
        return {"mtime": self._changed, "size": len(self._text)}

    def get_data(self, path: str) -> bytes:
        if path == self.path:
            return bytes(self._text)
        # The inherited method imports a module, which a finaliser cannot.
        with FileIO(path) as file:
            return file.readall()

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        # Writing bytecode would bring back the folders of a package that was deleted.
        if not sys.is_finalizing() and os.path.exists(self.path):
            super().set_data(path, data, _mode=_mode)


class _Finder:
    """Finds the modules of the run-time support among those that `map_runtime` has mapped."""

    def __init__(self) -> None:
        self.files: dict[str, Any] = {}

    def find_spec(self, name: str, _path: object, _target: object = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        loader = MappedLoader(name, *self.files[name])
        spec = ModuleSpec(name, loader, origin=loader.path, is_package=loader.is_package(name))
        spec.has_location = True
        return spec


_finder = _Finder()


def map_runtime() -> None:
    """Maps the modules of the run-time support that are not imported yet."""
    if _finder in sys.meta_path:
        return
    folders, map_file = [(_ROOT, sys.modules[_ROOT].__path__[0])], capi().map_file
    for package, folder in folders:
        for file in os.listdir(folder):
            stem, _, suffix = file.partition(".")
            name, path = package if stem == "__init__" else f"{package}.{stem}", f"{folder}/{file}"
            if suffix == "py" and name not in sys.modules:
                _finder.files[name] = path, map_file(path)
            elif not suffix and stem != "__pycache__":
                folders.append((name, path))
    sys.meta_path.insert(0, _finder)


def load(name: str) -> Any:
    """A module of the run-time support, such as "wrapping"."""
    if name not in _loaded:
        __import__(f"{_ROOT}.{name}")
        _loaded[name] = sys.modules[f"{_ROOT}.{name}"]
    return _loaded[name]


def load_for_finalisers() -> None:
    """A finaliser may need the wrappers and their helpers, and could import none of them."""
    load("wrapping")
    for name in [each for each in sys.modules.copy() if each.startswith(f"{_ROOT}.")]:
        load(name.removeprefix(f"{_ROOT}."))


# These outlast `sys.modules`, for the sake of finalisers.
_loaded: dict[str, Any] = {}
