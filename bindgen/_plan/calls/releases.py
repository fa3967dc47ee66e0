"""Plans what `free` and `dispose` rules need beyond an owned pointer."""

from __future__ import annotations

from collections.abc import Sequence

from ..._contracts.contract import Disposal, Fact
from ..._converters import forms
from ..._converters.annotations import union
from ..._converters.base import PASSED, Converter, UnsupportedError
from ..._converters.native import Release, helper_symbol, step
from ..._model.frozen import replace
from ..._model.types import Pointer, referent
from ..context import Context
from ..nodes.calls import Role
from .parameters import Draft


def _disposer(fact: Fact[Disposal]) -> Release:
    text, target = fact.value.text, fact.value.type
    symbol = helper_symbol("dispose", f"{text} {target}")
    return Release(symbol, text, Pointer(target), disposes=True, rule=fact.rule)


def filled_result(result: Converter, fact: Fact[Disposal] | None) -> Converter:
    """A struct that is returned by value, with contents to release."""
    if fact is None or not isinstance(result.form, forms.Value):
        return result
    return replace(result, form=replace(result.form, release=_disposer(fact)))


def mark_releases(context: Context, draft: Draft) -> None:
    """For an argument that the call fills, empties or frees."""
    form, facts = draft.plan.form, draft.facts
    if isinstance(form, forms.PointerRef) and draft.plan.releases and draft.plan.argument:
        # `free(&handle)` takes the handle itself too.
        handle = context.convert(referent(draft.native.type), PASSED.inner())
        form, argument = replace(form, takes_value=True), draft.plan.argument
        annotation = argument.annotation and union(handle.annotation, argument.annotation)
        draft.change(form=form, argument=replace(argument, form=form, annotation=annotation))
    fact = facts.disposed or facts.filled
    if fact is None or not isinstance(form, forms.Reference):
        return
    if draft.plan.role not in (Role.IN, Role.OUT_OBJECT) or form.converts:
        return
    if facts.disposed:
        emptied = forms.Emptied(
            form.kind,
            form.is_const,
            form.nullable,
            release=_disposer(fact),
            closes=fact.value.closes,
        )
        draft.change(form=emptied, settles=True)
    else:
        draft.change(form=forms.Filled(form.kind, nullable=form.nullable, release=_disposer(fact)))


def _context_of(form: forms.Form | None) -> tuple[int, ...]:
    release = getattr(form, "release", None)
    return tuple(each.word for each in release.context) if isinstance(release, Release) else ()


def box_contexts(result: Converter, drafts: Sequence[Draft]) -> tuple[Converter, set[int]]:
    """Has the shim put what a `free` expression needs beside each pointer that it is for.

    Returns the result, and the words of those arguments, which must outlive what is freed.
    """
    needed = {*(words := _context_of(result.form))}
    placed = [result.form]
    if words:
        result = replace(result, steps=(*result.steps, step("with_context", *map(str, words))))
    for draft in drafts:
        if isinstance(form := draft.plan.form, forms.PointerRef):
            draft.change(context=_context_of(form.item))
            needed.update(draft.plan.context)
            placed.append(form.item)
    outer = filter(None, (result.form, *(each.plan.form for each in drafts)))
    if any(_context_of(part) and part not in placed for each in outer for part in each.walk()):
        raise UnsupportedError("only a result or a T** output can be freed with a context")
    return result, needed
