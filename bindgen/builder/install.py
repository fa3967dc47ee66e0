"""Replaces a package in one step, and only one that bindgen wrote."""

from __future__ import annotations

import ctypes
import fcntl
import filecmp
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from .. import toolchain
from ..diagnostics import Location, error
from ..emit import NOTICE
from .workspace import write_if_changed

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# The modules of builds that others took the place of. An extension cannot be loaded afresh.
_replaced: dict[Path, dict[str, ModuleType]] = {}


def cache_folder(kind: str, *identity: object) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cffi-bindgen")
    return root / kind / hashlib.sha256(os.fsencode(repr(identity))).hexdigest()[:16]


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Makes a second build of the same package wait for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _listing(package: Path) -> dict[str, Path]:
    paths = (
        path
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts[len(package.parts) :]
    )
    return {path.relative_to(package).as_posix(): path for path in paths}


def check_replaceable(package: Path) -> None:
    loader = package / "_loader.py"
    ours = loader.is_file() and NOTICE.encode() in loader.read_bytes()
    if package.exists() and not ours and (not package.is_dir() or any(package.iterdir())):
        hint = "choose another folder with -o, or another name with -n"
        raise error("it exists, and bindgen did not write it", Location(str(package)), hint)


def outdated(package: Path, files: Mapping[str, str]) -> list[str]:
    """The sources that differ from `files`, are missing or are left over."""
    found = {name: path for name, path in _listing(package).items() if not name.endswith(".so")}
    same = {
        name
        for name, text in files.items()
        if name in found and found[name].read_bytes() == text.encode("utf-8", "surrogateescape")
    }
    return sorted((files.keys() | found.keys()) - same)


def install(
    package: Path, files: Mapping[str, str], extension: Path | None, python: str | None
) -> None:
    """Without a new extension, an earlier one is kept; importing it says if it is out of date."""
    check_replaceable(package)
    package = package.resolve()
    if not outdated(package, files) and (not extension or _has_only(package, extension)):
        return
    package.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{package.name}-", dir=package.parent) as scratch:
        staged = Path(scratch, package.name)
        for name, text in files.items():
            write_if_changed(staged / name, text)
        for binary in [extension] if extension else package.glob("_ffi*.so"):
            shutil.copy(binary, staged)
        if python:
            # As pip does: an import that cannot write bytecode would compile it every time.
            options = ["-q", "--invalidation-mode", "checked-hash", "-s", scratch]
            toolchain.run([python, "-I", "-m", "compileall", *options, staged])
        if not package.exists():
            staged.rename(package)
        elif not _exchange(staged, package):
            package.rename(Path(scratch, ".earlier"))
            staged.rename(package)


def _has_only(package: Path, extension: Path) -> bool:
    installed = package / extension.name
    alone = list(package.glob("_ffi*.so")) == [installed]
    return alone and filecmp.cmp(installed, extension, shallow=False)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders atomically, which network file systems cannot do."""
    names = os.fsencode(first), os.fsencode(second)
    return bool(
        ctypes.CDLL(None).renameat2(_AT_FDCWD, names[0], _AT_FDCWD, names[1], _RENAME_EXCHANGE) == 0
    )


def import_package(package: Path) -> ModuleType:
    """Imports it from its folder, unless this process already has this very build."""
    name, sources = package.name, _listing(package)
    digest = hashlib.sha256(b"".join(sources[each].read_bytes() for each in sorted(sources)))
    build = package.parent / f"{name}-{digest.hexdigest()[:16]}"
    if loaded := sys.modules.get(name):
        where = Path(getattr(loaded, "__file__", None) or "").parent
        if where == build:
            return loaded
        if not (where / "_loader.py").is_file():
            raise error(f"a module called {name!r} is already imported", hint="choose another name")
        earlier = [each for each in sys.modules if each.partition(".")[0] == name]
        _replaced[where] = {each: sys.modules.pop(each) for each in earlier}
    if build in _replaced:
        sys.modules.update(_replaced[build])
        return sys.modules[name]
    # The dynamic loader knows a library by its path, so each build needs a path of its own.
    with locked(package.parent):
        if not build.exists():
            shutil.copytree(package, build.with_suffix(".part"), dirs_exist_ok=True).rename(build)
    spec = importlib.util.spec_from_file_location(name, build / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
