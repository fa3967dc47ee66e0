"""A folder in which ninja compiles one package, and rebuilds only what changed."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import ninja

from .. import toolchain
from ..diagnostics import error
from ..emit import shim_name
from ..preset.headers import Source
from ..preset.settings import Settings
from ..toolchain import Language

SHIM_OBJECT = "shim.o"
LINK_CHECK = "link_check.so"


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    output: str


def _escape(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def _step(
    output: str, inputs: Sequence[str], command: Sequence[str], *, depends: bool = False
) -> str:
    if any("\n" in word or "|" in word for word in inputs) or any("\n" in word for word in command):
        raise error("a path or a flag holds a line break or a |, which ninja cannot pass on")
    lines = [
        f"build {output}: {'compile' if depends else 'run'} {' '.join(map(_escape, inputs))}",
        f"  line = {shlex.join(command).replace('$', '$$')}",
    ]
    return "\n".join(lines) + "\n"


_RULES = """rule run
  command = $line
  description = $out
rule compile
  command = $line -MD -MF $out.d
  description = $out
  depfile = $out.d
  deps = gcc
"""


def write_if_changed(path: Path, text: str) -> None:
    data = text.encode("utf-8", "surrogateescape")
    if not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


class Workspace:
    def __init__(
        self, folder: Path, settings: Settings, source: Source, python: str | None
    ) -> None:
        """With no `python`, it only checks that the shim compiles and links."""
        self.folder = folder
        self.settings = settings
        self.source = source
        self.interpreter = toolchain.interpreter(python) if python else None
        self.extension = f"_ffi{self.interpreter.extension_suffix}" if self.interpreter else None
        self._has_failed = False
        self.checks_symbols = settings.module.check_symbols is not False
        self.shim = shim_name(source.language)
        for path in settings.module.sources:
            if not os.path.isfile(path):
                raise error(f"the source file {path} was not found", settings.where("sources"))

    def _compile(self, path: str, output: str, language: Language, flags: Sequence[str]) -> str:
        compiler = toolchain.compiler(language)
        command = [
            *compiler.command,
            "-O2" if self.interpreter else "-O0",
            "-fPIC",
            "-pthread",
        ]
        if language == "c++" and not compiler.is_clang:
            # Or two packages that each have an inline function of one name would share its statics.
            command.append("-fno-gnu-unique")
        command += [*flags, *compiler.flags, "-c", path, "-o", output]
        return _step(output, [path], command, depends=True)

    def _link(self, output: str, objects: Sequence[str], *extra: str) -> str:
        sources_in_cpp = any(not path.endswith(".c") for path in self.settings.module.sources)
        compiler = toolchain.compiler("c++" if sources_in_cpp else self.source.language)
        command = [
            *compiler.command,
            "-shared",
            "-pthread",
            *compiler.flags,
            *objects,
            "-o",
            output,
            *extra,
        ]
        command += [*self.settings.link_flags(), *toolchain.environment_flags("LDFLAGS"), "-lm"]
        archives = [
            str(path)
            for folder in self.settings.module.library_dirs
            for library in self.settings.module.libraries
            for path in (Path(folder, f"lib{library}.a"), Path(folder, f"lib{library}.so"))
            if path.is_file()
        ]
        return _step(output, [*objects, *archives], command)

    def _steps(self) -> list[str]:
        source = self.source
        sections = ["-ffunction-sections", "-fdata-sections", "-fdiagnostics-color=never"]
        # C only warns of what C++ refuses, and -w would silence the few warnings made errors.
        sections.append("-Werror=implicit-function-declaration" if source.language == "c" else "-w")
        steps = [self._compile(self.shim, SHIM_OBJECT, source.language, [*sections, *source.flags])]
        objects = {
            path: f"source{place}.o" for place, path in enumerate(self.settings.module.sources)
        }
        for path, output in objects.items():
            language: Language = "c" if path.endswith(".c") else "c++"
            flags = [
                flag
                for flag in source.flags
                if language == source.language or not flag.startswith("-std=")
            ]
            for name, value in self.settings.defines.items():
                flags.append(f"-U{name}" if value is None else f"-D{name}={value}")
            steps.append(self._compile(path, output, language, flags))
        # Linked alone, since the extension may leave Python's own symbols undefined.
        strict = ["-Wl,-z,defs", "-Wl,--no-demangle"]
        steps.append(self._link(LINK_CHECK, [SHIM_OBJECT, *objects.values()], *strict))
        if self.interpreter and self.extension:
            inputs = ["_native/cdef.h", "_native/prelude.c"]
            generate = [
                sys.executable,
                "-m",
                "cffi.gen_src",
                "read-sources",
                f"{self.settings.name}._ffi",
            ]
            steps.append(_step("ffi.c", inputs, [*generate, *inputs, "ffi.c"]))
            # cffi's glue is all calls into Python, which optimising would not speed up.
            flags = ["-O0", "-I_native", f"-I{self.interpreter.include_dir}"]
            flags += ["-DPy_LIMITED_API=0x030B0000"] * (".abi3." in self.extension)
            steps.append(self._compile("ffi.c", "ffi.o", "c", flags))
            steps.append(
                self._compile(
                    "_native/entries.c",
                    "entries.o",
                    "c",
                    ["-O1", "-foptimize-sibling-calls", *flags[1:]],
                )
            )
            steps.append(
                self._compile("_native/bindgen_module.c", "module.o", "c", ["-fno-plt", *flags[1:]])
            )
            own = [objects[path] for path in self.settings.own_sources]
            steps.append(
                self._link(self.extension, [SHIM_OBJECT, "ffi.o", "entries.o", "module.o", *own])
            )
        return steps

    def accepts(self, shim_text: str) -> bool:
        trial = self.shim.replace("shim", "trial")
        write_if_changed(self.folder / trial, shim_text)
        compiler = toolchain.compiler(self.source.language)
        command = [*compiler.command, *self.source.flags, *compiler.flags, "-fsyntax-only", trial]
        return toolchain.run(command, self.folder).returncode == 0

    def make(self, files: Mapping[str, str]) -> Outcome:
        for name, text in files.items():
            if name.startswith("_native/"):
                write_if_changed(self.folder / name, text)
        write_if_changed(self.folder / "build.ninja", _RULES + "".join(self._steps()))
        check = [LINK_CHECK if self.checks_symbols else SHIM_OBJECT]
        extension = [self.extension] if self.extension else []
        # A shim that has failed once may well fail again, and the extension's work would be lost.
        outcome = self._ninja(check if self._has_failed else check + extension)
        if outcome.succeeded and self._has_failed and extension:
            outcome = self._ninja(extension)
        self._has_failed |= not outcome.succeeded
        return outcome

    def _ninja(self, targets: Sequence[str]) -> Outcome:
        jobs = str(len(os.sched_getaffinity(0)))
        result = toolchain.run([Path(ninja.BIN_DIR, "ninja"), "-j", jobs, *targets], self.folder)
        return Outcome(result.returncode == 0, result.stdout)
