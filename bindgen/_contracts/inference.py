"""Finds each function's contract, in the rules, in its attributes and in its types."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._diagnostics import suggest
from .._model.declarations import Field, Function, Model, Parameter, Record, Trait, Variable
from .._model.types import Array, Pointer, RecordType, Reference, Type, holds_unique_ptr
from .contract import (
    Contract,
    Fact,
    Flag,
    Lender,
    Length,
    Origin,
    ParameterContract,
    ResultContract,
)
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


def with_kept_arguments(
    contract: Contract, record: Record, parameters: Sequence[Parameter]
) -> Contract:
    """A new object may go on using a pointer, and any other argument if it has a place for one."""
    may_refer = Trait.MAY_REFER in record.traits
    facts = [
        replace(each, kept=_FROM_TYPES)
        if not (each.kept or each.scoped) and (may_refer or isinstance(parameter.type, Pointer))
        else each
        for each, parameter in zip(contract.parameters, parameters, strict=True)
    ]
    return replace(contract, parameters=tuple(facts))


def assignment_contract(*, keeps: bool = True) -> ParameterContract:
    """For a value that is stored in a field or an element."""
    return ParameterContract(kept=_FROM_TYPES if keeps else None)


class Contracts:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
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
        if function.role == "constructor" and not copies_or_moves(function):
            record = self._model.records[function.owner or ""]
            contract = with_kept_arguments(contract, record, function.parameters)
        if function.parameters and (rule := self._free_functions.get(function.qualified[0])):
            first = replace(contract.parameters[0], released=Fact(True, Origin.RULE, rule))
            contract = replace(contract, parameters=(first, *contract.parameters[1:]))
        return contract

    def of_getter(self, source: Field | Variable, *, in_place: bool) -> Contract:
        """It is `in_place` if Python sees the very object, and no copy."""
        type_: Type = source.type.target if isinstance(source.type, Reference) else source.type
        lender = Lender.FIELD_POINTER
        if in_place or isinstance(type_, Array):
            lender = Lender.RECEIVER
        if holds_unique_ptr(type_):
            lender = Lender.FIELD_CONTENTS
        return unruled_contract((), lender)


class _RuleReader:
    def __init__(self, book: RuleBook, function: Function) -> None:
        self._book, self._function = book, function
        self._effects = book.of(function)

    def _fact(self, key: str, value: Any = True) -> Fact[Any]:
        return Fact(value, Origin.RULE, self._book.where(self._function, key))

    def _flag(self, key: str, holds: object) -> Flag:
        return self._fact(key) if holds else None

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
        names = getattr(self._effects, key)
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
        lengths = self._lengths()
        parameters = tuple(
            ParameterContract(
                direction=directions.get(place),
                length=lengths.get(place),
                nonnull=self._flag("nonnull", place in nonnull) or each.nonnull,
                owned=self._flag("owned", place in owned),
                kept=self._flag("keep_alive", place in kept),
                scoped=self._flag("scoped", place in scoped),
            )
            for place, each in enumerate(inferred.parameters)
        )
        names_result = isinstance(effects.nonnull, list) and _RESULT in effects.nonnull
        result = ResultContract(
            nonnull=self._flag("nonnull", names_result),
            owned=self._flag("owned", _RESULT in effects.owned)
            or self._flag("free", effects.free is not None and not effects.owned),
            borrows=inferred.result.borrows,
            keeps_receiver=self._flag("keep_alive", set(_RECEIVER) & set(effects.keep_alive)),
        )
        return Contract(
            parameters,
            result,
            free=self._fact("free", effects.free) if effects.free else None,
            as_bytes=self._flag("bytes", effects.bytes),
            status=self._fact("raises", effects.raises) if effects.raises else None,
            blocking=self._flag("blocking", effects.blocking),
        )
