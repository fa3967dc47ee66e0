"""Reads one function, method or constructor."""

from __future__ import annotations

import re
from dataclasses import fields, replace
from typing import Any, TypeVar

from clang import cindex
from clang.cindex import Cursor, CursorKind, RefQualifierKind

from .._model.declarations import Attributes, Body, Default, Function, Parameter, Role
from .._model.types import EnumType, Pointer, Reference, Scalar, Standard, Type, Void
from . import libclang, names
from .attributes import deprecation, read_attributes
from .automatic import derived_reference
from .bindings import TEMPLATE_PARAMETERS
from .bodies import deletes_this, read_body
from .comments import strip_markers
from .constraints import is_constrained
from .literals import string_value
from .types import NOEXCEPT, TypeReader
from .written import comment_beside

_Facts = TypeVar("_Facts", Parameter, Attributes)
_REF_QUALIFIERS = {RefQualifierKind.LVALUE: "&", RefQualifierKind.RVALUE: "&&"}
_NAMING = (
    CursorKind.DECL_REF_EXPR,
    CursorKind.TYPE_REF,
    CursorKind.TEMPLATE_REF,
    CursorKind.NAMESPACE_REF,
)
_NULL = re.compile(r"(\([^()]*\)\s*)?\(*(nullptr|NULL|__null|0L?)\)*")


def parameter_cursors(function: Cursor) -> list[Cursor]:
    if function.kind == CursorKind.FUNCTION_TEMPLATE:
        found = [each for each in function.get_children() if each.kind == CursorKind.PARM_DECL]
        # Those of a function type inside the result's type come first.
        count = len(function.type.get_canonical().argument_types())
        return found[-count:] if count else []
    return list(function.get_arguments())


def is_pack(type_spelling: str) -> bool:
    return type_spelling.endswith("...")


def role_of(function: Cursor) -> Role:
    kind = function.kind
    if kind == CursorKind.FUNCTION_TEMPLATE:
        kind = libclang.template_kind(function)
    if kind == CursorKind.CONSTRUCTOR:
        return "constructor"
    if kind == CursorKind.FUNCTION_DECL:
        return "function"
    return "static" if function.is_static_method() else "method"


def read_function(
    types: TypeReader,
    cursor: Cursor,
    *,
    pattern: Cursor,
    bindings: dict[str, str],
    cpp: bool,
    **identity: Any,
) -> Function:
    """Types come from `cursor`, and all else from `pattern`, the declaration as written."""
    typed, written = parameter_cursors(cursor), parameter_cursors(pattern)
    definition = pattern.get_definition()
    defined = parameter_cursors(definition) if definition else []
    parameters = []
    first_pack = next((n for n, each in enumerate(written) if is_pack(each.type.spelling)), 0)
    is_tall = bool(written) and written[-1].location.line > pattern.location.line
    for index, parameter in enumerate(typed):
        type_ = types.parameter(parameter.type)
        if pattern is not cursor and (derived := derived_reference(types, parameter.type)):
            type_, identity["has_exact_type"] = derived, False
        # A parameter pack makes `written` and `typed` differ in length, but not before it.
        is_aligned = len(written) == len(typed) or index < first_pack
        source = written[index] if is_aligned else None
        name = source.spelling if source else ""
        if source and not name and len(defined) == len(typed):
            name = defined[index].spelling
        default = _default(source, type_, bindings) if source and cpp else None
        spelled = names.spelling((source or parameter).type)
        nonnull = "_Nonnull" in names.spelling(parameter.type)
        beside = strip_markers(comment_beside(source)) if source and is_tall else ""
        parameters.append(Parameter(name, type_, default, nonnull, written=spelled, doc=beside))
    attributes, parameters = read_attributes(pattern, written, parameters, _first_index(pattern))
    if pattern is not cursor and is_constrained(pattern):
        # The shim's check takes its address, which GCC finds ambiguous beside a weaker overload.
        identity["has_exact_type"] = False
    role = identity.pop("role", None) or role_of(pattern)
    member = role in ("method", "constructor")
    prototyped = cursor.type.get_canonical().kind == cindex.TypeKind.FUNCTIONPROTO
    variadic = prototyped and cursor.type.get_canonical().is_function_variadic()
    result = Void() if role == "constructor" else types.read(cursor.result_type).plain()
    has_pointers = isinstance(result, Pointer) or any(
        isinstance(each.type, Pointer) and not each.type.target.const for each in parameters
    )
    if role == "constructor" and identity.get("deprecated") is None:
        identity["deprecated"] = deprecation(pattern.semantic_parent)
    body = read_body(cursor) if has_pointers and pattern is cursor else Body()
    return Function(
        role=role,
        result=result,
        attributes=attributes,
        body=Body(deletes_this=True)
        if definition and member and deletes_this(definition)
        else body,
        parameters=tuple(parameters),
        written_parameters=", ".join(names.spelling(each.type) for each in written),
        written_result=names.spelling(pattern.result_type),
        variadic=variadic,
        c_linkage=not cpp
        or (variadic and role == "function" and not cursor.mangled_name.startswith("_Z")),
        const=member and pattern.is_const_method(),
        ref_qualifier=_REF_QUALIFIERS.get(pattern.type.get_ref_qualifier(), "") if member else "",
        noexcept=cpp and cursor.exception_specification_kind in NOEXCEPT,
        explicit=member and pattern.is_explicit_method(),
        deleted=pattern.availability == cindex.AvailabilityKind.NOT_AVAILABLE,
        virtual=member and cursor.is_virtual_method(),
        pure=member and cursor.is_pure_virtual_method(),
        final=member and any(c.kind == CursorKind.CXX_FINAL_ATTR for c in pattern.get_children()),
        **identity,
    )


def _first_index(function: Cursor) -> int:
    """In an attribute, parameters count from one, and `this` is the first."""
    return 2 if role_of(function) in ("method", "constructor") else 1


def _default(parameter: Cursor, type_: Type, bindings: dict[str, str]) -> Default | None:
    expression = libclang.initialiser(parameter)
    if expression is None:
        return None
    text = " ".join(libclang.printed(parameter).partition(" = ")[2].splitlines())
    text = qualified_text(text, expression, bindings)
    target_type = type_.target if isinstance(type_, Reference) and type_.target.const else type_
    if isinstance(target_type, Pointer):
        return Default(text, string_value(expression), bool(_NULL.fullmatch(text)))
    if isinstance(target_type, Standard) and target_type.template.endswith("_ptr"):
        return Default(text, null=text == "nullptr")
    # Evaluating an expression that still depends on a template parameter crashes libclang.
    literal = not bindings or re.fullmatch(r"-?[\d.]+\w*|true|false", text)
    # Evaluating a comma expression would drop its left side, with any side effects.
    nodes = libclang.walk(expression)
    has_comma = any(n.kind == CursorKind.BINARY_OPERATOR and n.spelling == "," for n in nodes)
    if isinstance(target_type, Scalar | EnumType) and literal and not has_comma:
        return Default(text, libclang.evaluate(expression))
    return Default(text)


def qualified_text(text: str, expression: Cursor, bindings: dict[str, str]) -> str:
    """`text`, which prints `expression`, with names that are valid at global scope."""
    qualified = {}
    for node in libclang.walk(expression):
        target = node.referenced if node.kind in _NAMING else None
        if (
            target
            and target.kind not in TEMPLATE_PARAMETERS
            and target.location not in expression.extent
        ):
            qualified[target.spelling] = _global_name(target, bindings)
    return names.substitute(text, bindings | qualified)


def _global_name(target: Cursor, bindings: dict[str, str]) -> str:
    if target.kind == CursorKind.CLASS_TEMPLATE:
        return bindings.get(
            target.spelling, "::".join(("", *names.namespace_of(target), target.spelling))
        )
    for parent in names.parents(target):
        if parent.kind in (
            CursorKind.CLASS_TEMPLATE,
            CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
        ):
            return f"{bindings.get(parent.spelling, parent.spelling)}::{target.spelling}"
        if parent.kind in names.RECORDS:
            return f"{names.canonical_spelling(parent.type)}::{target.spelling}"
    return "::".join(("", *names.namespace_of(target), target.spelling))


def _filled(first: _Facts, later: _Facts) -> _Facts:
    """Each field that the first leaves at its default, or empty, comes from the later."""
    unset = (each for each in fields(first) if getattr(first, each.name) in ("", each.default))
    return replace(first, **{each.name: getattr(later, each.name) for each in unset})


def merged(first: Function, later: Function) -> Function:
    """A later declaration may add parameter names, defaults, attributes and a comment."""
    return replace(
        first,
        parameters=tuple(map(_filled, first.parameters, later.parameters)),
        attributes=_filled(first.attributes, later.attributes),
        deprecated=later.deprecated if first.deprecated is None else first.deprecated,
        doc=first.doc or later.doc,
    )
