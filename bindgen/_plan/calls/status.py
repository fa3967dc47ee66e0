"""The check that turns a function's status result into an exception."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._converters.base import Converter
from ..._model.types import RecordType, Reference, Standard, Type
from ..analysis import is_move_only
from ..context import Context
from ..nodes.calls import StatusCheck
from .buffers import mentioned
from .parameters import Draft
from .spec import CallSpec


def _is_class(type_: Type) -> bool:
    return isinstance(type_, RecordType | Standard)


def _as_declared(context: Context, type_: Type, *, const: bool) -> Type:
    """How the check takes a value that the shim goes on using."""
    if isinstance(type_, Reference):
        return Reference(type_.target)
    is_copied = not (context.cpp and _is_class(type_))
    return type_.plain() if is_copied else Reference(replace(type_, const=const or type_.const))


def plan_status(
    context: Context, spec: CallSpec, drafts: Sequence[Draft], result: Converter
) -> StatusCheck | None:
    fact, source = spec.contract.status, spec.source
    if fact is None or source is None or spec.construction or not isinstance(spec.result, Type):
        return None
    raises = fact.value
    if not (raises.ok or raises.check):
        raise context.book.complain(source, "raises", "`raises` needs `ok` or `check`")
    if result.form is None:
        raise context.book.complain(source, "raises", "it returns nothing to check")
    texts = [*map(str, raises.ok), raises.check, raises.message]
    used = [each for each in mentioned(drafts, *texts) if each.native.name != "result"]
    return StatusCheck(
        f"{spec.symbol}_failure",
        function=source.name,
        ok=tuple(raises.ok),
        check=raises.check,
        message=raises.message,
        result=_as_declared(context, spec.result, const=False),
        receiver=spec.receiver.type if spec.receiver else None,
        mentioned=tuple((d.plan, _as_declared(context, d.native.type, const=True)) for d in used),
        copied=tuple(
            each.plan.place
            for each in used
            if _is_class(each.native.type) and not is_move_only(context.model, each.native.type)
        ),
        rule=fact.rule,
    )
