"""Plans one call, from its signature and its contract."""

from __future__ import annotations

from contextlib import suppress

from ..._contracts.contract import Contract
from ..._contracts.inference import unruled_contract
from ..._contracts.statuses import keeps_result
from ..._converters import forms
from ..._converters.annotations import NONE, SELF, Annotation, generic
from ..._converters.base import RETURNED, Converter, UnsupportedError
from ..._converters.native import ADDRESS, TEXT, VOID, step
from ..._model.declarations import Function
from ..._model.frozen import replace
from ..._model.types import Pointer, Reference, Type, Void
from ..context import Context
from ..docstrings import docstring
from ..nodes.calls import Argument, CallParameter, CallPlan, Definition, Role
from ..nodes.invocations import DefaultArgument, Expression
from .buffers import check_min_lengths, join_buffers, make_result_buffer
from .lifetimes import LifetimePlanner
from .measures import MeasurePlanner
from .parameters import Draft, draft_parameters, make_output, owning_use
from .releases import box_contexts, filled_result, mark_releases
from .spec import CallSpec
from .status import StatusPlanner


def plan_call(context: Context, spec: CallSpec) -> CallPlan:
    return context.accept(_CallPlanner(context, spec).plan())


def hidden_definition(call: CallPlan, qualified: str) -> Definition:
    return Definition(
        kind="hidden", calls=(call,), wrapper=f"_{call.symbol}_call", qualified=qualified
    )


def _deprecation(source: object) -> str:
    if not isinstance(source, Function) or source.deprecated is None:
        return ""
    return (
        f"{source.qualified[0]} is deprecated{f': {source.deprecated}' * bool(source.deprecated)}"
    )


class _CallPlanner:
    def __init__(self, context: Context, spec: CallSpec) -> None:
        self.context, self.spec, self.contract = context, spec, spec.contract
        self.drafts = draft_parameters(context, spec)
        self.measures = MeasurePlanner(context, spec, self.drafts)
        self.result = self._result()

    def _result(self) -> Converter:
        spec, facts = self.spec, self.contract.result
        if isinstance(spec.result, Converter):
            return spec.result
        if spec.construction:
            nothing = self.context.convert(Void(), RETURNED)
            return replace(nothing, word=ADDRESS)
        use = replace(RETURNED, nonnull=bool(facts.nonnull), user_data=bool(facts.user_data))
        use = owning_use(use, spec, facts.owned)
        result = self.measures.result(Void() if spec.returns_self else spec.result, use)
        return filled_result(result, facts.filled)

    def plan(self) -> CallPlan:
        spec, source = self.spec, self.spec.source
        if spec.variadic and not all(
            each.direct or isinstance(each.form, forms.Measured)
            for each in (self.result, *(d.converter for d in self.drafts))
        ):
            raise UnsupportedError("a variadic function that takes or returns a struct by value")
        raw_word = self.result.word
        statuses = StatusPlanner(self.context, spec, self.drafts)
        statuses.hide_error()
        self.measures.hide_length()
        self._apply_directions()
        for draft in self.drafts:
            mark_releases(self.context, draft)
        self._settle_defaults()
        self.result, context = box_contexts(self.result, self.drafts)
        self.result, measure = self.measures.finish(self.result)
        self.lifetimes = LifetimePlanner(spec, self.drafts, self.result, context)
        self.lifetimes.mark_drafts(has_outputs=self._has_object_output())
        status, jump = statuses.status(), statuses.jump()
        returns_result = self.result.form is not None and (not status or self._keeps_result())
        self._number_outputs(returns_result)
        listed = [*self._in_order(), *self._self()]
        listed += self._extra_words(listed, has_status=bool(status or jump))
        plan = CallPlan(
            spec.symbol,
            rule=spec.rule,
            invoke=spec.invoke,
            receiver=Pointer(spec.receiver.type) if spec.receiver and spec.receiver.type else None,
            parameters=tuple(self.context.co_owning.marked(listed)),
            result=self.result,
            returns=self._returns(returns_result),
            returns_result=returns_result,
            returns_self=spec.returns_self,
            borrows=self.lifetimes.borrows,
            outputs_hold=not (
                spec.receiver or spec.construction or spec.field_key or self._first_holds()
            ),
            status=status,
            jump=jump,
            measure=measure,
            field_key=spec.field_key,
            ends_contents=spec.ends_contents,
            virtual_name=spec.virtual_name,
            refuses_slicing=spec.refuses_slicing,
            blocking=bool(self.contract.blocking),
            is_noexcept=isinstance(source, Function) and source.noexcept,
            uses_errno=isinstance(source, Function) and source.c_linkage,
            is_variadic=spec.variadic,
            inlines=self.context.model.inline_needs.get(source.qualified[0], ()) if source else (),
            contract=self._remaining_contract(),
            written=source.written_parameters if isinstance(source, Function) else None,
            doc=docstring(source, listed, has_result=returns_result) if source else "",
            deprecation=_deprecation(source),
        )
        needs_finisher = spec.variadic and (plan.has_epilogue or context)
        return replace(plan, finisher=self._finisher(plan, raw_word)) if needs_finisher else plan

    def _keeps_result(self) -> bool:
        status, result = self.contract.status, self.spec.result
        return status is None or not isinstance(result, Type) or keeps_result(status.value, result)

    def _finisher(self, plan: CallPlan, raw_word: str) -> CallPlan:
        """The rest of a variadic function's shim. Its last word is what the function returned."""
        word, type_ = 1 + len(plan.by_word), self.spec.result
        is_void = raw_word == VOID
        raw = CallParameter(role=Role.SCRATCH, word=word, ctype="int" if is_void else raw_word)
        return replace(
            plan,
            symbol=f"{plan.symbol}_finish",
            invoke=Expression(f"({type_})_{word}"),
            parameters=(*plan.parameters, raw),
            status=plan.status and replace(plan.status, clears_errno=False),
            is_variadic=False,
        )

    def _apply_directions(self) -> None:
        lengths = [each.facts.length.value.place for each in self.drafts if each.facts.length]
        key = "buffer"
        try:
            for draft in self.drafts:
                if draft.facts.hidden:
                    draft.hide()
                    draft.change(steps=(step("null"),))
                direction = draft.facts.direction
                if not direction or draft.facts.length or draft.plan.place in lengths:
                    continue
                key, extent = direction.value, getattr(draft.native.type, "extent", 0)
                if key == "out" and extent > 1:
                    make_result_buffer(self.context, draft, extent)
                else:
                    make_output(self.context, draft, takes_start=key == "inout")
            key = "buffer"
            join_buffers(self.context, self.spec.symbol, self.drafts)
            key = "min_length"
            check_min_lengths(self.spec.symbol, self.drafts)
        except UnsupportedError as reason:
            if self.spec.source is None or reason.harmless:
                raise
            raise self.context.book.complain(self.spec.source, key, str(reason)) from None

    def _settle_defaults(self) -> None:
        """Numbers the arguments, and gives each default that C++ evaluates a way to be fetched."""
        spec = self.spec

        def place_of(draft: Draft) -> int:
            length = draft.facts.length if draft.plan.role == Role.BUFFER_OUT else None
            place = length.value.place if length else draft.plan.place
            return -1 if place == spec.self_place else place

        given = sorted((each for each in self.drafts if each.plan.argument), key=place_of)
        first, is_optional = 1 + bool(spec.receiver or spec.construction), True
        for position, draft in reversed(list(enumerate(given, first))):
            argument = draft.plan.argument
            assert argument is not None
            # Python allows no required argument after an optional one.
            is_optional &= argument.default is not None
            if argument.default is not None and not is_optional:
                argument = replace(argument, default=None)
            elif draft.plan.has_native_default and draft is not self.drafts[-1]:
                argument = replace(argument, helper=self._fetcher(draft))
            draft.change(argument=argument, position=position)

    def _fetcher(self, draft: Draft) -> Definition | None:
        type_, default = draft.native.type, draft.native.default
        assert default is not None
        if isinstance(type_, Reference) and (type_.rvalue or type_.target.const):
            type_ = type_.target.plain()
        symbol, invoke = (
            f"{self.spec.symbol}_a{draft.plan.place}",
            DefaultArgument(type_, default.expression),
        )
        with suppress(UnsupportedError):
            call = plan_call(
                self.context, CallSpec(symbol, invoke, (), type_, unruled_contract(()))
            )
            return hidden_definition(call, draft.name)
        return None

    def _has_object_output(self) -> bool:
        return self.result.is_object or any(each.plan.returns for each in self.drafts)

    def _first_holds(self) -> bool:
        """Whether the types say that a free function stores an argument in another."""
        return any(each.facts.holds for each in self.drafts)

    def _number_outputs(self, returns_result: bool) -> None:
        returned = (each for each in self.drafts if each.plan.returns)
        for output, draft in enumerate(returned, 1 + returns_result):
            draft.change(output=output)

    def _returns(self, returns_result: bool) -> Annotation:
        listed = [self.result.annotation] * returns_result
        listed += [each.plan.returns for each in self.drafts if each.plan.returns]
        if self.spec.returns_self:
            return SELF
        if self.spec.construction or not listed:
            return NONE
        return listed[0] if len(listed) == 1 else generic("tuple", *listed)

    def _in_order(self) -> list[CallParameter]:
        """Each length follows its buffer, and a result buffer follows the other inputs."""
        plans = [each.plan for each in self.drafts]
        lengths = [each for each in plans if each.role == Role.LENGTH_OF]
        others = (each for each in plans if each.role != Role.LENGTH_OF)
        ordered = []
        for plan in sorted(others, key=lambda each: each.role == Role.BUFFER_OUT):
            ordered += [plan, *(each for each in lengths if each.partner == plan.word)]
        return ordered

    def _self(self) -> list[CallParameter]:
        """It comes last, since converting another argument may run code that closes it."""
        receiver, construction = self.spec.receiver, self.spec.construction
        if construction:
            is_taken = any(each.name == "self" for each in construction.fields)
            this = Argument("_self" if is_taken else "self", None, None)
            form = forms.Reference(construction.name)
            listed = [
                CallParameter(
                    role=Role.NEW_OBJECT, position=1, form=form, argument=this, holds=True
                )
            ]
            for position, field in enumerate(construction.fields, 2):
                listed.append(
                    CallParameter(
                        role=Role.FIELD_VALUE, position=position, form=field.form, argument=field
                    )
                )
            return listed
        if receiver is None:
            return []
        form = forms.Reference(receiver.name, receiver.const, is_shallow=receiver.is_shallow)
        parameter = CallParameter(
            role=Role.IN,
            word=1,
            position=1,
            form=form,
            argument=Argument("self", None, form),
            is_object=True,
        )
        return [self.lifetimes.mark_receiver(parameter)]

    def _extra_words(self, listed: list[CallParameter], *, has_status: bool) -> list[CallParameter]:
        construction, extra = self.spec.construction, []
        if any(each.has_native_default for each in listed):
            extra.append(CallParameter(role=Role.GIVEN_COUNT, ctype="int"))
        if arena := self.lifetimes.arena():
            extra.append(arena)
        if construction and construction.has_subclass:
            form = forms.Reference(construction.name)
            extra.append(CallParameter(role=Role.OVERRIDDEN_SLOTS, ctype=TEXT, form=form))
            extra.append(CallParameter(role=Role.LINK_TOKEN, form=form))
        if has_status:
            extra.append(CallParameter(role=Role.FAILURE_CELL))
        if step("pack", self.result.wire) in self.result.steps:
            extra.append(CallParameter(role=Role.RESULT_ROOM))
        first = 1 + sum(each.word > 0 for each in listed)
        return [replace(each, word=word) for word, each in enumerate(extra, first)]

    def _remaining_contract(self) -> Contract:
        result, receiver = self.contract.result, self.contract.receiver
        if self.lifetimes.lender is None:
            result, receiver = (
                replace(result, borrows=None),
                replace(receiver, lends=None, watch=None),
            )
        return replace(
            self.contract,
            parameters=tuple(each.facts for each in self.drafts),
            result=result,
            receiver=receiver,
        )
