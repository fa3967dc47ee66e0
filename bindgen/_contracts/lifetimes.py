"""Adds to a contract what the types say of lifetimes: see `borrowing`, `storing` and `elements`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from .._model.declarations import Function, Model, Parameter, Record, Trait
from .._model.types import Pointer, RecordType, Reference, Type, referent
from .borrowing import Borrower, lending_through
from .contract import Contract, Fact, Keeping, Lender, Lending, Origin, ParameterContract
from .elements import change_of, frees, loop_watch, watch_of
from .reach import Reach
from .rule_book import RuleBook
from .storing import stored_in

_Value = TypeVar("_Value")


def _fact(value: _Value | None) -> Fact[_Value] | None:
    return Fact(value, Origin.TYPES) if value else None


def _is_undecided(facts: ParameterContract) -> bool:
    return not (facts.kept or facts.scoped or facts.direction or facts.adopted or facts.released)


class Lifetimes:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
        records = model.records.values()
        self._reach = Reach(model, (each.key for each in records if book.of(each).free))
        self._borrowers: dict[Type, Borrower] = {}
        self._indexed = {
            each.owner for each in model.declarations if each.name in ("operator[]", "begin")
        }

    def _borrower(self, type_: Type) -> Borrower:
        if type_ not in self._borrowers:
            self._borrowers[type_] = Borrower(self._model, self._reach, type_)
        return self._borrowers[type_]

    def _record_of(self, parameter: Type) -> Record | None:
        target = referent(parameter)
        is_object = target is not parameter and isinstance(target, RecordType)
        return self._model.records[target.key] if is_object else None  # type: ignore[attr-defined]

    def of_function(self, function: Function, contract: Contract) -> Contract:
        types = [each.type for each in function.parameters]
        facts = list(contract.parameters)
        is_method = function.role == "method"
        if is_method:
            types.insert(0, Reference(RecordType(function.owner or "", const=function.const)))
            facts.insert(0, contract.receiver)
        facts = self._with_stores(function, types, facts)
        facts = [self._with_change(function, *each) for each in zip(types, facts, strict=True)]
        if contract.result.borrows and contract.result.borrows.origin != Origin.RULE:
            facts = self._with_lenders(function.result, types, facts, is_method=is_method)
        receiver = facts.pop(0) if is_method else contract.receiver
        result = replace(contract.result, borrows=Fact(Lender.LISTED, Origin.TYPES))
        return replace(contract, parameters=tuple(facts), receiver=receiver, result=result)

    def _with_stores(
        self, function: Function, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        """Finds the first object that the call may change and that has a place for an argument."""
        # Under a rule, only a receiver is known to be the holder.
        count = int(function.role == "method") if any(each.kept for each in facts) else len(types)
        for place, (holder, own) in enumerate(zip(types[:count], facts, strict=False)):
            record = self._record_of(holder)
            if (
                record is None
                or referent(holder).const
                or own.kept
                or own.direction
                or own.released
            ):
                continue
            contents = self._reach.contents(RecordType(record.key))
            method = function if function.role == "method" and not place else None
            stored = [
                stored_in(self._reach, contents, type_, each, method)
                if other != place and _is_undecided(each)
                else each
                for other, (type_, each) in enumerate(zip(types, facts, strict=True))
            ]
            if any(each.kept for each in stored):
                stored[place] = replace(own, holds=True, size=record.size or 0)
                return stored
        return facts

    def _with_change(
        self, function: Function, type_: Type, facts: ParameterContract
    ) -> ParameterContract:
        record = self._record_of(type_)
        if record is None or referent(type_).const:
            return facts
        contents = self._reach.contents(RecordType(record.key))
        if not (contents.containers or (contents.hides and self._model.language == "c++")):
            return facts
        return replace(facts, change=change_of(function, contents))

    def _with_lenders(
        self, result: Type, types: list[Type], facts: list[ParameterContract], *, is_method: bool
    ) -> list[ParameterContract]:
        borrower = self._borrower(result)
        if not borrower.refers or self.lives_on(result):
            return facts
        found = []
        for place, (type_, each) in enumerate(zip(types, facts, strict=True)):
            record = self._record_of(type_)
            is_maker = record is not None and not (is_method and place)
            lending = borrower.lending(type_, is_maker=is_maker)
            if record and lending == Lending.ITSELF:
                watch = watch_of(
                    self._reach.contents(RecordType(record.key)),
                    record.size or 0,
                    (place.target for place in borrower.places),
                    is_container=record.key in self._indexed and not borrower.is_owned,
                    is_lookup=isinstance(result, Reference) and is_method and len(types) > 1,
                )
                each = replace(each, watch=_fact(watch))
            found.append(replace(each, lends=_fact(lending)))
        return found

    def lives_on(self, type_: Type) -> bool:
        """Whether a rule says that the objects of its class borrow nothing."""
        target = referent(self._borrower(type_).type)
        records = self._model.records
        return isinstance(target, RecordType) and self._book.of(records[target.key]).borrows == []

    def of_constructor(
        self, record: Record, parameters: Sequence[Parameter], contract: Contract
    ) -> Contract:
        borrower, facts = self._borrower(RecordType(record.key)), []
        is_ruled = contract.result.borrows and contract.result.borrows.origin == Origin.RULE
        contents = self._reach.contents(RecordType(record.key))
        is_exact = bool(contents.places) and all(each.exact for each in contents.places)
        for each, parameter in zip(contract.parameters, parameters, strict=True):
            type_ = parameter.type
            if is_ruled and each.lends:
                each = replace(each, lends=None, kept=replace(each.lends, value=Keeping.ALL))  # type: ignore[arg-type]
            if each.kept or each.scoped or each.adopted or is_ruled:
                facts.append(replace(each, closes_first=_fact(bool(each.kept))))
                continue
            lending = borrower.lending(type_, is_maker=False)
            if lending == Lending.ITSELF:
                is_certain = _fact(borrower.fits(type_))
                each = replace(each, kept=_fact(Keeping.ALL), closes_first=is_certain)
            elif lending:
                each = replace(each, lends=_fact(lending))
            elif isinstance(type_, Pointer) and (contents.hides or not is_exact):
                each = replace(each, kept=_fact(Keeping.ALL))
            elif contents.hides and self._is_view(referent(type_).plain()):
                each = replace(each, lends=_fact(Lending.ITS_TARGETS))
            facts.append(each)
        result = replace(contract.result, borrows=Fact(Lender.LISTED, Origin.TYPES))
        return replace(contract, parameters=tuple(facts), result=result)

    def _is_view(self, type_: Type) -> bool:
        return any(not each.exact for each in self._reach.contents(type_).places)

    def caution(self, function: Function, contract: Contract) -> str:
        """No header tells whether the library deletes an object that it is given a pointer to."""
        holder = self._model.records.get(function.owner or "")
        for place, (parameter, facts) in enumerate(
            zip(function.parameters, contract.parameters, strict=False)
        ):
            record = (
                self._record_of(parameter.type) if isinstance(parameter.type, Pointer) else None
            )
            is_ruled = facts.adopted or facts.released or facts.scoped
            if record is None or is_ruled or (facts.kept and facts.kept.origin == Origin.RULE):
                continue
            is_stored = facts.kept and facts.kept.value != Keeping.LAST_REFERENCE
            may_delete = frees(function) or (
                is_stored and holder and holder.contents.has_destructor
            )
            if (
                may_delete
                and Trait.DESTRUCTIBLE in record.traits
                and not referent(parameter.type).const
            ):
                name = f'"{parameter.name}"' if parameter.name else place
                return f"if it deletes what it is given, now or later, say `adopts = [{name}]`"
        return ""

    def of_copy(self, record: Record) -> ParameterContract:
        """For the source of a copy, which points where that does and never into it."""
        places = record.contents.places
        return ParameterContract(lends=_fact(lending_through(places) if places else None))

    def of_range(self, record: Record, item: Type) -> ParameterContract:
        """For the object that a loop walks."""
        contents = self._reach.contents(RecordType(record.key))
        wanted = self._reach.contents(referent(item)).stores
        watch = loop_watch(contents, record.size or 0, wanted)
        return ParameterContract(lends=_fact(Lending.ITSELF), watch=_fact(watch))

    def of_owning_field(self, record: Record, type_: Type) -> ParameterContract:
        """For the object whose field lends what a `unique_ptr` in it owns."""
        wanted = (each for part in type_.walk() for each in self._reach.contents(part).names)
        watch = watch_of(record.contents, record.size or 0, wanted, is_container=False)
        return ParameterContract(watch=_fact(watch))
