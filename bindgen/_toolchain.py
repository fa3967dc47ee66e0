"""The system's compiler, its include paths, pkg-config, and the target interpreter."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from ._diagnostics import Location, error

Language = Literal["c", "c++"]
_VARIABLES = {"c": "CC", "c++": "CXX"}
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
# C only warns of what C++ refuses, and -w would silence the few warnings made errors.
LENIENCY = {"c": ("-Wno-error", "-Werror=implicit-function-declaration"), "c++": ("-w",)}
# The few flags that the user's variables must not override.
_FIRM = ("-std=", "-fno-lto", "-Wno-error")
_SYSTEM = re.compile(r"(/usr)?/lib(64|/\w+-linux-gnu)?|/usr/(include|lib/gcc)(/.*)?")
_FOLDER_FLAG = re.compile(r"(-I|-L|-isystem|-iquote|-idirafter|--sysroot=?)(.*)", re.DOTALL)


def start(
    command: Sequence[str | Path], cwd: Path | None = None, process_group: int | None = None
) -> subprocess.Popen[str]:
    """Starts a tool with untranslated messages, both streams in `stdout`."""
    return subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, **search_paths(), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="surrogateescape",
        process_group=process_group,
    )


def run(command: Sequence[str | Path], cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    with start(command, cwd) as process:
        try:
            output = process.communicate()[0]
        except BaseException:
            process.terminate()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output)


def search_paths() -> dict[str, str]:
    """The variables that tell a compiler where to look, made to hold in any folder."""
    listed = {name: os.environ[name].split(":") for name in _SEARCH_PATHS if os.environ.get(name)}
    return {name: ":".join(map(os.path.abspath, paths)) for name, paths in listed.items()}


def anchored(words: Sequence[str], folder: Path) -> list[str]:
    """A command's words, with their paths taken from `folder`: compilers run in another."""
    result = []
    for before, word in zip(["", *words], words, strict=False):
        earlier, found = _FOLDER_FLAG.fullmatch(before), _FOLDER_FLAG.fullmatch(word)
        if found and found[2]:
            word = f"{found[1]}{folder / found[2]}"
        elif (earlier and not earlier[2]) or (
            re.match(r"[^-].*[./]|\./", word) and os.path.isfile(folder / word)
        ):
            word = str(folder / word)
        result.append(word)
    return result


def private_folders(folders: Iterable[str | Path]) -> list[str]:
    """Those that another machine would not have, with each before the folders inside it."""
    names = {os.path.abspath(each) for each in folders} - {"/"}
    return sorted(each for each in names if not _SYSTEM.fullmatch(os.path.realpath(each)))


def with_response_files(words: Sequence[str], folder: Path) -> Iterator[str]:
    """Puts their words in place of each `@file`. CMake's module maps exist only after a build."""
    for word in words:
        if not word.startswith("@"):
            yield word
        elif not word.endswith(".modmap"):
            yield from shlex.split((folder / word[1:]).read_text("utf-8", "surrogateescape"))


def environment_flags(variable: str) -> tuple[str, ...]:
    try:
        return tuple(anchored(shlex.split(os.environ.get(variable, "")), Path.cwd()))
    except ValueError as problem:
        raise error(f"cannot read {variable}: {problem}") from None


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    flags: tuple[str, ...]
    include_dirs: tuple[Path, ...]
    # The compiler's own stddef.h and intrinsics, which libclang cannot always read.
    builtin_dir: Path
    is_clang: bool
    # The major one, or 0 for any other compiler.
    gcc_version: int


def compiler_command(language: Language) -> tuple[str, ...]:
    return environment_flags(_VARIABLES[language]) or ("cc" if language == "c" else "c++",)


def compiler(language: Language) -> Compiler:
    command, variable = compiler_command(language), _VARIABLES[language]
    if shutil.which(command[0]) is None:
        raise error(
            f"the {language.upper()} compiler {command[0]!r} was not found",
            hint=f"install one (g++ or clang++), or name it in {variable}",
        )
    flags = environment_flags("CFLAGS" if language == "c" else "CXXFLAGS")
    return _query(command, flags, language, str(search_paths()))


def compile_command(language: Language, flags: Sequence[str]) -> list[str]:
    """The start of each command that reads the headers."""
    found = compiler(language)
    command = [*found.command, "-O2", "-fPIC", "-pthread"]
    if language == "c++" and not found.is_clang:
        # Or two packages that each have an inline function of one name would share its statics.
        command.append("-fno-gnu-unique")
    return [*command, *flags, *found.flags, *(flag for flag in flags if flag.startswith(_FIRM))]


@cache
def _query(
    command: tuple[str, ...], flags: tuple[str, ...], language: str, _search_paths: str
) -> Compiler:
    result = run([*command, *flags, "-E", "-v", "-x", language, os.devnull])
    _, found, listing = result.stdout.partition("#include <...> search starts here:\n")
    if result.returncode or not found:
        errors = [line for line in result.stdout.splitlines() if "error" in line]
        raise error(f"the compiler {shlex.join(command)!r} does not work", hint="".join(errors[:1]))
    folders = listing.partition("End of search list.")[0].splitlines()
    builtin = run([*command, "-print-file-name=include"]).stdout.strip()
    return Compiler(
        command,
        flags,
        tuple(Path(folder.strip()).resolve() for folder in folders),
        Path(builtin).resolve(),
        "clang version" in result.stdout,
        int("".join(re.findall(r"^gcc version (\d+)", result.stdout, re.MULTILINE)[:1]) or 0),
    )


def pkg_config(packages: Sequence[str], query: str, location: Location | None) -> tuple[str, ...]:
    if not packages:
        return ()
    if shutil.which("pkg-config") is None:
        raise error("pkg-config is not installed", location)
    result = run(["pkg-config", query, "--", *packages])
    if result.returncode:
        raise error(f"pkg-config failed: {result.stdout.splitlines()[0]}", location)
    return tuple(anchored(shlex.split(result.stdout), Path.cwd()))


@dataclass(frozen=True)
class Interpreter:
    executable: str
    include_dir: Path
    cache_tag: str
    extension_suffix: str


_DESCRIBE = """import sys, sysconfig
print(sysconfig.get_paths()["include"])
print(sys.implementation.cache_tag)
cpython = sys.implementation.name == "cpython"
recent = sys.version_info >= ((3, 11) if cpython else (3, 9))
print(recent and not sysconfig.get_config_var("Py_GIL_DISABLED"))
print(".abi3.so" if cpython else sysconfig.get_config_var("EXT_SUFFIX"))"""


@cache
def interpreter(executable: str) -> Interpreter:
    result = run([executable, "-I", "-c", _DESCRIBE]) if shutil.which(executable) else None
    if result is None or result.returncode or not result.stdout.endswith(".so\n"):
        raise error(f"{executable!r} is not a Python interpreter that can be run")
    include_dir, cache_tag, supported, suffix = result.stdout.splitlines()[-4:]
    if supported != "True":
        hint = "use CPython 3.11 or later with the GIL, or PyPy 3.9 or later"
        raise error(f"packages cannot be built for {executable!r}", hint=hint)
    if not Path(include_dir, "Python.h").is_file():
        raise error(f"Python.h is not in {include_dir}", hint="install Python's development files")
    path = os.path.abspath(shutil.which(executable) or executable)
    return Interpreter(path, Path(include_dir), cache_tag, suffix)
