"""Bindings: the C++ text that stands for each parameter of a template in one instance."""

from __future__ import annotations

import re

from clang.cindex import Cursor, CursorKind, TypeKind

from . import libclang, names

TEMPLATE_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)


def bind_parameters(template: Cursor, arguments: list[str]) -> dict[str, str]:
    """The bindings of the instance of `template` that has these arguments."""
    parameters = [each for each in template.get_children() if each.kind in TEMPLATE_PARAMETERS]
    return {
        parameter.spelling: argument
        if parameter.kind != CursorKind.TEMPLATE_TYPE_PARAMETER or re.fullmatch(r"[\w:]+", argument)
        else f"bindgen_same<{argument}>"
        for parameter, argument in zip(parameters, arguments, strict=False)
    }


def bind_defaults(template: Cursor, outer: dict[str, str]) -> dict[str, str] | None:
    """`outer`, and the default of each parameter of `template`. None if one has no default."""
    bindings = dict(outer)
    for parameter in (each for each in template.get_children() if each.kind in TEMPLATE_PARAMETERS):
        default = libclang.printed(parameter).partition(" = ")[2]
        if not default:
            return None
        if parameter.spelling:
            text = names.substitute(default, bindings)
            is_type = parameter.kind == CursorKind.TEMPLATE_TYPE_PARAMETER
            bindings[parameter.spelling] = f"bindgen_same<{text}>" if is_type else text
    return bindings


def class_bindings(record: Cursor) -> dict[str, str]:
    """The bindings of a class template's instance, with one for the class's own name."""
    template = record.specialized_template
    if template is None:
        return {}
    spelling = names.canonical_spelling(record.type)
    bindings = {record.spelling: f"::{spelling}"}
    if template.kind == CursorKind.CLASS_TEMPLATE:
        arguments = names.split_arguments(names.argument_text(spelling))
        # The spelling leaves out arguments that have their default.
        for index in range(len(arguments), record.get_num_template_arguments()):
            type_ = record.get_template_argument_type(index)
            is_value = type_.kind == TypeKind.INVALID
            value = record.get_template_argument_value(index) if is_value else type_.spelling
            arguments.append(str(value))
        bindings |= bind_parameters(template.get_definition() or template, arguments)
    return bindings
