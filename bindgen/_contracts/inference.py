"""Finds each function's contract, in the rules, in its attributes and in its types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._diagnostics import error, suggest
from .._model.declarations import Field, Function, Model, Parameter, Trait, Variable
from .._model.frozen import replace
from .._model.types import (
    Array,
    Pointer,
    RecordType,
    Reference,
    Standard,
    Type,
    holds_unique_ptr,
    referent,
    standard,
)
from .._preset.schema import Raises, UserData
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
from .declared import Declared
from .expressions import names_in
from .field_rules import FieldRules
from .files import with_files
from .fitting import fits
from .freeing import Freeing
from .lifetimes import Lifetimes
from .rule_book import RuleBook
from .selectors import places_named
from .statuses import misfit
from .user_data import is_evident, is_untyped, place_in_callback, signature_of, with_user_data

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
        self.freeing = Freeing(model, book)
        self.fields = FieldRules(model, book)
        self.fields.check()
        self.declared = Declared(model, book)

    def of_function(self, function: Function) -> Contract:
        lender = Lender.RECEIVER if function.role == "method" else Lender.ARGUMENTS
        contract = unruled_contract(function.parameters, lender)
        if self._book.has_rules(function):
            contract = _RuleReader(self._book, function).apply(contract)
        owner = self._model.records.get(function.owner or "")
        if owner and Trait.WAITS in owner.traits and function.role != "static":
            contract = replace(contract, blocking=contract.blocking or _FROM_TYPES)
        contract = with_user_data(self.freeing.of_function(function, contract), function)
        if contract.result.length and self._model.language == "c++":
            # It lends a container's elements as a span does.
            function = replace(function, result=standard("span", referent(function.result)))
        contract = self.declared.of_function(function, contract)
        return self.declared.with_bounds(function, self._with_lifetimes(function, contract))

    def _with_lifetimes(self, function: Function, contract: Contract) -> Contract:
        owner = self._model.records.get(function.owner or "")
        if owner is None or function.role != "constructor":
            return with_files(self.lifetimes.of_function(function, contract), function)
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
        facts = assignment_contract(value)
        # A copy shares the contents that are released with its source.
        if isinstance(value, RecordType) and self.freeing.is_disposed(value):
            facts = replace(facts, only_its_targets=None)
        return Contract((facts,), receiver=receiver)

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

    def _named(self, key: str, name: str | int, entry: object) -> list[int]:
        function, parameters = self._function, self._function.parameters
        places = places_named(function, name)
        if places and (entry is None or fits(function, key, entry)):
            return places
        if self._book.is_broad(function, key, entry):
            return []
        if places:
            return places
        hint = suggest(str(name), (each.name for each in parameters if each.name))
        hint = hint or f"it has {len(parameters)}, which count from 0"
        raise self._book.complain(function, key, f"it has no parameter {name!r}", hint)

    def _place(self, key: str, name: str | int, entry: object) -> int | None:
        return next(iter(self._named(key, name, entry)), None)

    def _places(self, key: str, *special: str) -> set[int]:
        names = getattr(self._effects, key) or ()
        if isinstance(names, bool):
            return set(range(len(self._function.parameters) * names))
        return {n for name in names if name not in special for n in self._named(key, name, name)}

    def _lengths(self) -> dict[int, Fact[Length]]:
        lengths = {}
        for buffer in (each for each in self._effects.buffer if each.pointer != _RESULT):
            pointer = self._place("buffer", buffer.pointer, buffer)
            place = None if pointer is None else self._place("buffer", buffer.length, None)
            if pointer is not None and place is not None:
                name = self._function.parameters[place].name or f"arg{place}"
                length = Length(place, name, buffer.capacity or None, bool(buffer.used))
                lengths[pointer] = self._fact("buffer", length)
        return lengths

    def _min_lengths(self) -> dict[int | None, Fact[str]]:
        found = {}
        for name, text in self._effects.min_length.items():
            place = self._place("min_length", int(name) if name.isdecimal() else name, None)
            found[place] = self._fact("min_length", str(text))
        return found

    def _result_length(self) -> Fact[str] | None:
        function = self._function
        for buffer in (each for each in self._effects.buffer[::-1] if each.pointer == _RESULT):
            if buffer.capacity or buffer.used:
                raise self._book.complain(function, "buffer", "a result has a length alone")
            if isinstance(function.result, Pointer):
                is_index = isinstance(buffer.length, int)
                return self._fact("buffer", f"arg{buffer.length}" if is_index else buffer.length)
            if not self._book.is_broad(function, "buffer", buffer):
                raise self._book.complain(function, "buffer", "it returns no pointer")
        return None

    def _status(self) -> Fact[Raises] | None:
        """The last rule that fits. One for many functions need not fit them all."""
        for rule in self._book.setting(self._function, "raises"):
            raises = rule.table.raises
            assert raises is not None
            if not (reason := misfit(raises, self._function)):
                return Fact(raises, Origin.RULE, rule.location)
            others = (each for each in self._book.matched_by(rule) if isinstance(each, Function))
            if not rule.table.optional and all(misfit(raises, each) for each in others):
                raise error(f"{self._function.qualified[0]}: {reason}", rule.location)
        return None

    def _hidden(self) -> dict[int, Fact[int | None]]:
        hidden = {}
        for each in self._effects.user_data:
            name, at = (each.pointer, each.argument) if isinstance(each, UserData) else (each, None)
            if (place := self._place("user_data", name, each)) is None:
                continue
            types = [parameter.type for parameter in self._function.parameters]
            rules = self._book.setting(self._function, "user_data")
            is_broad = all(self._book.is_for_many(r) for r in rules if each in r.table.user_data)
            if is_broad and not (is_untyped(types[place]) and is_evident(types, at)):
                continue
            if not is_untyped(types[place]):
                raise self._book.complain(self._function, "user_data", f"{name!r} is no void*")
            hidden[place] = self._fact("user_data", at)
        return hidden

    def _omitted(self, place: int, hidden: Mapping[int, Fact[int | None]]) -> Fact[int] | None:
        """For a callback. Its user data is the nearest, and more often after it than before."""
        signature = signature_of(self._function.parameters[place].type)
        if not (signature and hidden):
            return None
        nearest = min(hidden, key=lambda each: (abs(each - place), each < place))
        return place_in_callback(signature, hidden[nearest], self._function.qualified[0])

    def _jump_buffer(self) -> Fact[str] | None:
        """The last rule whose expression uses no parameter that only other functions have."""
        own = {each.name for each in self._function.parameters}
        for rule in self._book.setting(self._function, "setjmp"):
            text = rule.table.setjmp or ""
            foreign = (names_in(text) - own) & self._book.parameter_names(rule)
            is_unfit = self._function.variadic or self._function.role == "constructor"
            if is_unfit and not self._book.is_for_many(rule):
                message = "`setjmp` cannot guard this kind of call: wrap it in a `cpp` helper"
                raise error(f"{self._function.qualified[0]}: {message}", rule.location)
            if not (foreign or is_unfit):
                return Fact(text, Origin.RULE, rule.location)
        return None

    def _handlers(self) -> set[int]:
        parameters, places = self._function.parameters, self._places("noreturn")
        callbacks = {place for place in places if signature_of(parameters[place].type)}
        if not self._effects.noreturn:
            return callbacks
        fits = callbacks if self._effects.noreturn is True else callbacks == places
        if not (fits or self._book.is_for_many(self._book.rule(self._function, "noreturn"))):
            raise self._book.complain(self._function, "noreturn", "it names no function pointer")
        return callbacks

    def apply(self, inferred: Contract) -> Contract:
        effects = self._effects
        directions = {
            p: self._fact(key, key) for key in ("out", "inout") for p in self._places(key)
        }
        owned, kept = self._places("owned", _RESULT), self._places("keep_alive", *_RECEIVER)
        scoped, nonnull = self._places("scoped"), self._places("nonnull", _RESULT)
        last, adopted = self._places("keep_last"), self._places("adopts")
        lenders, lengths = self._places("borrows", *_RECEIVER), self._lengths()
        siblings = self._places("keep_parents", *_RECEIVER)
        hidden, handlers, status = self._hidden(), self._handlers(), self._status()
        min_lengths = self._min_lengths()
        parameters = tuple(
            ParameterContract(
                min_length=min_lengths.get(place),
                hidden=self._flag("user_data", place in hidden),
                omits=self._omitted(place, hidden),
                noreturn=self._flag("noreturn", place in handlers),
                direction=directions.get(place),
                length=lengths.get(place),
                nonnull=self._flag("nonnull", place in nonnull) or each.nonnull,
                owned=self._flag("owned", place in owned),
                kept=self._flag("keep_last", place in last, Keeping.LAST)
                or self._flag("keep_alive", place in kept, Keeping.ALL),
                adopted=self._flag("adopts", place in adopted),
                lends=self._flag("borrows", place in lenders, Lending.ITSELF),
                parents_kept=self._flag("keep_parents", place in siblings),
                scoped=self._flag("scoped", place in scoped),
            )
            for place, each in enumerate(inferred.parameters)
        )
        names_result = isinstance(effects.nonnull, list) and _RESULT in effects.nonnull
        raises_null = status and status.value.on == "null" and not status.value.ok
        result = ResultContract(
            nonnull=self._flag("nonnull", names_result) or self._flag("raises", raises_null),
            length=self._result_length(),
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
                ),
                parents_kept=self._flag("keep_parents", set(_RECEIVER) & set(effects.keep_parents)),
            ),
            free=self._fact("free", effects.free) if effects.free else None,
            as_bytes=self._flag("bytes", effects.bytes),
            status=status,
            setjmp=self._jump_buffer(),
            blocking=self._flag("blocking", effects.blocking),
        )
