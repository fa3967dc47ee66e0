"""The getters and setters of fields and variables, which are calls like any other."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._contracts.contract import Fact, Length, ParameterContract
from ..._contracts.expressions import substitute
from ..._converters import forms
from ..._converters.annotations import ANY, BYTES, STR, generic, union
from ..._converters.base import PASSED, RETURNED, Converter, UnsupportedError, Use
from ..._converters.measured import measured, trailing
from ..._converters.native import step
from ..._model.declarations import Field, Parameter, Trait, Variable
from ..._model.frozen import frozen
from ..._model.types import Array, Pointer, RecordType, Reference, Type, Void, holds_unique_ptr
from ..context import Context
from ..nodes import invocations
from ..nodes.calls import CallPlan, Capacity, ElementAccess
from .elements import plan_element_access
from .parameters import carrying_use
from .planner import plan_call
from .spec import CallSpec, Receiver


@frozen()
class Accessors:
    getter: CallPlan
    setter: CallPlan | None
    # For a const field: what an aggregate's constructor calls in place of a setter.
    initialiser: CallPlan | None = None
    elements: ElementAccess | None = None


def _is_const(type_: Type) -> bool:
    return _is_const(type_.element) if isinstance(type_, Array) else type_.const


def plan_accessors(context: Context, source: Field | Variable, symbol: str) -> Accessors:
    planner = _AccessorPlanner(context, source, symbol)
    return replace(planner.plan(), elements=planner.elements)


class _AccessorPlanner:
    def __init__(self, context: Context, source: Field | Variable, symbol: str) -> None:
        self.context, self.source, self.symbol = context, source, symbol
        self.effects = context.book.of(source)
        self.type = source.type.target if isinstance(source.type, Reference) else source.type
        rules = context.contracts.fields
        if rules.is_hidden(source):
            raise UnsupportedError("a `user_data` rule hides it", harmless=True)
        self.facts, self.length = rules.facts(source), rules.length(source)
        self.siblings = rules.siblings(source)
        self.elements: ElementAccess | None = None
        self.place: invocations.Invocation
        if isinstance(source, Field):
            self.place = invocations.Field(RecordType(source.owner or ""), source.name)
            self.bits, self.is_stored = source.bits, True
        else:
            self.place = invocations.Expression(source.expression)
            self.bits, self.is_stored = None, source.stored

    def _receiver(self, *, const: bool) -> Receiver | None:
        if not isinstance(self.source, Field):
            return None
        return Receiver(self.context.record(self.source.owner or "").name, const, None)

    def plan(self) -> Accessors:
        getter, type_ = self._getter(), self.type
        with suppress(UnsupportedError):
            if self.is_stored and not (_is_const(type_) or self.effects.readonly):
                return Accessors(getter, self._setter(getter.result, None))
            if (
                type_.const
                and type_ is self.source.type
                and not self.bits
                and self._is_of_aggregate()
            ):
                return Accessors(getter, None, self._setter(getter.result, Pointer(type_.plain())))
        return Accessors(getter, None)

    def _is_of_aggregate(self) -> bool:
        owner = self.source.owner if isinstance(self.source, Field) else None
        return owner is not None and self.context.record(owner).has(Trait.AGGREGATE)

    def _getter(self) -> CallPlan:
        type_, context = self.type, self.context
        in_place = (
            isinstance(type_, RecordType) and not context.mapping(type_.key) and self.is_stored
        )
        use = replace(RETURNED, stays=True, field=self.is_stored, as_bytes=self.effects.bytes)
        use = replace(use, user_data=bool(self.facts.user_data))
        if self.length:
            return self._measured_getter(self.length, use)
        seen = context.convert(Reference(type_) if in_place else type_, use)
        if isinstance(type_, Array) and type_.length is None and self._is_last():
            seen = trailing(seen, 0)
        if in_place and isinstance(self.source, Field) and not type_.const:
            assert isinstance(seen.form, forms.Reference)
            seen = replace(seen, form=forms.Member(seen.form.kind))
        spec = CallSpec(
            f"{self.symbol}_get",
            self.place,
            (),
            seen,
            context.contracts.of_getter(self.source, in_place=in_place),
            self._receiver(const=True),
            source=self.source,
            field_key=self.symbol,
        )
        if spec.receiver and isinstance(seen.form, forms.Number) and type_ is self.source.type:
            has_views = context.record(self.source.owner or "").has(Trait.HOLDS_POINTER)
            spec = replace(spec, receiver=replace(spec.receiver, is_shallow=has_views))
        if isinstance(self.source, Field):
            self.elements = plan_element_access(context, type_, spec, use)
        return plan_call(context, spec)

    def _is_last(self) -> bool:
        return bool(self.siblings) and self.siblings[-1] is self.source

    def _measured_getter(self, length: Fact[str], use: Use) -> CallPlan:
        type_, context, receiver = self.type, self.context, self._receiver(const=True)
        seen = measured(Pointer(type_.parts()[0]), use, context)
        # Before C99, an array that ends a struct was declared with one element.
        if isinstance(type_, Array) and (type_.length or 0) <= 1 and self._is_last():
            seen = trailing(seen, type_.length or 0)
        elif isinstance(type_, Array):
            assert isinstance(seen.form, forms.Measured)
            seen = replace(seen, form=replace(seen.form, length=type_.length or 0))
        text = substitute(length.value, {each.name: f"self->{each.name}" for each in self.siblings})
        contract = context.contracts.of_getter(self.source, in_place=False)
        result = replace(contract.result, length=replace(length, value=text))
        spec = CallSpec(
            f"{self.symbol}_get",
            self.place,
            (),
            seen,
            replace(contract, result=result),
            receiver and replace(receiver, type=RecordType(self.source.owner or "")),
            source=self.source,
            field_key=self.symbol,
        )
        return plan_call(context, spec)

    def _counter(self) -> Field | None:
        name = self.length and self.length.value.strip()
        return next((each for each in self.siblings if each.name == name), None)

    def _with_length(self, spec: CallSpec) -> CallSpec:
        """Assigning a pointer sets its length too, if that is simply another field."""
        fact = self.length
        counter = self._counter()
        if not (fact and counter and isinstance(self.type, Pointer)) or counter.type.const:
            return spec
        length = Fact(Length(1, counter.name), fact.origin, fact.rule)
        facts = replace(spec.contract.parameters[0], length=length)
        place = invocations.Field(RecordType(counter.owner or ""), counter.name)
        use = replace(PASSED, bits=counter.bits, field=True)
        return replace(
            spec,
            invoke=invocations.AssignWithLength(self.place, place),
            parameters=(*spec.parameters, Parameter("length", counter.type)),
            contract=replace(spec.contract, parameters=(facts, ParameterContract())),
            converters={**spec.converters, 1: self.context.convert(counter.type, use)},
        )

    def _setter(self, seen: Converter, through: Pointer | None) -> CallPlan:
        invoke: invocations.Invocation
        if isinstance(self.type, Array):
            if self.length:
                seen = self.context.convert(self.type, replace(RETURNED, field=True))
            sent, invoke = (
                self._array_contents(self.type, seen),
                invocations.AssignArray(self.place),
            )
        else:
            sent, invoke = self._value(), invocations.Assign(self.place, through)
        contract = self.context.contracts.of_setter(self.type)
        receiver = replace(contract.receiver, is_adopter=holds_unique_ptr(self.type))
        spec = CallSpec(
            f"{self.symbol}_set",
            invoke,
            (Parameter("value", self.type),),
            Void(),
            replace(contract, receiver=receiver),
            self._receiver(const=False),
            converters={0: sent},
            field_key=self.symbol,
            ends_contents=holds_unique_ptr(self.type),
        )
        return self._with_limit(plan_call(self.context, self._with_length(spec)))

    def _with_limit(self, plan: CallPlan) -> CallPlan:
        """A length that counts an array may not grow, since the array may have no more room."""
        counter = self._counter() or self.source
        counted = self.context.contracts.fields.counted_by(counter)
        others = [each for each in counted if each is not self.source]
        if not (others and type(plan.parameters[-2].form) is forms.Integer):
            return plan
        *pointer, value, receiver = plan.parameters
        points = " || ".join(f"arg0->{each.name}" for each in others)
        text = f"{points} ? (int64_t)arg0->{counter.name} : 0x7fffffffffffffff"
        whole = Pointer(RecordType(self.source.owner or ""))
        this = replace(receiver, steps=(step("cast", whole),))
        limited = replace(value, capacity=Capacity(f"{self.symbol}_limit", text, (this,)))
        return replace(plan, parameters=(*pointer, limited, receiver))

    def _array_contents(self, array: Array, seen: Converter) -> Converter:
        if array.length is None:
            raise UnsupportedError("its length is unknown")
        is_text = isinstance(seen.form, forms.CharArray)
        return replace(
            seen,
            annotation=union(STR, BYTES) if is_text else generic("abc.Iterable", ANY),
            form=forms.ArrayContents(seen.value_form),
            steps=(),
            refers=any(
                not isinstance(each, forms.Number | forms.CharArray | forms.FixedArray)
                for each in seen.value_form.walk()
            ),
        )

    def _value(self) -> Converter:
        type_, records = self.type.plain(), self.context.model.records
        if isinstance(type_, RecordType) and Trait.ASSIGNABLE not in records[type_.key].traits:
            raise UnsupportedError("it cannot be assigned")
        use = replace(PASSED, bits=self.bits, field=True, bounded=bool(self.facts.user_data))
        sent = self.context.convert(type_, carrying_use(use, self.facts))
        if sent.lasting or (sent.value_form.settles and not isinstance(type_, Pointer)):
            raise UnsupportedError("it would point at a temporary copy")
        cast = step("cast", type_)
        needs_cast = isinstance(type_, Pointer) and sent.steps[-1:] != (cast,)
        return replace(sent, steps=(*sent.steps, *[cast] * needs_cast), copies_back=False)
