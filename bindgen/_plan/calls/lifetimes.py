"""Marks each parameter of a call with what its contract says of lifetimes."""

from __future__ import annotations

from ..._contracts.contract import Keeping, Lender, Lending, Origin, ParameterContract
from ..._converters import forms
from ..._converters.base import Converter
from ..._model.frozen import replace
from ..._model.types import Pointer
from ..nodes.calls import Borrowing, CallParameter, Extent, Role
from .parameters import Draft
from .spec import CallSpec

_STATED = (Origin.RULE, Origin.ATTRIBUTE)
_BORROWING: dict[Lender, Borrowing] = {
    Lender.FIELD_POINTER: "field_pointer",
    Lender.FIELD_CONTENTS: "field_contents",
}


def _with_object_facts(plan: CallParameter, facts: ParameterContract) -> CallParameter:
    return replace(
        plan,
        callback_watch=facts.callback_watch,
        is_adopter=facts.is_adopter,
        is_fixed=facts.is_fixed,
        contains=facts.contains,
        own_pointers=facts.own_pointers,
        gives=facts.gives,
        takes=facts.takes,
    )


def _extent(draft: Draft) -> Extent:
    form = draft.converter.form
    if draft.plan.role != Role.IN:
        return 0
    if isinstance(form, forms.CString):
        return 0 if form.is_binary else "text"
    if isinstance(form, forms.String):
        return "message"
    return draft.facts.size or int(draft.plan.is_object and isinstance(draft.native.type, Pointer))


class LifetimePlanner:
    def __init__(
        self, spec: CallSpec, drafts: list[Draft], result: Converter, context: set[int]
    ) -> None:
        """`context` has the words of the arguments with which an owned output is freed."""
        self._context = context
        self._spec, self._drafts, self._result = spec, drafts, result
        fact = spec.contract.result.borrows
        self.lender = fact.value if fact and result.refers else None
        self.borrows: Borrowing = _BORROWING.get(self.lender, "arguments_lend")  # type: ignore[arg-type]
        # A struct that Python passes as an array or as text is no object, and can keep nothing.
        if any(each.facts.holds and not each.plan.is_object for each in drafts):
            for draft in drafts:
                draft.facts = replace(draft.facts, kept=None, holds=False)
                draft.change(kept=False)
        self._has_cells = any(each.converter.value_form.settles for each in drafts)
        self._fills = any(each.facts.is_filled and each.plan.is_object for each in drafts)
        self._has_holder = any(each.facts.holds for each in drafts)
        self._keeps_receiver = self._has_holder and bool(spec.contract.receiver.kept)
        self._keeps = any(each.plan.kept for each in drafts) or self._keeps_receiver
        self._is_free = not (spec.receiver or spec.construction or spec.field_key)
        # Text is read only once the shim has returned, and with it the temporaries.
        self._reads_late = isinstance(result.form, forms.CString | forms.WideCString)

    def mark_drafts(self, *, has_outputs: bool) -> None:
        for draft in self._drafts:
            plan, facts, converter = draft.plan, draft.facts, draft.converter
            is_given = plan.argument is not None and plan.role != Role.BUFFER_OUT
            can_lend = is_given and not converter.value_form.settles and not plan.hands_over
            can_lend &= converter.refers or converter.lasting is not None
            if (self.lender == Lender.ARGUMENTS and can_lend and converter.refers) or (
                can_lend and self._reads_late and facts.lends and converter.lasting
            ):
                plan = replace(plan, lends=True)
            elif can_lend:
                plan = self._lending(plan, facts)
            is_borrowed = self._has_cells or self._fills
            if is_given and facts.lends_to_cells and is_borrowed and not plan.hands_over:
                plan = replace(plan, lends_to_cells=converter.refers or can_lend)
            lends = plan.lends or (plan.lends_to_cells and can_lend)
            if (lends or plan.kept) and converter.lasting:
                plan = replace(plan, steps=converter.lasting, uses_arena=True)
            if plan.role == Role.OUT_OBJECT and facts.holds:
                plan = replace(plan, holds=self._keeps)
            if plan.is_object and plan.role in (Role.IN, Role.OUT_OBJECT) and plan.argument:
                plan = replace(
                    plan,
                    lends_to_cells=plan.lends_to_cells
                    or (not self._spec.receiver and self._has_cells),
                    holds=self._keeps
                    and (facts.holds if self._has_holder else self._is_free and not plan.kept),
                    change=facts.change,
                )
            if plan.is_object and plan.role == Role.IN:
                plan = _with_object_facts(plan, facts)
            plan = self._filling(plan, facts)
            if plan.kept and facts.kept:
                is_for_result = self._is_free and has_outputs and facts.kept.origin in _STATED
                plan = replace(
                    plan,
                    keeping=facts.kept.value,
                    only_targets=bool(facts.only_its_targets) and plan.is_object,
                    closes_first=bool(facts.closes_first) or is_for_result,
                )
                plan = self._searched(plan, facts, _extent(draft))
                if plan.keeping != facts.kept.value:
                    facts = replace(facts, kept=replace(facts.kept, value=plan.keeping))
            draft.plan, draft.facts = self._as_context(plan, refers=converter.refers), facts
            if not (plan.lends or plan.inherited):
                draft.facts = replace(facts, lends=None, watch=None)

    def _filling(self, plan: CallParameter, facts: ParameterContract) -> CallParameter:
        if facts.is_filled and plan.is_object:
            return replace(plan, is_filled=True, views=facts.views, lends_to_cells=False)
        is_watched = facts.cell_watch and plan.lends_to_cells and plan.is_object
        return replace(plan, cell_watch=facts.cell_watch) if is_watched else plan

    def _as_context(self, plan: CallParameter, *, refers: bool) -> CallParameter:
        if not self._context:
            return plan
        is_needed = plan.word in self._context and refers
        lends = is_needed if getattr(self._result.form, "is_boxed", False) else plan.lends
        return replace(
            plan, lends=lends, lends_to_cells=is_needed and self._has_cells, cell_watch=None
        )

    def _searched(
        self, plan: CallParameter, facts: ParameterContract, extent: Extent
    ) -> CallParameter:
        """Where the holder can be searched for an argument, that replaces the guess."""
        extent = 0 if plan.uses_arena or plan.only_targets else extent
        is_exact = plan.keeping == Keeping.WHILE_STORED
        if not (self._has_holder or (self._spec.receiver and self._spec.contract.receiver.holds)):
            return replace(plan, keeping=Keeping.ALL if is_exact else plan.keeping, extent=extent)
        if facts.pointers and plan.only_targets:
            plan, extent = replace(plan, pointers=facts.pointers), 1
        if facts.layout and (extent or (is_exact and not plan.uses_arena)):
            return replace(plan, keeping=Keeping.WHILE_STORED, layout=facts.layout, extent=extent)
        if is_exact:
            plan = replace(plan, keeping=Keeping.LAST if facts.gate else Keeping.ALL)
        return replace(plan, gate=facts.gate, extent=extent)

    def _lending(self, plan: CallParameter, facts: ParameterContract) -> CallParameter:
        if facts.parents_kept and plan.is_object:
            plan = replace(plan, inherited=1)
        if not facts.lends or not (self.lender or self._spec.construction):
            return plan
        if self._spec.construction and not plan.is_object:
            return replace(plan, kept=True)
        plan = replace(plan, watch=facts.watch.value if facts.watch else None)
        if facts.lends.value == Lending.ITSELF or not plan.is_object:
            plan = replace(plan, lends=True)
            if not plan.is_object:
                return plan
            is_smart = isinstance(self._result.form, forms.Unique | forms.Shared)
            return replace(plan, shares=facts.shares, back_pointers=facts.back_pointers * is_smart)
        return replace(plan, inherited=1 + (facts.lends.value == Lending.ITS_TARGETS))

    def mark_receiver(self, plan: CallParameter) -> CallParameter:
        facts = self._spec.contract.receiver
        if self.lender not in (None, Lender.LISTED) and not facts.lends:
            plan = replace(plan, lends=True, watch=facts.watch.value if facts.watch else None)
        kept_by_result = bool(self._spec.contract.result.keeps_receiver)
        plan = replace(
            _with_object_facts(self._lending(plan, facts), facts),
            lends_to_cells=self._has_cells or (self._fills and facts.lends_to_cells),
            kept_by_result=kept_by_result,
            closes_first=kept_by_result,
            holds=self._keeps and not self._has_holder,
            kept=self._keeps_receiver,
            releases=bool(facts.released),
            keeping=facts.kept.value if facts.kept else Keeping.ALL,
            only_targets=bool(facts.only_its_targets),
            change=facts.change,
        )
        plan = self._as_context(self._filling(plan, facts), refers=True)
        return self._searched(plan, facts, facts.size) if plan.kept else plan

    def arena(self) -> CallParameter | None:
        """What owns the temporaries that the result or an object goes on using."""
        users = [each.plan for each in self._drafts if each.plan.uses_arena]
        kept = [each.keeping for each in users if each.kept]
        gates = {each.gate for each in users if each.kept}
        return (
            CallParameter(
                role=Role.ARENA,
                gate=gates.pop() if len(gates) == 1 else (),
                kept=bool(kept),
                keeping=Keeping.ALL if Keeping.ALL in kept or not kept else Keeping.LAST,
                lends=any(each.lends for each in users),
                lends_to_cells=any(each.lends_to_cells for each in users),
            )
            if users
            else None
        )
