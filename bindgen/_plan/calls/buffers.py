"""A pointer and its length, which become one argument or one result."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..._contracts.contract import Contract, Fact, Length
from ..._converters import forms
from ..._converters.annotations import (
    ARRAY,
    BYTES,
    INT,
    STR,
    Annotation,
    Name,
    generic,
    optional,
    union,
)
from ..._converters.base import UnsupportedError, freed
from ..._converters.buffers import buffer_item
from ..._converters.measured import measured
from ..._converters.native import ADDRESS, step
from ..._diagnostics import Location
from ..._model.declarations import Parameter
from ..._model.types import Pointer, RecordType, Scalar, referent
from ..context import Context
from ..nodes.calls import Argument, Capacity, Role
from .parameters import Draft, refuse_as_output
from .rule_functions import mentioned, resolved

_MEASURED = (forms.Buffer, forms.CString, forms.WideCString, forms.Pointer, forms.PointerRef)


def buffer_form(context: Context, pointer: Pointer) -> tuple[forms.Buffer, Annotation]:
    """A buffer of what `pointer` points at, and the annotation of a copy of one."""
    item = buffer_item(pointer.target, context)
    holds_bytes = item.form is None or getattr(pointer.target, "size", 0) == 1
    annotation = BYTES if holds_bytes else generic("list", item.annotation)
    return forms.Buffer(item.form, pointer.target.const, nullable=True), annotation


def make_result_buffer(context: Context, draft: Draft, capacity: Capacity | int | None) -> None:
    """The call supplies the memory, and returns a copy of it. No `capacity` means an argument's."""
    type_ = draft.native.type
    if not isinstance(type_, Pointer) or type_.target.const:
        raise refuse_as_output(draft)
    form, returns = buffer_form(context, type_)
    draft.change(role=Role.BUFFER_OUT, form=form, returns=returns, capacity=capacity)
    draft.change(argument=None, settles=False)


def join_buffers(context: Context, symbol: str, drafts: Sequence[Draft]) -> None:
    lengths = [(each, each.facts.length) for each in drafts if each.facts.length]
    # Inputs come first, since a capacity may depend on their lengths.
    for pointer, fact in sorted(lengths, key=lambda pair: bool(pair[1].value.capacity)):
        type_, length = pointer.native.type, drafts[fact.value.place]
        counted = referent(length.native.type)
        is_count = isinstance(counted, Scalar) and counted.kind in ("signed", "unsigned")
        if not (isinstance(type_, Pointer) and is_count):
            raise UnsupportedError("a buffer is a pointer and an integer, or a pointer to one")
        by_address = isinstance(length.converter.form, forms.Buffer)
        is_received = isinstance(type_.target, Pointer) and by_address
        if is_received and isinstance(referent(type_.target), RecordType | Pointer):
            _receive_view(context, pointer, length)
            continue
        if isinstance(type_.target, Pointer) and is_received:
            _receive(context, pointer, type_.target, length)
        elif fact.value.capacity:
            _allocate(context, symbol, drafts, pointer, fact)
        else:
            _measure(context, pointer, type_)
        pointer.change(ctype=ADDRESS, steps=(step("cast", type_.plain()),))
        if length.plan.role == Role.LENGTH_OF:
            pointer.change(same_as=length.plan.partner)
            continue
        is_returned = by_address and pointer.plan.role == Role.BUFFER_IN
        length.change(role=Role.LENGTH_OF, partner=pointer.plan.word, by_address=by_address)
        length.change(argument=None, returns=INT if is_returned else None, kept=False)
    for draft in drafts:
        _check_count(draft, drafts)


def _check_count(draft: Draft, drafts: Sequence[Draft]) -> None:
    """Has the call check an evident length, if Python passes both that and something to measure."""
    if (fact := draft.facts.counted_by) is None:
        return
    form, count = draft.plan.form, fact.value
    length = drafts[count.place].plan if count.place < len(drafts) else None
    counter = length.form if length and length.role == Role.IN else None
    is_count = type(counter.item if isinstance(counter, forms.Buffer) else counter) is forms.Integer
    takes_list = isinstance(form, forms.Pointer | forms.PointerRef) and not count.in_bytes
    is_measured = takes_list or isinstance(form, forms.Buffer | forms.CString | forms.WideCString)
    if not (length and is_count and is_measured and draft.plan.role == Role.IN):
        draft.facts = replace(draft.facts, counted_by=None)
        return
    draft.change(counted_by=length.word, counts_bytes=count.in_bytes)
    if count.factor and (factor := drafts[count.factor].plan).role == Role.IN:
        draft.change(count_factor=factor.word)
    if isinstance(form, forms.CString) and (argument := draft.plan.argument):
        form, annotation = replace(form, is_binary=True), argument.annotation
        annotation = annotation and union(
            annotation, Name("NumberArray", "hints"), Name("bytearray"), Name("memoryview")
        )
        draft.change(form=form, argument=replace(argument, form=form, annotation=annotation))


def _measure(context: Context, draft: Draft, type_: Pointer) -> None:
    is_object, annotation = draft.converter.is_object, draft.converter.annotation
    own = draft.converter.value_form
    is_own = is_object or isinstance(own, forms.PointerRef | forms.CharBuffer)
    if not is_own:
        own = replace(buffer_form(context, type_)[0], nullable=not draft.use.nonnull)
    form = forms.Span(own)
    takes_text = type_.target.const and isinstance(
        getattr(form.item, "item", None), forms.Character
    )
    taken = union(ARRAY, STR) if takes_text else ARRAY
    argument = Argument(draft.name, annotation if is_own else taken, form)
    settles = draft.plan.settles and is_object
    draft.change(role=Role.BUFFER_IN, form=form, argument=argument, settles=settles)


def _capacity(
    symbol: str, drafts: Sequence[Draft], draft: Draft, text: str, rule: Location | None
) -> Capacity:
    used = mentioned(drafts, text)
    # The expression needs their values, so they cannot be left to C++.
    for each in (each for each in used if each.plan.has_native_default):
        each.change(argument=each.plan.argument and replace(each.plan.argument, default=None))
    parameters = tuple(
        replace(each.plan, steps=each.converter.steps) if each.plan.kept else each.plan
        for each in used
    )
    return Capacity(f"{symbol}_capacity{draft.plan.place}", text, parameters, rule=rule)


def check_min_lengths(symbol: str, drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        if fact := draft.facts.min_length:
            if draft.plan.role != Role.IN or not isinstance(draft.plan.form, _MEASURED):
                raise UnsupportedError(f"{draft.name} takes no array, text or list to measure")
            text = resolved(drafts, fact.value)
            draft.change(capacity=_capacity(symbol, drafts, draft, text, fact.rule))


def _allocate(
    context: Context, symbol: str, drafts: Sequence[Draft], draft: Draft, fact: Fact[Length]
) -> None:
    text, length = resolved(drafts, fact.value.capacity or ""), drafts[fact.value.place]
    if length.plan.argument and any(each is length for each in mentioned(drafts, text)):
        make_result_buffer(context, draft, None)
        draft.change(argument=Argument(length.name, INT, None))
    else:
        make_result_buffer(context, draft, _capacity(symbol, drafts, draft, text, fact.rule))
    by_address = isinstance(length.converter.form, forms.Buffer)
    draft.change(partner=-1 if fact.value.filled_by_result else length.plan.word * by_address)


def _receive(context: Context, draft: Draft, given: Pointer, length: Draft) -> None:
    """The library hands memory of its own out through a `T**`: the result is a copy."""
    buffer, returns = buffer_form(context, given)
    item = freed(buffer, given, replace(draft.use, to_native=False), context)
    draft.change(role=Role.BUFFER_RECEIVED, form=forms.PointerRef(item, True), settles=False)
    draft.change(argument=None, returns=optional(returns), partner=length.plan.word)


def _receive_view(context: Context, draft: Draft, length: Draft) -> None:
    """Likewise for structs or pointers, which are not copied. The shim replies with a message."""
    given = referent(draft.native.type)
    assert isinstance(given, Pointer)
    view = measured(given, replace(draft.use, to_native=False, nonnull=False), context)
    form = forms.MessageRef(view.value_form, view.value_form, False, False)
    length.hide()
    draft.change(role=Role.OUT, form=form, argument=None, returns=view.annotation, settles=False)
    draft.change(view_length=length.plan)


def unchecked_pairs(parameters: Sequence[Parameter], contract: Contract) -> list[str]:
    """Pointers that look as if the next parameter were their length."""
    return [
        pointer.name or f"parameter {place}"
        for place, (pointer, length) in enumerate(pairwise(parameters))
        if not (contract.parameters[place].length or contract.parameters[place].counted_by)
        and not contract.parameters[place].min_length
        and isinstance(pointer.type, Pointer)
        and not isinstance(pointer.type.target, RecordType | Pointer)
        and getattr(referent(length.type), "kind", "") in ("signed", "unsigned")
        and (
            re.search(r"(?i)len|size|count|num|^n([A-Z_].*)?$", length.name)
            or "size_t" in str(length.type)
        )
    ]
