"""Finds each function's contract, in the rules, in its attributes and in its types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._diagnostics import suggest
from .._model.declarations import Field, Function, Model, Parameter, Trait, Variable
from .._model.types import Array, RecordType, Reference, Standard, Type, holds_unique_ptr
from .contract import (
    Change,
    Contract,
    Fact,
    Keeping,
    Lender,
    Lending,
    Length,
    Origin,
    ParameterContract,
    ResultContract,
)
from .lifetimes import Lifetimes
from .rule_book import RuleBook

_RESULT = "return"
_RECEIVER = ("self", "this")
_FROM_TYPES = Fact(True, Origin.TYPES)


def copies_or_moves(function: Function) -> bool:
    """Whether it is a copy or move constructor or assignment."""
    if function.role != "constructor" and function.name != "operator=":
        return False
    if not function.parameters or any(not each.default for each in function.parameters[1:]):
        return False
    source = function.parameters[0].type
    own = RecordType(function.owner or "")
    return isinstance(source, Reference) and source.target.plain() == own


def unruled_contract(
    parameters: Sequence[Parameter], lender: Lender = Lender.ARGUMENTS
) -> Contract:
    """For a call that no rule can name, such as that of a function pointer."""
    declared = Fact(True, Origin.ATTRIBUTE)
    return Contract(
        tuple(ParameterContract(nonnull=declared if each.nonnull else None) for each in parameters),
        ResultContract(borrows=Fact(lender, Origin.TYPES)),
    )


def assignment_contract(value: Type) -> ParameterContract:
    """For a value that is stored in a field or an element."""
    is_copied = _FROM_TYPES if isinstance(value, RecordType) else None
    return ParameterContract(kept=Fact(Keeping.ALL, Origin.TYPES), only_its_targets=is_copied)


class Contracts:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
        self.lifetimes = Lifetimes(model, book)
        self._free_functions = {
            free: book.where(each, "free")
            for each in model.declarations
            if (free := book.of(each).free)
        }

    def of_function(self, function: Function) -> Contract:
        lender = Lender.RECEIVER if function.role == "method" else Lender.ARGUMENTS
        contract = unruled_contract(function.parameters, lender)
        if self._book.has_rules(function):
            contract = _RuleReader(self._book, function).apply(contract)
        owner = self._model.records.get(function.owner or "")
        if owner and Trait.WAITS in owner.traits and function.role != "static":
            contract = replace(contract, blocking=contract.blocking or _FROM_TYPES)
        if function.parameters and (rule := self._free_functions.get(function.qualified[0])):
            first = replace(contract.parameters[0], released=Fact(True, Origin.RULE, rule))
            contract = replace(contract, parameters=(first, *contract.parameters[1:]))
        if owner is None or function.role != "constructor":
            return self.lifetimes.of_function(function, contract)
        if copies_or_moves(function):
            return replace(
                contract, parameters=(self.lifetimes.of_copy(owner), *contract.parameters[1:])
            )
        return self.lifetimes.of_constructor(owner, function.parameters, contract)

    def of_setter(self, value: Type) -> Contract:
        has_elements = isinstance(value, Standard) or (
            isinstance(value, RecordType) and self._model.records[value.key].contents.containers
        )
        receiver = ParameterContract(change=Change.OTHER if has_elements else None)
        return Contract((assignment_contract(value),), receiver=receiver)

    def of_getter(self, source: Field | Variable, *, in_place: bool) -> Contract:
        """It is `in_place` if Python sees the very object, and no copy."""
        type_: Type = source.type.target if isinstance(source.type, Reference) else source.type
        lender = Lender.FIELD_POINTER
        if in_place or isinstance(type_, Array):
            lender = Lender.RECEIVER
        if holds_unique_ptr(type_):
            lender = Lender.FIELD_CONTENTS
        contract = unruled_contract((), lender)
        if lender == Lender.FIELD_CONTENTS and isinstance(source, Field):
            owner = self._model.records[source.owner or ""]
            return replace(contract, receiver=self.lifetimes.of_owning_field(owner, type_))
        return contract


class _RuleReader:
    def __init__(self, book: RuleBook, function: Function) -> None:
        self._book, self._function = book, function
        self._effects = book.of(function)

    def _fact(self, key: str, value: Any = True) -> Fact[Any]:
        return Fact(value, Origin.RULE, self._book.where(self._function, key))

    def _flag(self, key: str, holds: object, value: Any = True) -> Fact[Any] | None:
        return self._fact(key, value) if holds else None

    def _place(self, key: str, name: str | int, entry: object) -> int | None:
        parameters = self._function.parameters
        for place, parameter in enumerate(parameters):
            if name in (place, parameter.name):
                return place
        if self._book.is_broad(self._function, key, entry):
            return None
        hint = suggest(str(name), (each.name for each in parameters if each.name))
        hint = hint or f"it has {len(parameters)}, which count from 0"
        raise self._book.complain(self._function, key, f"it has no parameter {name!r}", hint)

    def _places(self, key: str, *special: str) -> set[int]:
        names = getattr(self._effects, key) or ()
        if isinstance(names, bool):
            return set(range(len(self._function.parameters) * names))
        places = (self._place(key, name, name) for name in names if name not in special)
        return {place for place in places if place is not None}

    def _lengths(self) -> dict[int, Fact[Length]]:
        lengths = {}
        for buffer in self._effects.buffer:
            pointer = self._place("buffer", buffer.pointer, buffer)
            place = None if pointer is None else self._place("buffer", buffer.length, None)
            if pointer is not None and place is not None:
                name = self._function.parameters[place].name or f"arg{place}"
                length = Length(place, name, buffer.capacity or None, bool(buffer.used))
                lengths[pointer] = self._fact("buffer", length)
        return lengths

    def apply(self, inferred: Contract) -> Contract:
        effects = self._effects
        directions = {
            p: self._fact(key, key) for key in ("out", "inout") for p in self._places(key)
        }
        owned, kept = self._places("owned", _RESULT), self._places("keep_alive", *_RECEIVER)
        scoped, nonnull = self._places("scoped"), self._places("nonnull", _RESULT)
        last, adopted = self._places("keep_last"), self._places("adopts")
        lenders, lengths = self._places("borrows", *_RECEIVER), self._lengths()
        parameters = tuple(
            ParameterContract(
                direction=directions.get(place),
                length=lengths.get(place),
                nonnull=self._flag("nonnull", place in nonnull) or each.nonnull,
                owned=self._flag("owned", place in owned),
                kept=self._flag("keep_last", place in last, Keeping.LAST)
                or self._flag("keep_alive", place in kept, Keeping.ALL),
                adopted=self._flag("adopts", place in adopted),
                lends=self._flag("borrows", place in lenders, Lending.ITSELF),
                scoped=self._flag("scoped", place in scoped),
            )
            for place, each in enumerate(inferred.parameters)
        )
        names_result = isinstance(effects.nonnull, list) and _RESULT in effects.nonnull
        result = ResultContract(
            nonnull=self._flag("nonnull", names_result),
            owned=self._flag("owned", _RESULT in effects.owned)
            or self._flag("free", effects.free is not None and not effects.owned),
            borrows=self._flag("borrows", effects.borrows is not None, Lender.LISTED)
            or inferred.result.borrows,
            keeps_receiver=self._flag("keep_alive", set(_RECEIVER) & set(effects.keep_alive)),
        )
        return Contract(
            parameters,
            result,
            ParameterContract(
                lends=self._flag(
                    "borrows", set(_RECEIVER) & set(effects.borrows or ()), Lending.ITSELF
                )
            ),
            free=self._fact("free", effects.free) if effects.free else None,
            as_bytes=self._flag("bytes", effects.bytes),
            status=self._fact("raises", effects.raises) if effects.raises else None,
            blocking=self._flag("blocking", effects.blocking),
        )
