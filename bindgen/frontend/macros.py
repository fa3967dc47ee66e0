"""Finds out, by asking the compiler, which macros are values and what they are worth."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from clang.cindex import Cursor, CursorKind

from ..diagnostics import error
from ..model.declarations import Alias, Declaration, Unreadable, Variable
from ..model.types import EnumType, Pointer, Scalar
from ..preset.rules import Rules, origin
from . import libclang
from .functions import read_function
from .literals import string_value
from .types import TypeReader
from .unit import PROBE, Unit, location_of

# These would derail the parse of the probes, or differ from one run to the next.
_NOT_IN_VALUES = {";", "#", "##", "_Pragma", "__attribute__", "extern", "namespace"}
_NOT_IN_VALUES |= {"__DATE__", "__TIME__", "__TIMESTAMP__", "__FILE__", "__LINE__", "__COUNTER__"}


class MacroReader:
    def __init__(self, unit: Unit, types: TypeReader, rules: Rules) -> None:
        self.unit = unit
        self.types = types
        self.rules = rules
        self.cpp = unit.source.language == "c++"

    def read(self, definitions: Iterable[Cursor], functions: set[str]) -> Iterator[Declaration]:
        """`functions` names the global functions, which a macro may give another name."""
        latest = {definition.spelling: definition for definition in definitions}
        bodies = {
            name: [token.spelling for token in definition.get_tokens()][1:]
            for name, definition in latest.items()
        }
        for name, definition in latest.items():
            identity: dict[str, Any] = {
                "name": name,
                "qualified": (name,),
                "location": location_of(definition.location),
            }
            body = bodies[name]
            if libclang.is_function_like(definition):
                yield from self._function(name, identity, shadows=name in functions)
            elif len(body) == 1 and body[0] in functions and body[0] != name:
                yield Alias(target=body[0], **identity)
            elif body != [name]:
                value = self._value(name, identity) if _may_be_value(name, bodies) else None
                reason = "a macro that is no value"
                yield value or Unreadable(of="macro", reason=reason, harmless=True, **identity)

    def _value(self, name: str, identity: dict[str, Any]) -> Variable | None:
        declared = "constexpr auto" if self.cpp else "static __auto_type"
        answer = self.unit.ask(f"{declared} {PROBE} = ({name});")
        if self.cpp and self.unit.failure(f"{declared} {PROBE} = ({name});"):
            # An integer cast to a pointer is not constexpr.
            answer = self.unit.ask(f"auto* const {PROBE} = ({name});")
        expression = libclang.initialiser(answer) if answer else None
        if answer is None or expression is None:
            return None
        inner = [*expression.walk_preorder()]
        if any(
            each.kind == CursorKind.BINARY_OPERATOR and each.spelling == "," for each in inner[:3]
        ):
            return None  # A list, not the comma operator.
        type_ = self.types.read(answer.type)
        if any(each.spelling.startswith('L"') for each in inner[:3]):
            type_ = Pointer(Scalar("wchar_t", "wchar_t", "char", 4, const=True))
        value = string_value(expression)
        if value is None and isinstance(type_, Scalar | EnumType):
            if (number := libclang.evaluate(expression)) is None:
                return None
            return Variable(type=type_, expression=name, value=number, macro=True, **identity)
        calls = any(node.kind == CursorKind.CALL_EXPR for node in expression.walk_preorder())
        if calls and isinstance(type_, Pointer):
            return None
        return Variable(type=type_, expression=f"({name})", value=value, macro=True, **identity)

    def _function(
        self, name: str, identity: dict[str, Any], shadows: bool
    ) -> Iterator[Declaration]:
        rules = [rule for rule in self.rules.applying([name]) if rule.table.signature]
        if not rules:
            if not shadows:
                reason = "a function-like macro: a `signature` rule binds it"
                yield Unreadable(of="macro", reason=reason, harmless=True, **identity)
            return
        rule = origin(rules, "signature")
        probe = re.sub(r"\(", f" {PROBE}(", str(rule.table.signature), count=1) + ";"
        answer = self.unit.ask(probe)
        if problem := self.unit.failure(probe):
            hint = 'write it as "int(z_streamp strm, int level)"'
            raise error(f"the signature of {name} is wrong: {problem}", rule.location, hint)
        if answer:
            yield read_function(
                self.types,
                answer,
                pattern=answer,
                bindings={},
                cpp=self.cpp,
                role="macro",
                callee=name,
                **identity,
            )


def _may_be_value(name: str, bodies: dict[str, list[str]]) -> bool:
    seen, waiting = {name}, [name]
    while waiting:
        body = bodies[current := waiting.pop()]
        forbidden = _NOT_IN_VALUES if current == name else _NOT_IN_VALUES - {"#", "##"}
        if forbidden.intersection(body) or not _is_balanced(body):
            return False
        fresh = (set(body) & bodies.keys()) - seen
        seen |= fresh
        waiting += fresh
    return bool(bodies[name]) and bodies[name][0] != "{"


def _is_balanced(body: list[str]) -> bool:
    return body.count("(") == body.count(")") and body.count("{") == body.count("}")
