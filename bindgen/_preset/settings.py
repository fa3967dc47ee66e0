"""The settings merged from a preset, the presets it inherits and the command's flags."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _toolchain as toolchain
from .._diagnostics import Location, error
from .rules import Rule
from .schema import PLATFORMS, ModuleTable

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Lines:
    """Where each table and key starts; tomllib does not say."""

    file: str
    starts: dict[KeyPath, int]

    def of(self, *path: str | int) -> Location:
        while path and path not in self.starts:
            path = path[:-1]
        return Location(self.file, self.starts.get(path, 0))

    def of_setting(self, key: str) -> Location:
        """The line of `key` in `[module]`, or else in a platform's table."""
        paths = [("module", key), *(("platform", name, key) for name in PLATFORMS)]
        return self.of(*next((path for path in paths if path in self.starts), paths[0]))


@dataclass(frozen=True)
class Header:
    """`name` is a path from `folder`, or else a name on the include path."""

    name: str
    folder: Path
    named_at: Location | None


@dataclass(frozen=True)
class Settings:
    name: str
    # The paths in `module` are absolute, and its lists start with the parents' items.
    module: ModuleTable
    headers: tuple[Header, ...]
    # A value of None undefines the macro.
    defines: dict[str, str | None]
    rules: tuple[Rule, ...] = ()
    parents: tuple[Settings, ...] = ()
    own_sources: tuple[str, ...] = ()
    # This preset's own part of `module`, its `[project]` table and its folder.
    own: ModuleTable = field(default_factory=ModuleTable)
    project: dict[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    scope_roots: tuple[Path, ...] = ()
    # They go to the last link alone, so that a wheel reuses all that `build` compiled.
    shipping_flags: tuple[str, ...] = ()
    lines: Lines | None = field(default=None, compare=False)

    def where(self, key: str) -> Location | None:
        return self.lines.of_setting(key) if self.lines else None

    def how_to_install(self) -> str:
        """A hint for when the library is missing, or nothing if the preset does not say."""
        if not self.module.debian:
            return ""
        packages = [*self.module.debian, *["pkg-config"] * bool(self.module.pkg_config)]
        return f"on Debian or Ubuntu, run `apt install {shlex.join(packages)}`"

    def compile_flags(self) -> list[str]:
        packaged = toolchain.pkg_config(
            self.module.pkg_config, "--cflags", self.where("pkg_config")
        )
        includes = [f"-I{folder}" for folder in self.module.include_dirs]
        return [*includes, *packaged, *self.module.compile_args]

    def link_flags(self) -> list[str]:
        flags = []
        for folder in self.module.library_dirs:
            if ":" in folder and any(Path(folder).glob("*.so")):
                message = f"{folder} has a colon, so the dynamic loader cannot search it"
                raise error(message, self.where("library_dirs"))
            flags += [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]
        flags += [f"-l{library}" for library in self.module.libraries if library]
        packaged = toolchain.pkg_config(self.module.pkg_config, "--libs", self.where("pkg_config"))
        return [*flags, *packaged, *self.module.link_args]
