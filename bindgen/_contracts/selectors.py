"""The spellings by which a rule can select a type, and the functions that it then applies to."""

from __future__ import annotations

import re

from .._model.declarations import Function, Parameter, Template
from .._model.types import Type
from .._preset.patterns import normalise
from .._preset.rules import Rule


def plain_spelling(text: str) -> str:
    return normalise(re.sub(r"\b(?:struct|class|union|enum|_*restrict_*)\b", " ", text))


def _spellings(type_: Type, written: str) -> list[str]:
    return list(
        dict.fromkeys(plain_spelling(each) for each in (written, str(type_.plain())) if each)
    )


def parameter_spellings(parameter: Parameter) -> list[str]:
    """As the header has it, and with its typedefs resolved."""
    return _spellings(parameter.type, parameter.written)


def result_spellings(function: Function) -> list[str]:
    return _spellings(function.result, function.written_result)


def is_type(name: object) -> bool:
    """Whether a rule names parameters by their type, which a `*` or an `&` shows."""
    return isinstance(name, str) and bool(re.search(r"[*&]", name))


def places_named(function: Function, name: object) -> list[int]:
    listed = list(enumerate(function.parameters))
    if isinstance(name, str) and is_type(name):
        return [n for n, each in listed if plain_spelling(name) in parameter_spellings(each)]
    return [n for n, each in listed if name in (n, each.name)][:1]


def _with_name(parameter: Parameter) -> list[str]:
    types = parameter_spellings(parameter)
    return [*types, *(plain_spelling(f"{each} {parameter.name}") for each in types)]


def selects(rule: Rule, declaration: object) -> bool:
    """Whether a declaration that the rule matches by name has the types that it asks for."""
    table = rule.table
    if isinstance(declaration, Template) and table.overload and not table.instantiate:
        return False
    if not rule.selects_by_type:
        return True
    if not isinstance(declaration, Function):
        return False
    taken = [_with_name(each) for each in declaration.parameters]
    offered = (
        (table.returns, result_spellings(declaration)),
        (table.takes, [spelling for each in taken for spelling in each]),
        (table.takes_first, taken[0] if taken else []),
    )
    return all(
        not wanted or any(plain_spelling(w) in has for w in wanted) for wanted, has in offered
    )
