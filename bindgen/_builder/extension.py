"""Makes what depends on the interpreter: the C that uses Python's API, and the extension."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import partial

from .. import _toolchain as toolchain
from .._emit.files import support_version
from .._preset.settings import Settings
from . import bytecode, cache
from .install import Extension
from .linking import Linker
from .stamps import stamps
from .workspace import Task, Workspace, label, stop

# See `_native/linking/exports.h`.
_REBIND_FIRST = ("-fno-plt", "-fno-lto", "-DBINDGEN_NO_PLT")
_FOR_TABLES = ("-O1", "-foptimize-sibling-calls", "-fno-lto", "-pipe")
_CFFI_INPUTS = ("_native/cdef.h", "_native/prelude.c")
_CFFI_PRINTED = ("_native/cdef.h", "_native/invokers.h")
_ENTRIES = "_native/entries.c"


class ExtensionBuilder:
    def __init__(self, workspace: Workspace, settings: Settings, python: str, tools: str) -> None:
        """`tools` changes whenever the compilers do."""
        self._workspace, self._settings, self._python = workspace, settings, python
        target = toolchain.interpreter(python)
        self.name = f"_ffi{target.extension_suffix}"
        self._flags = ["-I_native", f"-I{target.include_dir}", "-std=gnu17"]
        # Python's headers have assertions, which would name their folder.
        self._flags.append(f"-ffile-prefix-map={target.include_dir}/=")
        self._flags += toolchain.LENIENCY["c"]
        self._flags += ["-DPy_LIMITED_API=0x030B0000"] * (".abi3." in self.name)
        version = (target.include_dir / "patchlevel.h").read_bytes()
        self._target = label(self._command(), tools, version, support_version())
        cffi = importlib.util.find_spec("cffi")
        self._tools = label(self._target, target.cache_tag, stamps([str(cffi and cffi.origin)]))
        # Changes with all that the extension is made from, besides the package's own files.
        self.identity = label(self._tools, settings.shipping_flags)
        self._support: Task[str] | None = None
        self._glue: list[Task[str]] = []
        self._bytecode: list[Task[None]] = []
        self._has_bytecode: set[str] = set()
        self.objects: list[str] = []

    def _command(self, *flags: str) -> list[str]:
        return toolchain.compile_command("c", [*self._flags, *flags])

    def start_support(self) -> Task[str]:
        """It is the same for every package, so the cache keeps it."""
        self._support = self._support or self._workspace.start(self._compile_support)
        return self._support

    def _compile_support(self) -> str:
        shared = cache.folder_for("support", self._target).with_suffix(".o")
        own = self._workspace.folder / shared.name
        if shared.exists() and not own.exists():
            shutil.copy(shared, own)
        command = [*self._command(*_REBIND_FIRST), "-c", "_native/bindgen_module.c", "-o"]
        self._workspace.make(own.name, command)
        cache.share(own, shared)
        return own.name

    def start_glue(self, files: Mapping[str, str]) -> None:
        for name in (*_CFFI_PRINTED, _ENTRIES):
            self._workspace.write(name, files[name])
        cffi = [files[name] for name in _CFFI_PRINTED]
        command = [*self._command(*_FOR_TABLES), "-c", _ENTRIES, "-o"]
        entries = f"entries-{label(self._tools, files[_ENTRIES])}.o"
        self._glue = [
            self._workspace.start(partial(self._workspace.make, entries, command)),
            self._workspace.start(partial(self._compile_cffi, label(self._tools, *cffi))),
        ]

    def start_bytecode(self, files: Mapping[str, str]) -> None:
        """Passes over the files that an earlier call has been given."""
        fresh = {name: files[name] for name in files.keys() - self._has_bytecode}
        self._has_bytecode.update(fresh)
        work = partial(bytecode.update, self._workspace, fresh, self._python)
        self._bytecode.append(self._workspace.start(work))

    def stop_glue(self) -> None:
        stop([*self._glue, *self._bytecode])
        self._glue, self._bytecode, self._has_bytecode = [], [], set()

    def _compile_cffi(self, identity: str) -> str:
        output = f"ffi-{identity}.o"
        if not (self._workspace.folder / output).exists():
            generate = [sys.executable, "-m", "cffi.gen_src", "read-sources"]
            self._workspace.run([*generate, f"{self._settings.name}._ffi", *_CFFI_INPUTS, "ffi.c"])
        # It is all calls into Python, which optimising would not speed up.
        return self._workspace.make(output, [*self._command("-O0"), "-c", "ffi.c", "-o"])

    def link(
        self, files: Mapping[str, str], linker: Linker, shim: Sequence[str], flags: Sequence[str]
    ) -> None:
        if not self._glue:
            self.start_glue(files)
            self.start_bytecode(files)
        sources = linker.start_sources(self._settings.own_sources)
        self.objects = [task.result() for task in (*self._glue, self.start_support())]
        objects = [*self.objects, *shim, *(task.result() for task in sources)]
        linker.link(self.name, objects, flags, self._settings.shipping_flags)
        for task in self._bytecode:
            task.result()

    def read(self, files: Mapping[str, str]) -> Extension:
        data = (self._workspace.folder / self.name).read_bytes()
        return Extension(self.name, data, bytecode.read(self._workspace, files, self._python))
