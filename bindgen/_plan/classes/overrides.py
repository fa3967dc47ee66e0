"""The C++ subclass through which a Python subclass overrides virtual methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._converters import forms
from ..._converters.base import PASSED, UnsupportedError, needs_in
from ..._converters.callbacks import Callback, message_callback
from ..._converters.native import wire
from ..._model.declarations import Declaration, Function, Record, Trait
from ..._model.types import Pointer, Reference, Scalar, Signature, referent, standard
from ..analysis import is_move_only
from ..calls.buffers import buffer_form
from ..context import Context
from ..nodes.classes import Destroy, OverrideArgument, Subclass, Virtual


def _virtual_methods(
    context: Context, record: Record, members: Mapping[str, Sequence[Declaration]]
) -> list[Function]:
    """The final overrider of each virtual method."""
    found: dict[object, Function] = {}
    lineage = [record, *context.model.ancestors(record)]
    for each in sorted(lineage, key=lambda base: -len(context.model.ancestors(base))):
        for method in members.get(each.key, ()):
            if isinstance(method, Function) and method.virtual:
                key = method.name, tuple(p.type for p in method.parameters), method.const
                found.setdefault(key, method)
    return list(found.values())


def _callback(context: Context, method: Function) -> tuple[Callback, list[OverrideArgument]]:
    """How Python is called, under what the contract says of the result and of lengths."""
    contract, types = context.contracts.of_function(method), [p.type for p in method.parameters]
    callback = message_callback(Signature(method.result, tuple(types), method.variadic), context)
    result = callback.result
    if contract.result.owned and result.is_object:
        unique = context.convert(standard("unique_ptr", referent(method.result)), PASSED.inner())
        result = replace(unique, wire=wire("Surrendered", unique.wire))
    sent = {n: (each, OverrideArgument(n)) for n, each in enumerate(callback.parameters)}
    for place, (pointer, facts) in enumerate(zip(types, contract.parameters, strict=True)):
        length = facts.length.value.place if facts.length else None
        if length is None or not (
            isinstance(pointer, Pointer) and isinstance(types[length], Scalar)
        ):
            continue
        if not sent[place][0].is_object:
            span = forms.Span(buffer_form(context, pointer)[0])
            sent[place] = (
                replace(sent[place][0], form=span, wire=wire("Extent")),
                OverrideArgument(place, length),
            )
            sent.pop(length, None)
    return Callback(result, tuple(each for each, _ in sent.values())), [a for _, a in sent.values()]


def _override(context: Context, method: Function, name: str) -> Virtual:
    if method.final:
        raise UnsupportedError("it is final")
    if method.access == "private" and not method.pure:
        raise UnsupportedError("it is private, so a subclass could not fall back on it")
    callback, arguments = _callback(context, method)
    context.check(needs_in(callback))
    # The C++ implementation may still need an argument, so only what cannot be copied is moved.
    moved = tuple(
        place
        for place, each in enumerate(method.parameters)
        if (
            each.type.rvalue
            if isinstance(each.type, Reference)
            else is_move_only(context.model, each.type)
        )
    )
    return Virtual(name, method, callback, tuple(arguments), moved)


def plan_subclass(
    context: Context, record: Record, members: Mapping[str, Sequence[Declaration]]
) -> Subclass:
    book, layout = context.book, context.layout
    if Trait.FINAL in record.traits or Trait.POLYMORPHIC not in record.traits:
        raise book.complain(record, "overridable", "it is final, or has no virtual methods")
    virtuals = []
    for method in _virtual_methods(context, record, members):
        where = layout.python_names.get(id(method))
        name = where.name if where else layout.speller.stem(method)
        try:
            virtuals.append(_override(context, method, name))
        except UnsupportedError as reason:
            if method.pure:
                problem = f"Python cannot implement {method.name}: {reason}"
                if not book.of(record).overridable:
                    raise
                raise book.complain(record, "overridable", problem) from None
            layout.notes[id(method)] = f"Python cannot override it: {reason}"
            virtuals.append(Virtual(name, method, obstacle=str(reason)))
    symbol = f"bindgen_python_{context.record(record.key).name.name}"
    rule = book.where(record, "overridable") if book.of(record).overridable else None
    destroy = None
    if Trait.VIRTUAL_DESTRUCTOR | Trait.DESTRUCTIBLE not in record.traits:
        destroy = Destroy(f"{symbol}_destroy", record.key, symbol, rule=rule)
    return Subclass(symbol, record.key, tuple(virtuals), destroy, rule=rule)


def commit_subclass(context: Context, subclass: Subclass) -> None:
    callbacks = [each.callback for each in subclass.virtuals if each.callback]
    needs = [*needs_in(tuple(callbacks)), subclass, *filter(None, [subclass.destroy])]
    context.check(needs)
    context.commit_needs(needs)
    for callback in callbacks:
        context.commit_form(callback.form)
