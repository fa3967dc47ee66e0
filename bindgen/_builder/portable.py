"""Frees a built package from the folders of the machine that built it."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .. import _toolchain as toolchain
from .._diagnostics import error, note
from .._preset.settings import Settings

LIBRARIES = "_libs"
# A process can hold only one of each, so they must be the system's.
_RUN_TIME = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|python[\d.]*))\.so\b")


def for_shipping(settings: Settings, ancestors: Iterable[str]) -> Settings:
    """Libraries are sought in the package and in its parents."""
    places = [LIBRARIES, *(f"../{name}/{LIBRARIES}" for name in ancestors)]
    # Unlike a RUNPATH, an RPATH also serves the libraries' own libraries.
    flags = ("-Wl,--disable-new-dtags", *(f"-Wl,-rpath,$ORIGIN/{each}" for each in places))
    return replace(settings, shipping_flags=flags)


def _run(*command: str | Path) -> str:
    result = toolchain.run(command)
    if result.returncode:
        raise error(f"{command[0]} failed: {result.stdout.strip()}")
    return result.stdout


class _Binary:
    """A shared library, without its debugging information."""

    def __init__(self, data: bytes) -> None:
        with tempfile.TemporaryDirectory(prefix="bindgen-") as folder:
            (path := Path(folder, "library.so")).write_bytes(data)
            _run("strip", "--strip-debug", path)
            listing, self.data = _run("objdump", "-p", path), path.read_bytes()
        self.needed: list[str] = re.findall(r"^  NEEDED +(.*)", listing, re.MULTILINE)
        self.run_path = "".join(re.findall(r"^  R(?:UN)?PATH +(.*)", listing, re.MULTILINE)[:1])

    def folders(self, origin: Path) -> list[str]:
        listed = filter(None, self.run_path.split(":"))
        return [re.sub(r"^\$\{?ORIGIN\}?", lambda _: str(origin), each) for each in listed]

    def set_run_path(self, text: str) -> None:
        """In place. The last part stays as unused bytes, since a symbol's name may share it."""
        old, new = os.fsencode(self.run_path), os.fsencode(text)
        if len(new) > len(old):
            new = b""
        last = old.rpartition(b"/")[2]
        last = last if len(new) + len(last) < len(old) else b""
        padded = new.ljust(len(old) - len(last), b"\0") + last
        self.data = self.data.replace(b"\0%b\0" % old, b"\0%b\0" % padded)


def relocated(
    name: str, data: bytes, folders: Sequence[str], inherited: Collection[str]
) -> dict[str, bytes]:
    """The extension, and the libraries that it needs from `folders` and no parent has."""
    extension = _Binary(data)
    own = [each for each in extension.run_path.split(":") if each.startswith("$ORIGIN")]
    extension.set_run_path(":".join(own))
    files = {name: extension.data}
    waiting = [(needed, list(folders)) for needed in extension.needed]
    for needed, searched in waiting:
        if "/" in needed:
            hint = "link it with -L and -l, or give it a soname"
            raise error(f"the package would look for {needed} by that path", hint=hint)
        place = f"{LIBRARIES}/{needed}"
        if place in files or place in inherited or _RUN_TIME.match(needed):
            continue
        path = next((p for each in searched if (p := Path(each, needed)).is_file()), None)
        if path and toolchain.private_folders([path.parent]):
            library = _Binary(path.read_bytes())
            further = [*library.folders(path.parent), *folders]
            waiting += [(each, further) for each in library.needed]
            library.set_run_path("$ORIGIN")
            files[place] = library.data
            note(f"{path} is shipped inside the package")
    return files


def note_paths_left(package: str, files: Mapping[str, bytes], folders: Iterable[str]) -> None:
    """A library that was compiled elsewhere may have its sources' paths in its messages."""
    private = toolchain.private_folders(folders)
    for name, data in files.items():
        if found := next((each for each in private if os.fsencode(f"{each}/") in data), None):
            note(f"{package}/{name} names {found}: compile its code with -ffile-prefix-map")
