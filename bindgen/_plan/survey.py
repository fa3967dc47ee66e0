"""Facts that take a look at the whole model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .._model.declarations import Declaration, Field, Function, Model, Record, Variable
from .._model.types import Pointer, RecordType, Reference, Signature, Standard, Type, referent
from .output import Plan


def _keys(type_: Type) -> set[str]:
    return {each.key for each in type_.walk() if isinstance(each, RecordType)}


def holds_unique_ptr(type_: Type) -> bool:
    return any(
        isinstance(part, Standard) and part.template == "unique_ptr" for part in type_.walk()
    )


def types_of(declaration: Declaration) -> Iterator[Type]:
    if isinstance(declaration, Function):
        yield declaration.result
        yield from (parameter.type for parameter in declaration.parameters)
    elif isinstance(declaration, Field | Variable):
        yield declaration.type
    elif isinstance(target := getattr(declaration, "target", None), Type):
        yield target


def unobtainable_records(model: Model, is_opaque: Callable[[Record], bool]) -> set[str]:
    """Opaque types that nothing hands to Python, unless it was given one first."""
    obtainable: set[str] = set()
    for each in model.declarations:
        if isinstance(each, Field | Variable):
            obtainable |= _keys(each.type)
        elif isinstance(each, Record) and not is_opaque(each):
            obtainable |= {base.key for base in model.ancestors(each)}
        elif isinstance(each, Function):
            types = [parameter.type for parameter in each.parameters]
            obtainable |= _keys(each.result).difference(*map(_keys, types))
            for part in (part for type_ in types for part in type_.walk()):
                if isinstance(part, Signature) or isinstance(referent(part), Pointer):
                    obtainable |= _keys(part)
    return {key for key, record in model.records.items() if is_opaque(record)} - obtainable


def shared_records(model: Model) -> set[str]:
    """The classes that appear in a `shared_ptr` or a `weak_ptr`, or can make one of themselves."""
    parts = (
        part for each in model.declarations for type_ in types_of(each) for part in type_.walk()
    )
    shared = {
        part.arguments[0].key
        for part in parts
        if isinstance(part, Standard)
        and part.template in ("shared_ptr", "weak_ptr")
        and isinstance(part.arguments[0], RecordType)
    }
    records = model.records.values()
    return shared | {r.key for r in records if "enable_shared_from_this" in r.standard_ancestors}


def idle_macros(model: Model, plan: Plan) -> set[str]:
    macros = [each for each in model.declarations if each.kind == "macro"]
    values = (each for each in macros if isinstance(each, Variable))
    read = {each.name for each in values if each.value is None and not each.stored}
    from_rules = [shim.body for shim in plan.shims.values() if shim.rule]
    mentioned = set(re.findall(r"\w+", " ".join(line for body in from_rules for line in body)))
    return {each.name for each in macros} - read - mentioned


def key_records(model: Model) -> set[str]:
    """The classes that are in the keys of some set or map."""
    parts = (
        part for each in model.declarations for type_ in types_of(each) for part in type_.walk()
    )
    keys = (
        p.parts()[0]
        for p in parts
        if isinstance(p, Standard) and p.template.endswith(("set", "map"))
    )
    return {key for type_ in keys for key in _keys(type_)}


def copies_or_moves(function: Function) -> bool:
    """Whether it is a copy or move constructor or assignment."""
    if function.role != "constructor" and function.name != "operator=":
        return False
    if not function.parameters or any(not each.default for each in function.parameters[1:]):
        return False
    source = function.parameters[0].type
    return isinstance(source, Reference) and source.target.plain() == RecordType(
        function.owner or ""
    )


def converts_implicitly(function: Declaration) -> bool:
    return (
        isinstance(function, Function)
        and function.role == "constructor"
        and function.access == "public"
        and not (function.explicit or function.deleted or copies_or_moves(function))
        and len(function.parameters) > 0
        and all(each.default for each in function.parameters[1:])
    )
