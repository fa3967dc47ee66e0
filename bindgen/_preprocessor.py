"""Runs the system's compiler on a piece of text, to learn how it reads the headers."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import _toolchain as toolchain
from ._diagnostics import error
from ._toolchain import Language

MAIN_FILE = "bindgen_preset.h"
LINE_MARKER = re.compile(rb'^# (\d+) ("(?:[^"\\\n]|\\.)*")((?: \d)*)\r?\n', re.MULTILINE)
# From this many bytes of preprocessed text on, the compiler takes seconds to read the headers.
LARGE_TEXT = 5_000_000
# A few headers that include each other can take any time, and print any amount.
_LIMITED = ("sh", "-c", 'ulimit -t 120; ulimit -f 1048576; ulimit -c 0; exec "$@"', "sh")
_NO_CLOCK = ("-w", '-D__DATE__=""', '-D__TIME__=""')


@contextmanager
def _compiling(
    language: Language, flags: Sequence[str], text: str, *action: str
) -> Iterator[tuple[subprocess.CompletedProcess[str], Path]]:
    """Gives the outcome, and the file that the compiler was told to write."""
    with tempfile.TemporaryDirectory(prefix="bindgen-") as folder:
        Path(folder, MAIN_FILE).write_bytes(os.fsencode(text))
        command = [*_LIMITED, *toolchain.compile_command(language, flags), "-Wfatal-errors"]
        command += [*action, "-x", language, MAIN_FILE, "-o", "out"]
        yield toolchain.run(command, Path(folder)), Path(folder, "out")


def live_text(language: Language, flags: Sequence[str], text: str) -> bytes:
    """The lines that the compiler does not skip, with line markers. Empty if it fails."""
    action = ["-E", "-dD", "-dI", "-Wno-error"]
    if toolchain.compiler(language).is_clang:
        action += _NO_CLOCK
    else:
        action.append("-fno-working-directory")
        # It is quicker not to expand the macros, but GCC then refuses `#if __COUNTER__`.
        with _compiling(language, flags, text, *action, "-fdirectives-only") as (result, out):
            if "directives-only" not in result.stdout:
                return b"" if result.returncode else out.read_bytes()
        action += _NO_CLOCK
    with _compiling(language, flags, text, *action) as (result, out):
        return b"" if result.returncode else out.read_bytes()


def expanded_text(language: Language, flags: Sequence[str], text: str) -> bytes:
    """The tokens that the compiler parses. Empty if it fails."""
    with _compiling(language, flags, text, "-E", "-P", *_NO_CLOCK) as (result, out):
        return b"" if result.returncode else out.read_bytes()


def unquoted(name: bytes) -> str:
    """The file that a line marker names."""
    return os.fsdecode(ast.literal_eval(f'"{name[1:-1].decode("latin-1")}"').encode("latin-1"))


def files_read(live: bytes) -> list[str]:
    names = {unquoted(name) for _, name, _ in set(LINE_MARKER.findall(live))}
    return sorted(filter(os.path.isabs, names))


def digest(live: bytes) -> str:
    return hashlib.sha256(live).hexdigest()


def accepts(language: Language, flags: Sequence[str], text: str) -> bool:
    action = ["-fsyntax-only", *toolchain.LENIENCY[language]]
    with _compiling(language, flags, text, *action) as (result, _):
        return result.returncode == 0


def object_code(language: Language, flags: Sequence[str], text: str) -> bytes:
    """Empty if the text does not compile."""
    with _compiling(language, flags, text, "-c", "-fno-lto", "-w") as (result, out):
        return b"" if result.returncode else out.read_bytes()


def startup(language: Language, flags: Sequence[str]) -> tuple[bytes, str]:
    """What the compiler has read before the first line, and what it says of its search paths."""
    with _compiling(language, flags, "", "-E", "-dD", "-v", "-w") as (result, out):
        if result.returncode:
            said = [line for line in result.stdout.splitlines() if "error: " in line]
            raise error("the compiler refuses its flags", hint="".join(said[:1]))
        return out.read_bytes(), result.stdout
