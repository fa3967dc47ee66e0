"""Bindings: the C++ text that stands for each parameter of a template in one instance."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from functools import cache

from clang.cindex import Cursor, CursorKind, TypeKind

from .._model.mappings import TemplateArgument
from . import libclang, names

TEMPLATE_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)


_SAME = re.compile(r"bindgen_same<(.*)>")


def as_binding(text: str, *, plain: bool = False) -> str:
    """A type's text in a form that can stand anywhere in a declarator, or back if `plain`."""
    if plain:
        return found[1] if (found := _SAME.fullmatch(text)) else text
    return text if re.fullmatch(r"[\w:]+", text) else f"bindgen_same<{text}>"


def parameters_of(template: Cursor) -> list[Cursor]:
    return [each for each in template.get_children() if each.kind in TEMPLATE_PARAMETERS]


def _binding(parameter: Cursor, text: str) -> str:
    return as_binding(text) if parameter.kind == CursorKind.TEMPLATE_TYPE_PARAMETER else text


def bind_parameters(template: Cursor, arguments: Sequence[str]) -> dict[str, str]:
    """The bindings of the instance of `template` that has these arguments."""
    pairs = zip(parameters_of(template), arguments, strict=False)
    return {parameter.spelling: _binding(parameter, text) for parameter, text in pairs}


def bind_by_name(
    template: Cursor, given: Mapping[str, str], outer: Mapping[str, str]
) -> dict[str, str]:
    """`outer`, and for each parameter of `template` what is `given`, or else its default."""
    bindings = dict(outer)
    for each in (each for each in parameters_of(template) if each.spelling):
        default = names.substitute(libclang.printed(each).partition(" = ")[2], bindings)
        if text := given.get(each.spelling, default):
            bindings[each.spelling] = _binding(each, text)
    return bindings


@cache
def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+[UL]*", text))


def unify(
    written: Sequence[str], actual: Sequence[str], unknown: Container[str], known: Mapping[str, str]
) -> dict[str, str] | None:
    """`known`, and the unknown names among the `written` arguments. None if they cannot match."""
    found = dict(known)
    for pattern, text in zip(written, actual, strict=False):
        if pattern in unknown:
            if found.setdefault(pattern, text) != text:
                return None
        elif pattern != text and _is_number(pattern) and pattern.rstrip("UL") != text.rstrip("UL"):
            return None
    return found


def primary_template(record: Cursor) -> Cursor:
    template = record.specialized_template
    while template.kind == CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION:
        template = template.specialized_template
    return template


def _argument_texts(record: Cursor) -> list[str]:
    arguments = names.split_arguments(names.argument_text(names.canonical_spelling(record.type)))
    # The spelling leaves out arguments that have their default.
    for index in range(len(arguments), record.get_num_template_arguments()):
        type_ = record.get_template_argument_type(index)
        is_value = type_.kind == TypeKind.INVALID
        arguments.append(_value_text(record, index) if is_value else type_.spelling)
    return arguments


def _value_text(record: Cursor, index: int) -> str:
    """As clang spells a written argument. A number would not pass for an enum."""
    value, template = record.get_template_argument_value(index), primary_template(record)
    parameter = parameters_of(template.get_definition() or template)[index : index + 1]
    if not parameter or (type_ := parameter[0].type.get_canonical()).kind != TypeKind.ENUM:
        return str(value)
    enum, spelling = type_.get_declaration(), names.canonical_spelling(libclang.unqualified(type_))
    members = (each for each in enum.get_children() if each.kind == CursorKind.ENUM_CONSTANT_DECL)
    if (name := next((it.spelling for it in members if it.enum_value == value), None)) is None:
        return f"({spelling}){value}"
    scope = spelling if enum.is_scoped_enum() else spelling.rpartition("::")[0]
    return f"{scope}::{name}"


def template_arguments(record: Cursor) -> tuple[TemplateArgument, ...]:
    """Those of an instance, by the primary template's names, as far as a pack or a template."""
    if record.type.get_num_template_arguments() < 0 or record.specialized_template is None:
        return ()
    template, found = primary_template(record), []
    parameters = parameters_of(template.get_definition() or template)
    for place, (each, text) in enumerate(zip(parameters, _argument_texts(record), strict=False)):
        is_pack = "..." in libclang.printed(each).partition(" = ")[0]
        if is_pack or each.kind == CursorKind.TEMPLATE_TEMPLATE_PARAMETER:
            break
        is_type = each.kind == CursorKind.TEMPLATE_TYPE_PARAMETER
        found.append(TemplateArgument(each.spelling or f"bindgen_{place}", text, is_type))
    return tuple(found)


def class_bindings(record: Cursor) -> dict[str, str]:
    """The bindings of a class template's instance, with one for the class's own name."""
    template = record.specialized_template
    if template is None:
        return {}
    bindings = {record.spelling: f"::{names.canonical_spelling(record.type)}"}
    if template.kind == CursorKind.CLASS_TEMPLATE:
        bindings |= bind_parameters(template.get_definition() or template, _argument_texts(record))
    elif template.kind == CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION:
        written = names.split_arguments(names.argument_text(template.displayname))
        unknown = {each.spelling for each in parameters_of(template)}
        given = unify(written, _argument_texts(record), unknown, {}) or {}
        bindings = bind_by_name(template, given, bindings)
    return bindings
