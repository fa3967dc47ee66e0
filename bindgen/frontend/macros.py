"""Finds out, by asking the compiler, which macros are values and what they are worth."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from clang.cindex import CursorKind

from ..diagnostics import error
from ..model.declarations import Alias, Declaration, Unreadable, Variable
from ..model.types import EnumType, Pointer, Scalar
from ..preset.rules import Rules, origin
from . import libclang
from .functions import read_function
from .limits import MAX_MACRO_TOKENS
from .literals import string_value, unwrapped
from .macro_table import Macro
from .types import TypeReader
from .unit import PROBE, Unit


class MacroReader:
    def __init__(self, unit: Unit, types: TypeReader, rules: Rules) -> None:
        self.unit = unit
        self.types = types
        self.rules = rules
        self.cpp = unit.source.language == "c++"

    def read(self, macros: Iterable[Macro], functions: set[str]) -> Iterator[Declaration]:
        """`functions` names the global functions, which a macro may give another name."""
        for macro in macros:
            name, body, expansion = macro.name, macro.body, macro.expansion
            identity: dict[str, Any] = {
                "name": name,
                "qualified": (name,),
                "location": macro.location,
            }
            if macro.function_like:
                yield from self._function(name, identity, shadows=name in functions)
            elif body == [name]:
                continue
            elif len(body) == 1 and body[0] in functions:
                yield Alias(target=body[0], **identity)
            elif expansion.tokens > MAX_MACRO_TOKENS and not expansion.derails:
                reason = f"it expands to more than {MAX_MACRO_TOKENS} tokens"
                yield Unreadable(of="macro", reason=reason, **identity)
            else:
                may_be_value = body and body[0] != "{" and not expansion.derails
                value = self._value(name, identity) if may_be_value else None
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
        outermost = unwrapped(expression)
        if outermost.kind == CursorKind.BINARY_OPERATOR and outermost.spelling == ",":
            return None  # A list, not the comma operator.
        type_ = self.types.read(answer.type)
        if outermost.spelling.startswith('L"'):
            type_ = Pointer(Scalar("wchar_t", "wchar_t", "char", 4, const=True))
        value = string_value(expression)
        if value is None and isinstance(type_, Scalar | EnumType):
            if (number := libclang.evaluate(expression)) is None and not libclang.is_wide(answer):
                return None
            return Variable(type=type_, expression=name, value=number, macro=True, **identity)
        calls = any(node.kind == CursorKind.CALL_EXPR for node in libclang.walk(expression))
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
