"""Parses the headers, followed by probes: declarations that ask the compiler a question.

The reader asks as it goes. A new question has no answer until the next parse, so reading is
repeated until it asks nothing new.
"""

from __future__ import annotations

import gc
import os
import re
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from clang import cindex
from clang.cindex import Cursor, CursorKind, Diagnostic, TranslationUnit

from .. import _toolchain as toolchain
from .._diagnostics import BindgenError, Location, Problem, error
from .._preset.headers import Source
from .confinement import deadline
from .limits import MAX_PARSE_SECONDS

MAIN_FILE = "bindgen_preset.h"
# Stands for the name of the declaration that a probe makes.
PROBE = "\N{SECTION SIGN}"
_PROBE_PREFIX = "bindgen_probe_"
_PROBE_SUPPORT = (
    "template <class bindgen_type> using bindgen_same = bindgen_type; "
    "template <class bindgen_type> bindgen_type&& bindgen_value() noexcept;\n"
)
_MAX_PROBLEMS = 5
_MAX_MESSAGE = 300
# Flags that change what a header declares. GCC has many others that clang would refuse.
_PARSER_FLAG = re.compile(
    r"-(I|D|U|std=|isystem|iquote|idirafter|include|pthread$|m(?!tune)"
    r"|f(no-)?(rtti|exceptions|signed-char|unsigned-char|short-enums|char8_t|ms-extensions)$)"
)
_TAKES_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include")


def _arguments(source: Source) -> list[str]:
    compiler = toolchain.compiler(source.language)
    arguments = ["-x", source.language, "-nostdinc", "-w"]
    arguments += ["-fparse-all-comments", "-fretain-comments-from-system-headers"]
    # GCC, which compiles the shim, accepts three things that clang refuses by default.
    arguments += ["-Wno-c++11-narrowing", "-Wno-register", "-Wno-dynamic-exception-spec"]
    flags = ["", *compiler.flags, *source.flags]
    for before, flag in pairwise(flags):
        if _PARSER_FLAG.match(flag) or before in _TAKES_VALUE:
            arguments.append(flag)
    resources = Path(cindex.Config.resource_dir, "include")
    for folder in compiler.include_dirs:
        if not any(f"-I{folder}" == flag for flag in flags):
            arguments += ["-isystem", str(resources if folder == compiler.builtin_dir else folder)]
    return [*arguments, "-idirafter", str(compiler.builtin_dir)]


@cache
def _normalised(file: str) -> str:
    return MAIN_FILE if file.endswith(MAIN_FILE) else os.path.normpath(file)


def location_of(location: cindex.SourceLocation) -> Location:
    return Location(_normalised(location.file.name) if location.file else MAIN_FILE, location.line)


class Unit:
    def __init__(self, source: Source, preset: Location | None) -> None:
        """An error in the preset's own defines or helpers is reported at `preset`."""
        self.source = source
        self._arguments = [os.fsencode(argument) for argument in _arguments(source)]
        self._head = (
            source.defines
            + source.includes
            + (_PROBE_SUPPORT if source.language == "c++" else "\n")
        )
        self.first_probe_line = self._head.count("\n") + 1
        self._last_define_line = source.defines.count("\n")
        self._without_bom: list[tuple[str, bytes]] = []
        self._probes: dict[str, int] = {}
        self._answers: dict[int, Cursor] = {}
        self._failures: dict[str, str] = {}
        self._unanswered = False
        self._parse([])
        self._seconds_for_headers = time.process_time()
        if errors := list(self._errors()):
            raise BindgenError(*(_problem(each, preset) for each in errors[:_MAX_PROBLEMS]))
        # clang takes a comment that follows a byte-order mark for a trailing one.
        contents = ((name, Path(name).read_bytes()) for name in self.included_files())
        self._without_bom = [
            (name, data[len(BOM_UTF8) :]) for name, data in contents if data.startswith(BOM_UTF8)
        ]
        if self._without_bom:
            self._parse([])

    def included_files(self) -> tuple[str, ...]:
        return tuple({each.include.name: None for each in self.translation_unit.get_includes()})

    def ask(self, probe: str) -> Cursor | None:
        """The declaration that `probe` makes; None if the probe fails or is not yet parsed."""
        if probe in self._failures:
            return None
        answer = self._answers.get(self._probes.setdefault(probe, len(self._probes)))
        self._unanswered |= answer is None
        return answer

    def failure(self, probe: str) -> str | None:
        return self._failures.get(probe)

    def answer_questions(self) -> bool:
        """Parses again if any probe has no answer yet, and says whether it did."""
        if not self._unanswered:
            return False
        self._unanswered = False
        while True:
            probes = [probe for probe in self._probes if probe not in self._failures]
            self._parse(probes)
            known = len(self._failures)
            errors = list(self._errors())
            for diagnostic in errors:
                for line in self._probe_lines(diagnostic):
                    if 0 <= line < len(probes):
                        self._failures.setdefault(probes[line], _message(diagnostic))
            # After a fatal error, clang neither instantiates templates nor reports anything.
            fatal = any(each.severity == Diagnostic.Fatal for each in errors)
            if fatal and len(self._failures) > known:
                continue
            self._answers = dict(self._find_answers(self.translation_unit.cursor))
            missing = [p for p in probes if self._probes[p] not in self._answers]
            missing = [probe for probe in missing if probe not in self._failures]
            if not missing:
                return True
            # Recovery from an error can skip the probes after it, so those are parsed again.
            if len(self._failures) == known:
                self._failures[missing[0]] = "it declares nothing"

    def _parse(self, probes: list[str]) -> None:
        lines = [
            " ".join(probe.splitlines()).replace(PROBE, f"{_PROBE_PREFIX}{self._probes[probe]}")
            for probe in probes
        ]
        text = os.fsencode(self._head + "\n".join(lines) + "\n")
        # The main file's folder does not exist, so no include is found in the working folder.
        name = f"/nonexistent/{MAIN_FILE}"
        # The first parse has the macros, and checks the bodies. Later parses keep only the
        # bodies that a type or a constant needs.
        options, most_errors = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD, _MAX_PROBLEMS
        seconds: float = MAX_PARSE_SECONDS
        if probes:
            # A probe may instantiate what the headers only mention, and that may never end.
            seconds = 10 + 10 * self._seconds_for_headers + len(probes) / 20
            options, most_errors = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES, 0
            self._release_parse()
        arguments = [*self._arguments, f"-ferror-limit={most_errors}"]
        try:
            with deadline(seconds):
                self.translation_unit = TranslationUnit.from_source(
                    name, arguments, [(name, text), *self._without_bom], options
                )
        except cindex.TranslationUnitLoadError:
            flags = " ".join(self.source.flags)
            raise error(f"libclang cannot parse {self.source.language} with {flags}") from None

    def _release_parse(self) -> None:
        """Frees the last parse before the next. Its cursors may be held in reference cycles."""
        self.translation_unit, self._answers = None, {}
        gc.collect()

    def _errors(self) -> Iterator[Diagnostic]:
        return (d for d in self.translation_unit.diagnostics if d.severity >= Diagnostic.Error)

    def _probe_lines(self, diagnostic: Diagnostic) -> list[int]:
        """An error inside a template gives the probe's line in one of its notes."""
        locations = [location_of(each.location) for each in (diagnostic, *diagnostic.children)]
        lines = [
            location.line - self.first_probe_line
            for location in locations
            if location.file == MAIN_FILE
        ]
        return [line for line in lines if line >= 0][:1]

    def is_probe(self, cursor: Cursor) -> bool:
        location = cursor.location
        return (
            location.line >= self.first_probe_line - 1 and location_of(location).file == MAIN_FILE
        )

    def is_preset_define(self, macro: Cursor) -> bool:
        location = location_of(macro.location)
        return location.file == MAIN_FILE and location.line <= self._last_define_line

    def _find_answers(self, parent: Cursor) -> Iterator[tuple[int, Cursor]]:
        for cursor in parent.get_children():
            if cursor.kind.is_declaration() and self.is_probe(cursor):
                if cursor.spelling.startswith(_PROBE_PREFIX):
                    yield int(cursor.spelling.removeprefix(_PROBE_PREFIX)), cursor
                elif cursor.kind == CursorKind.NAMESPACE:
                    yield from self._find_answers(cursor)


def _message(diagnostic: Diagnostic) -> str:
    text = str(diagnostic.spelling)
    return text if len(text) <= _MAX_MESSAGE else f"{text[:_MAX_MESSAGE]}..."


def _problem(diagnostic: Diagnostic, preset: Location | None) -> Problem:
    location: Location | None = location_of(diagnostic.location)
    # An error inside a template is likelier the fault of whatever first used it.
    users = [note for note in diagnostic.children if note.spelling.endswith("requested here")]
    user = location_of(users[-1].location) if users else location
    hint = f"required from {user}" if user != location else ""
    if diagnostic.spelling.endswith("file not found"):
        hint = "add its folder with -I or include_dirs"
    if location and location.file == MAIN_FILE:
        # An unclosed brace is noticed only at the end of the input, but a note says where it is.
        notes = (location_of(note.location) for note in diagnostic.children)
        location = next((note for note in notes if note.file != MAIN_FILE), preset)
    return Problem(_message(diagnostic), location, hint)
