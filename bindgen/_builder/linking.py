"""Compiles the preset's `sources`, and links objects with the library."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from functools import partial

from .. import _preprocessor as preprocessor
from .. import _toolchain as toolchain
from .._preset.headers import Source
from .._preset.settings import Settings
from .._toolchain import Language
from .stamps import stamps
from .units import Unit
from .workspace import Task, Workspace, label

# Or a call of the library's own `step` or `error` would reach the C library's, which loads first.
# A child goes without where it could define what its parent does, so that they share one copy.
OWN_FIRST = "-fvisibility=protected"
_CHECK = "link_check.so"


class Linker:
    def __init__(self, workspace: Workspace, settings: Settings, source: Source) -> None:
        self.workspace, self.source, self._settings = workspace, source, settings
        self.checks_symbols = settings.module.check_symbols is not False
        # For each of `sources`, its object and the command that makes it.
        self._sources = {path: self._step(path) for path in settings.module.sources}
        self.source_objects = [output for output, _ in self._sources.values()]
        self._tasks: dict[str, Task[str]] = {}
        # The files that were linked so far.
        self._linked: set[str] = set()

    def _step(self, path: str) -> tuple[str, list[str]]:
        language: Language = "c" if path.endswith(".c") else "c++"
        flags = [
            flag
            for flag in self.source.flags
            if language == self.source.language or not flag.startswith("-std=")
        ]
        flags = [OWN_FIRST] * (language == "c" or not self._settings.parents) + flags
        for name, value in self._settings.defines.items():
            flags.append(f"-U{name}" if value is None else f"-D{name}={value}")
        command = [*toolchain.compile_command(language, flags), "-c", path, "-o"]
        live = preprocessor.live_text(language, [*flags, "-include", path], "")
        read = stamps([path, *preprocessor.files_read(live)])
        return f"source-{label(command, preprocessor.digest(live), read)}.o", command

    def start_sources(self, paths: Sequence[str]) -> list[Task[str]]:
        for path in (each for each in paths if each not in self._tasks):
            make = partial(self.workspace.make, *self._sources[path])
            self._tasks[path] = self.workspace.start(make)
        return [self._tasks[path] for path in paths]

    def _compiler(self) -> toolchain.Compiler:
        sources_in_cpp = any(not path.endswith(".c") for path in self._settings.module.sources)
        return toolchain.compiler("c++" if sources_in_cpp else self.source.language)

    def _flags(self) -> list[str]:
        return [*self._settings.link_flags(), *toolchain.environment_flags("LDFLAGS"), "-lm"]

    def _start_of_command(self, output: str, objects: Sequence[str]) -> list[str]:
        compiler = self._compiler()
        return [*compiler.command, "-shared", "-pthread", *compiler.flags, *objects, "-o", output]

    def link(
        self, output: str, objects: Sequence[str], flags: Sequence[str], last: Sequence[str] = ()
    ) -> None:
        command = [*self._start_of_command(output, objects), *flags, *self._flags(), *last]
        listing = self.workspace.run([*command, "-Wl,--trace"])
        # Some linkers name an archive's members, in parentheses.
        linked = re.findall(r"^(/.*?)(?:\([^/()]*\))?$", listing, re.MULTILINE)
        self._linked.update(filter(os.path.isfile, linked))

    def check(self, objects: Sequence[str], flags: Sequence[str]) -> None:
        """Links the shim alone, since the extension may leave Python's own symbols undefined."""
        if self.checks_symbols:
            sources = [each.result() for each in self.start_sources(self._settings.module.sources)]
            self.link(_CHECK, [*objects, *sources], [*flags, "-Wl,-z,defs", "-Wl,--no-demangle"])
        elif objects[1:]:
            # The library may not exist yet, but what the units define twice must be found.
            self.workspace.run(self._start_of_command(_CHECK, objects))

    def trimming(self, units: Sequence[Unit], unexported: Collection[str]) -> list[str]:
        """The flags that leave idle functions out, and what only they need."""
        if not any(unit.idle for unit in units):
            return []
        wanted = {symbol for unit in units for symbol in unit.functions.keys() - unit.idle}
        if self.source.language == "c++":
            wanted.add("bindgen_cpp_functions")
        self.workspace.write("wanted", "".join(f"-u {each}\n" for each in sorted(wanted) if each))
        listed = "".join(f'"{each}";\n' for each in sorted(unexported))
        self.workspace.write("unexported", f"{{ local:\n{listed}}};\n")
        return ["-Wl,--gc-sections,@wanted", *["-Wl,--version-script=unexported"] * bool(listed)]

    def inputs(self) -> list[str]:
        """The files that were linked, and those that might be taken instead if they existed."""
        compiler = self._compiler()
        flags = [*compiler.command, *compiler.flags, *self._flags()]
        words = re.sub(r"(?:\0-Wl,|\0)-L[,\0]?", "\0-L", "\0".join(flags)).split("\0")
        folders = {word[2:] for word in words if word.startswith("-L")}
        listing = toolchain.run([*compiler.command, *compiler.flags, "-print-search-dirs"]).stdout
        folders.update(listing.rpartition("libraries: =")[2].strip().split(":"))
        folders.update(
            map(os.path.dirname, self._linked),
            toolchain.search_paths().get("LIBRARY_PATH", "/").split(":"),
        )
        names = set(map(os.path.basename, self._linked))
        stems = {name.rpartition(".")[0] for name in names if name.endswith((".so", ".a"))}
        names |= {stem + suffix for stem in stems for suffix in (".so", ".a")}
        return sorted({os.path.join(folder, name) for folder in folders for name in names})
