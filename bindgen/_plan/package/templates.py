"""What finds a template's instance by its arguments."""

from __future__ import annotations

from ..._model.declarations import Instance
from ..._model.types import EnumType, RecordType, Scalar, Standard, Type
from ..._preset.patterns import normalise
from ..context import Context
from ..nodes.values import Literal, Named, TemplateInstance, Value


def _squeezed(text: str) -> str:
    return "".join(normalise(text).removeprefix("struct ").removeprefix("class ").split())


def _keys_of(context: Context, argument: Type | str) -> tuple[Value, ...]:
    """Everything that finds this argument."""
    names, classes = [_squeezed(str(argument))], []
    if isinstance(argument, Scalar):
        stem = {"signed": "int", "unsigned": "uint", "float": "float"}.get(argument.kind)
        names += [_squeezed(argument.builtin), *([f"{stem}{8 * argument.size}"] if stem else [])]
        names += [f"{names[-1]}_t"] * (argument.kind in ("signed", "unsigned"))
    elif isinstance(argument, Standard) and argument.template == "complex":
        names.append(f"complex{16 * getattr(argument.arguments[0], 'size', 0)}")
    elif isinstance(argument, EnumType) and (enum := context.enum(argument.key)):
        classes.append(enum)
    elif isinstance(argument, RecordType):
        if isinstance(mapped := context.mapping(argument.key), str):
            names.append(mapped)
        elif not context.layout.is_opaque(context.model.records[argument.key]):
            classes.append(context.record(argument.key).name)
    if "<" not in names[0]:
        names.append(names[0].rpartition("::")[2])
    return (*map(Literal, dict.fromkeys(names)), *map(Named, classes))


def template_instance(context: Context, instance: Instance, value: Value) -> TemplateInstance:
    keys = tuple(_keys_of(context, argument) for argument in instance.arguments)
    return TemplateInstance(instance.written, keys, value)
