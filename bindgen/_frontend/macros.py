"""Finds out, by asking the compiler, which macros are values, and their types and values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from clang.cindex import CursorKind

from .._diagnostics import error
from .._model.declarations import Alias, Constant, Declaration, Function, Unreadable, Variable
from .._model.types import EnumType, Pointer, Scalar
from .._preset.rules import Rules, origin
from . import libclang
from .functions import read_function
from .limits import MAX_MACRO_TOKENS
from .literals import string_value, unwrapped
from .macro_table import Macro
from .types import TypeReader
from .unit import PROBE, Unit


class MacroReader:
    def __init__(
        self, unit: Unit, types: TypeReader, rules: Rules, globals_: Mapping[str, Declaration]
    ) -> None:
        """`globals_` are the functions and variables, which a macro may give another name."""
        self.globals = globals_
        self.unit = unit
        self.types = types
        self.rules = rules
        self.cpp = unit.source.language == "c++"

    def read(self, macros: Iterable[Macro]) -> Iterator[Declaration]:
        for macro in macros:
            name, body, expansion = macro.name, macro.body, macro.expansion
            identity: dict[str, Any] = {
                "name": name,
                "qualified": (name,),
                "location": macro.location,
            }
            if macro.function_like:
                yield from self._function(name, identity)
            elif body == [name]:
                continue
            elif len(body) == 1 and isinstance(named := self.globals.get(body[0]), Function):
                yield Alias(target=named.name, **identity)
            elif len(body) == 1 and isinstance(named, Variable) and named.value is None:
                yield replace(named, macro=True, **identity)
            elif expansion.tokens > MAX_MACRO_TOKENS and not expansion.breaks_probes:
                reason = f"it expands to more than {MAX_MACRO_TOKENS} tokens"
                yield Unreadable(of="macro", reason=reason, **identity)
            else:
                may_be_value = body and body[0] != "{" and not expansion.breaks_probes
                value = self._value(name, identity) if may_be_value else None
                reason = "a macro that is no value"
                yield value or Unreadable(of="macro", reason=reason, harmless=True, **identity)

    def _value(self, name: str, identity: dict[str, Any]) -> Declaration | None:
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
            return None  # A macro such as `1, 2` is meant as a list, not as the comma operator.
        is_name = outermost.kind == CursorKind.DECL_REF_EXPR
        if is_name and isinstance(named := self.globals.get(outermost.spelling), Function):
            return Alias(target=named.name, **identity)
        type_ = self.types.read(answer.type)
        if outermost.spelling.startswith('L"'):
            type_ = Pointer(Scalar("wchar_t", "wchar_t", "char", 4, const=True))
        value: Constant | None = string_value(expression)
        if value is None and isinstance(type_, Scalar | EnumType):
            value = libclang.evaluate(expression)
            if value is None and not libclang.is_wide(answer):
                return None
        calls = any(node.kind == CursorKind.CALL_EXPR for node in libclang.walk(expression))
        if calls and isinstance(type_, Pointer):
            return None
        return Variable(
            type=type_, expression=f"({name})", value=value, macro=True, stored=False, **identity
        )

    def _function(self, name: str, identity: dict[str, Any]) -> Iterator[Declaration]:
        rules = [rule for rule in self.rules.applying([name]) if rule.table.signature]
        if not rules:
            if not isinstance(self.globals.get(name), Function):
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
