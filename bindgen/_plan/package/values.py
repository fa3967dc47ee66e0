"""Plans what is not a call or a class: enums, constants, variables and aliases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._converters.annotations import ANY, INT, Annotation, Callable, FlatName, without_none
from ..._converters.base import RETURNED, UnsupportedError, needs_in
from ..._model.declarations import Alias, Enum, Variable
from ..._model.types import (
    Array,
    EnumType,
    RecordType,
    Signature,
    Standard,
    Type,
    referent,
    tick_of,
)
from ..calls.accessors import plan_accessors
from ..calls.parameters import python_value
from ..context import Context
from ..docstrings import docstring
from ..names import naming
from ..names.layout import PythonName
from ..nodes.classes import EnumPlan
from ..nodes.values import CurrentValue, EnumValue, Literal, Named, TypeValue, Value
from .scopes import Scopes


def name_enum(context: Context, enum: Enum) -> None:
    # Python's enum cannot be called without members; such a type is just an integer.
    if enum.name and enum.members:
        flat = context.layout.flat_name(context.layout.python_names[id(enum)])
        context.layout.enums[enum.key] = flat
        context.plan.exported_enums[enum.key] = replace(flat, package=context.plan.package)


def plan_enum(context: Context, scopes: Scopes, enum: Enum) -> None:
    layout = context.layout
    where, flat, names = layout.python_names[id(enum)], context.enum(enum.key), naming.Names()
    wanted = {name: layout.speller.enumerator(enum, name) for name, _ in enum.members}
    spelled = {name: naming.enumerator(each) for name, each in wanted.items() if each}
    by_right = sorted(spelled, key=lambda name: (spelled[name] != name, name))
    inner = {name: names.claim(spelled[name]) for name in by_right}
    members = [(name, value) for name, value in enum.members if name in inner]
    renamed = [f"{name} is {inner[name]}" for name, _ in members if inner[name] != wanted[name]]
    if flat and renamed:
        layout.notes[id(enum)] = f"in Python's enum, {', '.join(renamed)}"
    if flat:
        listed = tuple((inner[name], value) for name, value in members)
        is_flags = context.book.of(enum).flags
        context.plan.enums.append(
            EnumPlan(flat, *layout.dotted(where), docstring(enum), is_flags, listed, enum.scoped)
        )
        scopes.export(where, flat)
    elif enum.name:
        scopes.define(where, TypeValue(INT))
    for name, value in members if not enum.scoped else ():
        outer = PythonName(where.scope, layout.enumerators[id(enum)][name])
        constant = EnumValue(flat, value, inner[name]) if flat else Literal(value)
        scopes.define(outer, constant, is_constant=True)


def plan_variable(context: Context, scopes: Scopes, variable: Variable, symbol: str) -> Value:
    where = context.layout.python_names[id(variable)]
    if variable.value is None:
        accessors = plan_accessors(context, variable, symbol)
        return CurrentValue(scopes.variable(where, accessors, is_listed=not variable.inferred))
    value = python_value(context, variable.type, variable.value)
    if isinstance(variable.value, bytes) and context.book.of(variable).bytes:
        value = Literal(variable.value)
    scopes.define(where, value, is_constant=True)
    return value


def _aliased_type(context: Context, target: Type) -> Annotation:
    """The Python type whose instances stand for values of `target`."""
    # `typedef struct number number_t[1]` is C's way to have a struct passed by address.
    is_single = isinstance(target, Array) and target.length == 1
    named = target.parts()[0] if is_single else referent(target)
    template = named.template if isinstance(named, Standard) else ""
    if isinstance(named, Signature) or template == "function":
        return Callable(None, ANY)
    if template.endswith("_ptr") and named.parts():
        named = named.parts()[0]
    if isinstance(named, RecordType) and not context.mapping(named.key):
        return context.record(named.key).name
    if isinstance(named, EnumType) and (enum := context.enum(named.key)):
        return enum
    return without_none(context.convert(target, RETURNED).annotation)


def plan_alias(
    context: Context, scopes: Scopes, alias: Alias, functions: Mapping[str, FlatName]
) -> Value:
    """`functions` has the flat name of each global function."""
    where, target = context.layout.python_names[id(alias)], alias.target
    if isinstance(target, str):
        if target not in functions:
            raise UnsupportedError(f"it stands for {target}, which is not bound", harmless=True)
        scopes.export(where, functions[target])
        return Named(functions[target])
    if isinstance(target, tuple):
        path = context.layout.module_path(target)
        if (
            path is None
            or not isinstance(where.scope, tuple)
            or not context.layout.has_module(path)
        ):
            raise UnsupportedError("nothing in that namespace is bound", harmless=True)
        if alias.name:
            scopes.module_alias(where.scope, where.name, path)
        else:
            scopes.use_namespace(where.scope, path)
        return Literal(None)
    value = TypeValue(_aliased_type(context, target), tick_of(target))
    context.commit_needs(needs_in(value))
    if not scopes.has(where):
        scopes.define(where, value)
    return value
