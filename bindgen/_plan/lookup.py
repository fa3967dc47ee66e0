"""The objects that find a template's instances by their arguments."""

from __future__ import annotations

from .._model.declarations import Instance
from .._model.types import EnumType, RecordType, Scalar, Standard, Type
from .._preset.patterns import normalise
from .context import Context


def _squeezed(text: str) -> str:
    return "".join(normalise(text).removeprefix("struct ").removeprefix("class ").split())


def _names_of(context: Context, argument: Type | str) -> str:
    """A list of everything that finds this argument."""
    names = [_squeezed(str(argument))]
    objects = []
    if isinstance(argument, Scalar):
        stem = {"signed": "int", "unsigned": "uint", "float": "float"}.get(argument.kind)
        names += [_squeezed(argument.builtin), *([f"{stem}{8 * argument.size}"] if stem else [])]
        names += [f"{names[-1]}_t"] * (argument.kind in ("signed", "unsigned"))
    elif isinstance(argument, Standard) and argument.template == "complex":
        names.append(f"complex{16 * getattr(argument.arguments[0], 'size', 0)}")
    elif isinstance(argument, EnumType) and (enum := context.enum(argument.key)):
        objects.append(enum)
    elif isinstance(argument, RecordType):
        if isinstance(mapped := context.mapping(argument.key), str):
            names.append(mapped)
        elif not context.layout.is_opaque(context.model.records[argument.key]):
            objects.append(context.record(argument.key).python)
    if "<" not in names[0]:
        names.append(names[0].rpartition("::")[2])
    return f"[{', '.join([*map(repr, dict.fromkeys(names)), *objects])}]"


def index_entry(context: Context, instance: Instance, value: str) -> str:
    names = ", ".join(_names_of(context, argument) for argument in instance.arguments)
    return f"({instance.written!r}, [{names}], {value})"


def index_expression(constructor: str, first: str, entries: list[str]) -> str:
    listed = "".join(f"    {each},\n" for each in (first, *entries))
    return f"_rt.{constructor}(\n{listed})"
