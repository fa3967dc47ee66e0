"""Parses the headers, followed by probes: declarations that ask the compiler a question.

The reader asks as it goes. A new question has no answer until the next parse, so reading is
repeated until it asks nothing new.
"""

from __future__ import annotations

import gc
import os
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from clang import cindex
from clang.cindex import Cursor, CursorKind, Diagnostic, TranslationUnit

from .. import _toolchain as toolchain
from .._diagnostics import Location, Problem, error
from .._preprocessor import MAIN_FILE
from .._preset.headers import Source
from .confinement import deadline
from .limits import MAX_PARSE_SECONDS
from .view import View

# Stands for the name of the declaration that a probe makes.
PROBE = "\N{SECTION SIGN}"
_PROBE_PREFIX = "bindgen_probe_"
_PROBE_SUPPORT = (
    "template <class bindgen_type> using bindgen_same = bindgen_type; "
    "template <class bindgen_type> bindgen_type&& bindgen_value() noexcept;\n"
)
_EXPANDING = (
    "-Dbindgen_quoted(...)=#__VA_ARGS__",
    "-Dbindgen_expanded(...)=bindgen_quoted(__VA_ARGS__)",
)
# clang makes errors of many things that GCC only warns of. These two would give wrong types.
_LENIENT = ("-Wno-everything", "-Werror=implicit-int", "-Werror=implicit-function-declaration")
# A probe must still fail if its types do not fit.
_STRICT_PROBES = "".join(
    f'_Pragma("clang diagnostic error \\"-W{name}\\"") '
    for name in ("int-conversion", "incompatible-pointer-types", "non-pod-varargs")
)
_MAX_PROBLEMS = 5
# A parse ends after so many. In C++, one that GCC would not give recurs for each instance.
_MOST_ERRORS = {"c": _MAX_PROBLEMS, "c++": 100}
_MAX_MESSAGE = 300
# By libclang's handle. Another parse may reuse that, so each begins by emptying this.
_file_names: dict[bytes, str] = {}


@cache
def _normalised(file: str) -> str:
    return MAIN_FILE if file.endswith(MAIN_FILE) else os.path.normpath(file)


def location_of(location: cindex.SourceLocation) -> Location:
    file, line, *_ = location._get_instantiation()
    return Location(file_name(file), line)


def file_name(file: cindex.File | None) -> str:
    if file is None:
        return MAIN_FILE
    if (handle := bytes(file.obj)) not in _file_names:
        _file_names[handle] = _normalised(file.name)
    return _file_names[handle]


class Unit:
    def __init__(self, source: Source, view: View, *, is_valid: bool = False) -> None:
        """Unless the headers are known to be valid, parsing stops after a few errors."""
        self.source = source
        command = toolchain.compile_command(source.language, source.flags)
        allowed = (flag for flag in command if flag.startswith("-Wno-"))
        arguments = (*view.arguments, *_EXPANDING, *_LENIENT, *allowed)
        self._arguments = [os.fsencode(argument) for argument in arguments]
        support = _PROBE_SUPPORT if source.language == "c++" else "\n"
        self._head = view.head + _STRICT_PROBES + support
        self.first_probe_line = self._head.count("\n") + 1
        self._own_lines = view.own_lines
        self._most_errors = 0 if is_valid else _MOST_ERRORS[source.language]
        self._contents = dict(view.contents)
        self._probes: dict[str, int] = {}
        self._answers: dict[int, Cursor] = {}
        self._failures: dict[str, str] = {}
        self._unanswered = False
        self._parse([])
        self._seconds_for_headers = time.process_time()
        # False if libclang gave up before the end.
        self.is_whole = all(each.severity < Diagnostic.Fatal for each in self._errors())
        if not self.is_whole:
            return
        # clang takes a comment that follows a byte-order mark for a trailing one.
        names = self.included_files()
        contents = ((name, self._contents.get(name) or Path(name).read_bytes()) for name in names)
        without_bom = {
            name: data.removeprefix(BOM_UTF8) for name, data in contents if data[:3] == BOM_UTF8
        }
        if without_bom:
            self._contents |= without_bom
            self._parse([])

    def problems(self, preset: Location | None) -> list[Problem]:
        """The first errors. One in the preset's own defines or helpers is reported at `preset`."""
        errors = list(self._errors())
        # The compiler may well have a builtin that libclang lacks.
        likelier = [each for each in errors if "'__builtin_" not in each.spelling]
        return [_problem(each, preset) for each in (likelier or errors)[:_MAX_PROBLEMS]]

    def declaration_problems(self, preset: Location | None) -> list[Problem]:
        """The errors outside the bodies of functions, which only the compiler has to understand."""
        parsed = self._parsed(self._head, TranslationUnit.PARSE_SKIP_FUNCTION_BODIES, 0)
        return [_problem(d, preset) for d in parsed.diagnostics if d.severity >= Diagnostic.Error]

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
        text = self._head + "\n".join(lines) + "\n"
        # The first parse has the macros and the bodies. Later parses keep only the bodies that a
        # type or a constant needs.
        if probes:
            # A probe may instantiate what the headers only mention, and that may never end.
            seconds = 10 + 10 * self._seconds_for_headers + len(probes) / 20
            self._release_parse()
            options = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
            self.translation_unit = self._parsed(text, options, 0, seconds)
        else:
            options = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
            self.translation_unit = self._parsed(text, options, self._most_errors)

    def _parsed(
        self, text: str, options: int, most_errors: int, seconds: float = MAX_PARSE_SECONDS
    ) -> TranslationUnit:
        # The main file's folder does not exist, so no include is found in the working folder.
        name = f"/nonexistent/{MAIN_FILE}"
        arguments = [*self._arguments, f"-ferror-limit={most_errors}"]
        files = [(name, os.fsencode(text)), *self._contents.items()]
        _file_names.clear()
        try:
            with deadline(seconds):
                return TranslationUnit.from_source(name, arguments, files, options)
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
        file, line, *_ = cursor.location._get_instantiation()
        return bool(line >= self.first_probe_line - 1 and file_name(file) == MAIN_FILE)

    def precedes_library(self, cursor: Cursor) -> bool:
        location = location_of(cursor.location)
        return location.file == MAIN_FILE and location.line <= self._own_lines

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
