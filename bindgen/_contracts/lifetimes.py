"""Adds to a contract what the types say of lifetimes: see `borrowing`, `storing` and `elements`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import TypeVar

from .._model.contents import FUNCTION, Contents
from .._model.declarations import Function, Model, Parameter, Record, Trait
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Reference, Signature, Standard, Type, referent
from .borrowing import Borrower, lending_through
from .contract import (
    Change,
    Contract,
    Ending,
    Fact,
    Keeping,
    Lender,
    Lending,
    Origin,
    ParameterContract,
    Watch,
)
from .elements import (
    adds,
    callback_watch,
    change_of,
    copies,
    frees,
    looks_up_position,
    loop_watch,
    watch_of,
    with_nested,
)
from .filling import is_fillable, may_fill, views_of
from .reach import Reach, is_inline
from .rule_book import RuleBook
from .storing import copied_places, stored_in, stored_in_statics
from .targets import FixedPointers, borrower_watches, chained, loop_target_watch, target_watches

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
        self._fixed = FixedPointers(model)
        self._borrowers: dict[Type, Borrower] = {}
        self._indexed = {
            each.owner for each in model.declarations if each.name in ("operator[]", "begin")
        }
        # Another thread may be changing these while Python runs.
        self._concurrent = {
            name
            for each in model.declarations
            if isinstance(each, Function) and book.of(each).blocking
            for type_ in (RecordType(each.owner or ""), *(p.type for p in each.parameters))
            if isinstance(target := referent(type_), RecordType) and target.key in model.records
            for name in model.records[target.key].contents.stores
            if isinstance(name, int)
        }

    def _contents(self, record: Record) -> Contents:
        contents = self._reach.contents(RecordType(record.key))
        is_concurrent = not self._concurrent.isdisjoint(contents.names)
        return replace(contents, is_concurrent=True) if is_concurrent else contents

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
        facts = self._with_cell_lenders(types, facts)
        facts = self._with_fills(types, facts, is_method=is_method)
        facts = self._with_adopter(types, facts)
        facts = self._with_exchanges(function, types, facts)
        facts = self._with_callback_watches(function, types, facts)
        facts = [self._with_change(function, *each) for each in zip(types, facts, strict=True)]
        if contract.result.borrows and contract.result.borrows.origin != Origin.RULE:
            facts = self._with_lenders(function, types, facts)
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
            if record is None or referent(holder).const or own.kept or own.released:
                continue
            contents = self._contents(record)
            method = function if function.role == "method" and not place else None
            stored = [
                stored_in(self._reach, contents, record.size or 0, type_, each, method)
                if other != place and _is_undecided(each)
                else each
                for other, (type_, each) in enumerate(zip(types, facts, strict=True))
            ]
            if any(each.kept for each in stored):
                stored[place] = replace(own, holds=True)
                return [
                    replace(each, size=given.size or 0) if (given := self._record_of(t)) else each
                    for t, each in zip(types, stored, strict=True)
                ]
        return self._with_static_stores(function, types, facts)

    def _with_static_stores(
        self, function: Function, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        owner = self._model.records.get(function.owner or "") if function.role == "static" else None
        if not (owner and owner.static_places) or any(each.kept for each in facts):
            return facts
        stored = [
            stored_in_statics(self._reach, owner.static_places, type_, each)
            if _is_undecided(each)
            else each
            for type_, each in zip(types, facts, strict=True)
        ]
        # The planner would take any other object of the call for the one that keeps them.
        others = (t for t, each in zip(types, stored, strict=True) if not each.kept)
        has_others = any(isinstance(referent(t), RecordType) for t in (*others, function.result))
        return facts if has_others else stored

    def _with_cell_lenders(
        self, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        """A pointer or a container that the call writes borrows as a result does."""
        cells = {
            place: self._borrower(target)
            for place, (type_, each) in enumerate(zip(types, facts, strict=True))
            if isinstance(target := referent(type_), Pointer | Standard)
            if target is not type_ and not (target.const or each.owned or each.length)
        }

        def lends(place: int, type_: Type) -> bool:
            if own := cells.get(place):
                # A container comes back with the pointers that it was given.
                return isinstance(own.type, Standard) and not all(p.exact for p in own.places)
            return any(it.places and it.lending(type_, is_maker=False) for it in cells.values())

        return [
            self._lending_to(cells.values(), type_, each) if lends(place, type_) else each
            for place, (type_, each) in enumerate(zip(types, facts, strict=True))
        ]

    def _lending_to(
        self, cells: Iterable[Borrower], type_: Type, facts: ParameterContract
    ) -> ParameterContract:
        record, watch = self._record_of(type_), None
        if record and not record.pointer:
            contents = self._contents(record)
            lent = [(it, it.lending(type_, is_maker=False)) for it in cells if not it.is_smart]
            wanted = [p.target for it, how in lent if how == Lending.ITSELF for p in it.places]
            watch = watch_of(contents, 0, wanted) if wanted else None
            others = (
                each
                for it, how in lent
                if how
                for each in borrower_watches(self._reach, contents, it, how, is_result=False)
            )
            watch = chained(watch, dict.fromkeys(others))
        return replace(facts, lends_to_cells=True, cell_watch=watch or facts.cell_watch)

    def _with_fills(
        self, types: list[Type], facts: list[ParameterContract], *, is_method: bool
    ) -> list[ParameterContract]:
        """A struct that the call may fill borrows from the other arguments, as a cell does."""
        structs = {
            place: record
            for place, (type_, each) in enumerate(zip(types, facts, strict=True))
            if place >= is_method and (record := self._record_of(type_))
            if not (referent(type_).const or each.adopted or each.released or each.length)
            if is_fillable(self._model, self._reach, record)
        }
        # Of two kinds, the first is taken for the source, such as a scanner beside its token.
        if not is_method and len({each.key for each in structs.values()}) > 1:
            del structs[min(structs)]
        facts = list(facts)
        for place, record in structs.items():
            borrower = self._borrower(RecordType(record.key))
            for other, (type_, each) in enumerate(zip(types, facts, strict=True)):
                is_object = self._record_of(type_) is not None
                is_kept = facts[place].holds and each.kept and not is_object
                is_apart = other in structs or each.scoped or each.adopted or each.released
                if not (is_kept or is_apart) and may_fill(self._reach, borrower, type_):
                    facts[other] = self._lending_to([borrower], type_, each)
                    facts[place] = replace(facts[place], is_filled=True, views=views_of(record))
        return facts

    def _with_adopter(
        self, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        """Finds the first object that could come to own what the call hands over."""
        given = [
            each.parts()[0]
            for type_ in types
            for each in type_.walk()
            if getattr(each, "template", "") == "unique_ptr"
        ]
        given += (referent(type_) for type_, each in zip(types, facts, strict=True) if each.adopted)
        names = frozenset().union(*(self._reach.contents(each).names for each in given))
        for place, type_ in enumerate(types if given else ()):
            record = self._record_of(type_)
            if record and not (referent(type_).const or facts[place].adopted):
                contents = self._contents(record)
                pointed = (each.target for each in contents.places)
                if contents.hides or names & contents.stores.union(pointed):
                    return [
                        *facts[:place],
                        replace(facts[place], is_adopter=True),
                        *facts[place + 1 :],
                    ]
        return facts

    def _with_exchanges(
        self, function: Function, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        """Pointers may also be copied into an object that is not the holder, as `swap` does."""
        objects = {
            place: self._contents(record)
            for place, (type_, each) in enumerate(zip(types, facts, strict=True))
            if (record := self._record_of(type_))
            and record.contents.places
            and not (each.direction or each.adopted or each.released or each.scoped)
            and (not each.kept or each.only_its_targets)
            and (isinstance(type_, Reference) or copies(function))
        }
        facts = list(facts)
        for (place, taker), (other, giver) in permutations(objects.items(), 2):
            is_related = taker.names & giver.stores or giver.names & taker.stores
            is_borrowed = facts[place].is_filled and facts[other].lends_to_cells
            if (
                is_borrowed
                or referent(types[place]).const
                or (facts[place].holds and facts[other].kept)
            ):
                continue
            if is_related and copied_places(self._reach, taker, referent(types[other])):
                own = taker.layout if is_inline(taker.layout) and not taker.hides else ()
                facts[place] = replace(facts[place], takes=True, own_pointers=own)
                facts[other] = replace(facts[other], gives=True)
        return facts

    def _with_callback_watches(
        self, function: Function, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        """A callback that is lent an element may change its container."""
        given = [part for each in function.parameters for part in each.type.walk()]
        signatures = [each for each in given if isinstance(each, Signature)]
        wanted = [
            name
            for signature in signatures
            for record in filter(None, map(self._record_of, signature.parameters))
            for name in record.contents.names
        ]
        has_visitor = any(
            record and record.contents.has_virtuals
            for record in (self._record_of(each.type) for each in function.parameters)
        )
        found = []
        for type_, each in zip(types, facts, strict=True):
            record = self._record_of(type_)
            if record and not (each.adopted or each.released):
                has_closure = any(FUNCTION in part.targets for part in record.contents.layout)
                if wanted or has_visitor or has_closure:
                    contents = self._contents(record)
                    own = callback_watch(contents, record.size or 0, wanted)
                    others = target_watches(self._reach, contents, wanted, "object")
                    each = replace(each, callback_watch=chained(own, others))
            found.append(each)
        return found

    def _with_change(
        self, function: Function, type_: Type, facts: ParameterContract
    ) -> ParameterContract:
        record = self._record_of(type_)
        if record is None or referent(type_).const:
            return facts
        # The run-time watches a smart pointer itself, and needs only to know when to look.
        if record.pointer:
            return replace(facts, change=Change.LOOKS_UP)
        contents = self._reach.contents(RecordType(record.key))
        if not (contents.containers or (contents.hides and self._model.language == "c++")):
            return facts
        contains = self._reach.class_bits(
            name for each in contents.containers for name in each.elements
        )
        return replace(facts, change=change_of(function, contents), contains=contains)

    def _with_lenders(
        self, function: Function, types: list[Type], facts: list[ParameterContract]
    ) -> list[ParameterContract]:
        result, is_method = function.result, function.role == "method"
        borrower = self._borrower(result)
        if not borrower.refers or self.lives_on(result):
            return facts
        found = []
        for place, (type_, each) in enumerate(zip(types, facts, strict=True)):
            record = self._record_of(type_)
            is_maker = record is not None and not (is_method and place)
            lending = borrower.lending(type_, is_maker=is_maker)
            if record and lending == Lending.ITSELF:
                each = replace(
                    each, shares=borrower.shares(type_), back_pointers=borrower.back_pointers(type_)
                )
            if record and lending and not (borrower.is_smart or record.pointer):
                own = self._own_watch(function, record) if lending == Lending.ITSELF else None
                contents = self._contents(record)
                others = borrower_watches(self._reach, contents, borrower, lending, is_result=True)
                each = replace(each, watch=_fact(chained(own, others)))
            found.append(replace(each, lends=_fact(lending)))
        return found

    def _own_watch(self, function: Function, lender: Record) -> Watch | None:
        borrower, contents = self._borrower(function.result), self._contents(lender)
        wanted = frozenset(place.target for place in borrower.places)
        watch = watch_of(
            contents,
            lender.size or 0,
            wanted,
            hidden=self._hidden_ending(function, lender),
            is_address=self._record_of(function.result) is not None,
            follows=borrower.lends_only_objects,
        )
        if watch and not (adds(function) or function.name == "operator[]"):
            return with_nested(self._reach, watch, contents, wanted)
        return watch

    def _hidden_ending(self, function: Function, owner: Record) -> Ending | None:
        """For a result that may be in a container which `owner` hides."""
        if owner.key in self._indexed and not self._borrower(function.result).is_owned:
            return Ending.ANY_CHANGE
        if not isinstance(function.result, Reference) or function.role != "method":
            return None
        if looks_up_position(function):
            return Ending.ANY_CHANGE
        return Ending.ANY_REMOVAL if function.parameters else None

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
                each = replace(each, is_fixed=self._fixed.has_place(record, type_))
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
        # An item may be a reference to a pointer.
        item = referent(item) if self._record_of(referent(item)) else item
        inside, follows = self._reach.contents(referent(item)), self._record_of(item) is not None
        wanted = inside.names if follows else inside.stores
        contents = self._contents(record)
        watch = loop_watch(contents, record.size or 0, wanted, follows=follows)
        watch = watch or loop_target_watch(self._reach, contents, wanted)
        return ParameterContract(lends=_fact(Lending.ITSELF), watch=_fact(watch))

    def of_owning_field(self, record: Record, type_: Type) -> ParameterContract:
        """For the object whose field lends what a `unique_ptr` in it owns."""
        wanted = (each for part in type_.walk() for each in self._reach.contents(part).names)
        watch = watch_of(
            self._contents(record),
            record.size or 0,
            wanted,
            follows=self._borrower(Reference(type_)).lends_only_objects,
        )
        return ParameterContract(watch=_fact(watch))
