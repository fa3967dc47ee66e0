"""The user's cache: the folders that builds work in, and the packages that `load` imports."""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from .._diagnostics import BindgenError, Location, error
from .install import has_notice, listing

# The modules of builds that others took the place of. An extension cannot be loaded afresh.
_replaced: dict[Path, dict[str, ModuleType]] = {}


def folder_for(kind: str, *identity: object) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cffi-bindgen")
    return root.absolute() / kind / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        message = f"cannot make the build cache: {problem.strerror}"
        raise error(message, Location(str(folder)), "XDG_CACHE_HOME moves it") from None
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def workspace(*identity: object) -> Iterator[Path]:
    """The folder of the last such build, once no other is using it.

    A build that was cut short may have left half a file, or a compiler that is still writing one.
    So a folder has its lasting name only between builds, and one found under another is deleted.
    """
    home = folder_for("build", *identity)
    with _locked(home):
        resting, working = home / "resting", home / "working"
        if working.exists():
            with tempfile.TemporaryDirectory(dir=home, ignore_cleanup_errors=True) as abandoned:
                working.rename(Path(abandoned, working.name))
        resting.mkdir(exist_ok=True)
        resting.rename(working)
        try:
            yield working
        except BindgenError:
            working.rename(resting)
            raise
        working.rename(resting)


def share(made: Path, place: Path) -> None:
    """Puts a file into the cache in one step, since other builds may be reading there."""
    if not place.exists():
        place.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
            os.replace(shutil.copy(made, scratch), place)


def import_package(package: Path) -> ModuleType:
    """Imports it from its folder, unless this process already has this very build."""
    # The lock is held against other threads too.
    with _locked(package.parent):
        return _import(package.name, _lasting_copy(package))


def _lasting_copy(package: Path) -> Path:
    """The dynamic loader knows a library by its path, so each build needs a path of its own."""
    sources = listing(package)
    digest = hashlib.sha256(b"".join(sources[each].read_bytes() for each in sorted(sources)))
    build = package.parent / f"{package.name}-{digest.hexdigest()[:16]}"
    if not build.exists():
        shutil.copytree(package, build.with_suffix(".part"), dirs_exist_ok=True).rename(build)
    return build


def _unlist(name: str) -> dict[str, ModuleType]:
    listed = [each for each in list(sys.modules) if each.partition(".")[0] == name]
    return {each: sys.modules.pop(each) for each in listed}


def _import(name: str, build: Path) -> ModuleType:
    if loaded := sys.modules.get(name):
        where = Path(getattr(loaded, "__file__", None) or "").parent
        if where == build:
            return loaded
        if not has_notice(where / "_loader.py"):
            raise error(f"a module called {name!r} is already imported", hint="choose another name")
        _replaced[where] = _unlist(name)
    if build in _replaced:
        sys.modules.update(_replaced[build])
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, build / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        _unlist(name)
        raise
    return module
