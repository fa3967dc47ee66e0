"""Gives a package's classes and modules their functions: C entries, or else Python wrappers."""

from __future__ import annotations

import gc
import sys
from _frozen_importlib_external import SourceFileLoader
from _thread import RLock

from ..hints import Any
from ..objects.storage import C_RUNTIME
from ..process import deferred
from ..process.extension import capi, lib, wants_entries
from ..process.shutdown import last_steps

_loading = RLock()
_PROCESS = lib.bindgen_share_process(0)


class Package:
    def __init__(self, extension: Any, bindings: Any, *parents: Package) -> None:
        """`bindings` is the module that has the classes, and is to get the functions."""
        self.extension, self.bindings, self.parents = extension, bindings, parents
        self.name = bindings.__name__.rpartition(".")[0]
        extension.lib.bindgen_share_process(_PROCESS)
        self.children: list[Package] = []
        self.has_entries = False
        # The extension's second module, if objects are stored in C.
        self.capi: Any = capi(extension) if C_RUNTIME else None
        # It stays empty until it is needed. Listing it keeps an import from running it again.
        self._wrappers: Any = type(sys)(f"{self.name}._wrappers")
        vars(self._wrappers)["_bg_package"] = self
        sys.modules[self._wrappers.__name__] = self._wrappers
        path = f"{bindings.__file__.rpartition('/')[0]}/_wrappers.py"
        self._source: Any = SourceFileLoader(self._wrappers.__name__, path)

    def install(self, needs_wrappers: bool = False) -> None:
        """`needs_wrappers` says that some methods cannot be entries."""
        if self.capi and self.capi.join_runtime(C_RUNTIME):
            self.has_entries = self.capi.install(self, vars(self.bindings), wants_entries())
            last_steps.append(self.capi.forget_types)
            for parent in (each for each in self.parents if each.capi):
                self.capi.join_family(parent.capi.package_address())
        else:
            self.capi = None
        for parent in self.parents:
            parent.children.append(self)
        # A wrapper may be given an object of any relative, so a family loads them together.
        if needs_wrappers or not self.has_entries or not all(p._source for p in self.parents):
            self.wrappers()
        else:
            name, path = self._source.name, self._source.path
            self._source = deferred.MappedLoader(name, path, self.capi.map_file(path))
            deferred.map_runtime()
        if self.capi:
            last_steps.append(deferred.load_for_finalisers)

    def wrappers(self) -> Any:
        """The module `_wrappers`, with the Python codecs and wrappers. It is run on first use."""
        if self._source is not None:
            support = deferred.load("wrapping")
            with _loading:
                for relative in self._family():
                    relative._run_wrappers(support)
        return self._wrappers

    def _family(self) -> list[Package]:
        """Each after its parents."""
        found = [self]
        for each in found:
            found += [other for other in (*each.parents, *each.children) if other not in found]
        return sorted(found, key=lambda each: len(each.parents))

    def _run_wrappers(self, support: Any) -> None:
        if self._source is None:
            return
        self._wrappers._rt = support
        # A finaliser that ran meanwhile would find the module half made.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            self._source.exec_module(self._wrappers)
        finally:
            if was_collecting:
                gc.enable()
        self._source = None


def alias_module(name: str, alias: str) -> Any:
    __import__(name)
    return sys.modules.setdefault(alias, sys.modules[name])
