"""Combines a preset, the presets it inherits and the command's flags."""

from __future__ import annotations

import keyword
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import toolchain
from ..diagnostics import Location, error, suggest
from ..toolchain import Language
from .reader import Lines, read_preset
from .rules import Rule
from .schema import ModuleTable, PresetFile

_PLATFORMS = ("linux", "linux-x86_64", "linux-arm64", "macos", "macosx", "darwin", "windows")
_PATH_KEYS = ("include_dirs", "library_dirs", "sources", "inherit")


@dataclass(frozen=True)
class Flags:
    """What the command line may add to a preset, or override in it."""

    name: str | None = None
    include_dirs: Sequence[str | os.PathLike[str]] = ()
    defines: Sequence[str] = ()
    library_dirs: Sequence[str | os.PathLike[str]] = ()
    libraries: Sequence[str] = ()
    language: Language | None = None
    std: str | None = None

    def __post_init__(self) -> None:
        for key in ("include_dirs", "defines", "library_dirs", "libraries"):
            if not isinstance(value := getattr(self, key), list | tuple):
                raise error(f"{key} must be a list, not {value!r}")
        if self.language not in (None, "c", "c++"):
            raise error(f"the language must be 'c' or 'c++', not {self.language!r}")


@dataclass(frozen=True)
class Header:
    """`name` is a path from `folder`, or else a name on the include path."""

    name: str
    folder: Path
    named_at: Location | None


@dataclass(frozen=True)
class Settings:
    name: str
    # Paths in it are absolute, and its lists start with what the parents have.
    module: ModuleTable
    headers: tuple[Header, ...]
    # None undefines.
    defines: dict[str, str | None]
    rules: tuple[Rule, ...] = ()
    parents: tuple[Settings, ...] = ()
    own_sources: tuple[str, ...] = ()
    scope_roots: tuple[Path, ...] = ()
    lines: Lines | None = field(default=None, compare=False)

    def where(self, key: str) -> Location | None:
        return self.lines.of("module", key) if self.lines else None

    def compile_flags(self) -> list[str]:
        packaged = toolchain.pkg_config(
            self.module.pkg_config, "--cflags", self.where("pkg_config")
        )
        includes = [f"-I{folder}" for folder in self.module.include_dirs]
        return [*includes, *packaged, *self.module.compile_args]

    def link_flags(self) -> list[str]:
        flags = []
        for folder in self.module.library_dirs:
            flags += [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]
        flags += [f"-l{library}" for library in self.module.libraries]
        packaged = toolchain.pkg_config(self.module.pkg_config, "--libs", self.where("pkg_config"))
        return [*flags, *packaged, *self.module.link_args]


def load(sources: Sequence[str | os.PathLike[str]], flags: Flags) -> Settings:
    names = [os.fspath(source) for source in sources]
    if not names:
        raise error("name one preset, or at least one header")
    if not any(name.lower().endswith(".toml") for name in names):
        return _resolve(PresetFile(module=ModuleTable(headers=names)), None, Path.cwd(), flags, ())
    if len(names) > 1:
        raise error("name one preset, or headers, but not both", hint="list headers in the preset")
    return _load_file(Path(names[0]), flags, (), None)


def _load_file(
    path: Path, flags: Flags, children: tuple[Path, ...], named_at: Location | None
) -> Settings:
    if path.resolve() in children:
        raise error(f"{path} inherits itself", named_at)
    preset, lines = read_preset(path, named_at)
    return _resolve(preset, lines, path.absolute().parent, flags, (*children, path.resolve()))


def _merge(*tables: ModuleTable) -> ModuleTable:
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table:
            if isinstance(value, list):
                earlier = merged.get(key, [])
                # Two parents may share a grandparent. Arguments may repeat, so those stay.
                fresh = value if key.endswith("_args") else [v for v in value if v not in earlier]
                merged[key] = [*earlier, *fresh]
            elif value is not None:
                merged[key] = value
    return ModuleTable(**merged)


def _for_this_platform(preset: PresetFile, lines: Lines | None) -> ModuleTable:
    for name in preset.platform:
        if name not in _PLATFORMS and lines:
            where = lines.of("platform", name)
            raise error(f"unknown platform {name!r}", where, suggest(name, _PLATFORMS))
    machine = platform.machine().replace("aarch64", "arm64")
    here = [
        preset.platform[name] for name in ("linux", f"linux-{machine}") if name in preset.platform
    ]
    return _merge(preset.module, *here)


def _absolute(folder: Path, paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    return [os.path.normpath(folder / os.path.expanduser(path)) for path in paths]


def _defines(preset: PresetFile, lines: Lines | None, flags: Flags) -> dict[str, str | None]:
    defines: dict[str, str | None] = {
        name: None if value is False else "1" if value is True else str(value)
        for name, value in preset.define.items()
    }
    for define in flags.defines:
        name, equals, value = define.partition("=")
        defines[name] = value if equals else "1"
    for name, text in defines.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name) or re.search(
            r"[\r\n]|\\$", text or ""
        ):
            where = lines.of("define", name) if lines else None
            raise error(f"cannot define {name!r}: a macro is an identifier and one line", where)
    return defines


def _package_name(module: ModuleTable, where: Location | None) -> str:
    name = module.name
    if name is None:
        stem = re.sub(r"\W", "_", Path(module.headers[0]).stem, flags=re.ASCII)
        name = f"_{stem}" if stem[:1].isdigit() else stem + "_" * keyword.iskeyword(stem)
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise error(f"{name!r} cannot be a package's name", where, "use an ASCII identifier")
    return name


def _resolve(
    preset: PresetFile, lines: Lines | None, folder: Path, flags: Flags, children: tuple[Path, ...]
) -> Settings:
    def where(key: str) -> Location | None:
        return lines.of("module", key) if lines else None

    own = _for_this_platform(preset, lines)
    own = own.model_copy(update={key: _absolute(folder, getattr(own, key)) for key in _PATH_KEYS})
    if not own.headers and not own.inherit:
        raise error("[module] names no headers", where("headers"))
    parents = tuple(
        _load_file(Path(parent), replace(flags, name=None), children, where("inherit"))
        for parent in own.inherit
    )
    from_flags = ModuleTable(
        name=flags.name,
        include_dirs=_absolute(Path.cwd(), flags.include_dirs),
        library_dirs=_absolute(Path.cwd(), flags.library_dirs),
        libraries=list(flags.libraries),
        language=flags.language,
        std=flags.std,
    )
    if not own.headers and not (own.name or flags.name):
        raise error("[module] needs a name", where("name"))
    name = _package_name(_merge(own, from_flags), where("name"))
    if name in (parent.name for parent in parents):
        raise error(f"the parent's package is also called {name!r}", where("name"))
    inherited = {
        (rule.location, repr(rule.table)): rule for parent in parents for rule in parent.rules
    }
    rules = [replace(rule, inherited=True) for rule in inherited.values()]
    if lines:
        rules += [Rule(table, lines.of("rule", place)) for place, table in enumerate(preset.rule)]
    headers = [header for parent in parents for header in parent.headers]
    defines = {name: text for parent in parents for name, text in parent.defines.items()}
    return Settings(
        name=name,
        module=_merge(*(parent.module for parent in parents), own, from_flags),
        headers=(*headers, *(Header(header, folder, where("headers")) for header in own.headers)),
        defines=defines | _defines(preset, lines, flags),
        rules=tuple(rules),
        parents=parents,
        own_sources=tuple(own.sources),
        scope_roots=(folder, *(root for parent in parents for root in parent.scope_roots)),
        lines=lines,
    )
