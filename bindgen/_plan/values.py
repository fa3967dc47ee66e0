"""Plans what is not a call or a class: enums, constants, variables and aliases."""

from __future__ import annotations

from .._converters.base import RETURNED, UnsupportedError
from .._model.declarations import Alias, Enum, Variable
from .._model.types import Array, EnumType, RecordType, Signature, Standard, Type, referent
from . import naming
from .arguments import python_value
from .context import Context
from .groups import public
from .layout import Home
from .output import EnumClass
from .scopes import Scopes
from .variables import plan_accessors


def name_enum(context: Context, enum: Enum) -> None:
    # Python's enum cannot be called without members; such a type is just an integer.
    if enum.name and enum.members:
        flat = context.layout.flat_name(context.layout.homes[id(enum)])
        context.layout.enums[enum.key] = flat
        context.plan.exported_enums[enum.key] = context.plan.package, flat


def plan_enum(context: Context, scopes: Scopes, enum: Enum) -> None:
    layout = context.layout
    home, flat, names = layout.homes[id(enum)], context.enum(enum.key), naming.Names()
    wanted = {name: layout.speller.enumerator(enum, name) for name, _ in enum.members}
    spelled = {name: naming.enumerator(each) for name, each in wanted.items() if each}
    by_right = sorted(spelled, key=lambda name: (spelled[name] != name, name))
    inner = {name: names.claim(spelled[name]) for name in by_right}
    members = [(name, value) for name, value in enum.members if name in inner]
    renamed = [f"{name} is {inner[name]}" for name, _ in members if inner[name] != wanted[name]]
    if flat and renamed:
        layout.notes[id(enum)] = f"in Python's enum, {', '.join(renamed)}"
    if flat:
        base = "_enum.IntFlag" if context.book.of(enum).flags else "_rt.IntEnum"
        listed = tuple((inner[name], value) for name, value in members)
        context.plan.enums.append(
            EnumClass(flat, public(*layout.dotted(home)), base, enum.doc, listed)
        )
        scopes.export(home, flat)
    elif enum.name:
        scopes.define(home, "int")
    for name, value in members if not enum.scoped else ():
        outer = Home(home.scope, layout.enumerators[id(enum)][name])
        scopes.constant(outer, f"{flat}.{inner[name]}" if flat else str(value))


def plan_variable(context: Context, scopes: Scopes, variable: Variable, symbol: str) -> str:
    """Returns an expression for its value."""
    home = context.layout.homes[id(variable)]
    if variable.value is None:
        accessors = plan_accessors(context, variable, symbol)
        return f"{scopes.variable(home, accessors)}()"
    as_bytes = isinstance(variable.value, bytes) and context.book.of(variable).bytes
    value = (
        repr(variable.value) if as_bytes else python_value(context, variable.type, variable.value)
    )
    scopes.constant(home, value)
    return value


def alias_value(context: Context, target: Type) -> str:
    """The Python type whose instances stand for values of `target`."""
    # `typedef struct number number_t[1]` is C's way to have a struct passed by address.
    is_single = isinstance(target, Array) and target.length == 1
    named = target.parts()[0] if is_single else referent(target)
    if isinstance(named, Signature) or (
        isinstance(named, Standard) and named.template == "function"
    ):
        return "_abc.Callable"
    if isinstance(named, Standard) and named.template.endswith("_ptr") and named.parts():
        named = named.parts()[0]
    if isinstance(named, RecordType) and not context.mapping(named.key):
        return context.record(named.key).python
    if isinstance(named, EnumType) and (enum := context.enum(named.key)):
        return enum
    annotation = context.convert(target, RETURNED).annotation.removesuffix(" | None")
    return annotation if annotation != "None" else "type(None)"


def plan_alias(context: Context, scopes: Scopes, alias: Alias, functions: dict[str, str]) -> str:
    """`functions` has the flat name of each global function. Returns an expression for it."""
    home, target = context.layout.homes[id(alias)], alias.target
    if isinstance(target, str):
        if target not in functions:
            raise UnsupportedError(f"it stands for {target}, which is not bound", harmless=True)
        scopes.export(home, functions[target])
        return functions[target]
    if isinstance(target, tuple):
        path = context.layout.module_path(target)
        if path is None or not isinstance(home.scope, tuple) or not context.layout.has_module(path):
            raise UnsupportedError("nothing in that namespace is bound", harmless=True)
        if alias.name:
            scopes.module_alias(home, path)
        else:
            scopes.use_namespace(home.scope, path)
        return ""
    value = alias_value(context, target)
    if not scopes.has(home):
        scopes.define(home, value)
    return value
