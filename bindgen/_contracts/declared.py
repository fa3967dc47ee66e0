"""What the header states for certain, in attributes and in inline bodies. Rules overrule it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from .._model.declarations import Field, Function, Model, Trait
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Signature, Standard, Type, Void, referent
from .contract import Contract, Fact, Keeping, Lending, Origin, ParameterContract
from .rule_book import RuleBook

_DECLARED = Fact(True, Origin.ATTRIBUTE)
# The C library's own ways to free what `malloc` gives.
_FREEING = ("free", "realloc", "reallocarray")
_MAY_FREE = re.compile(r"(?i)free|destr|del|release|unref|decref|close|dispos|fini|clean|drop")
_ENDS_ITSELF = re.compile(r"(?i)free|destroy|release|unref|dec_?ref|dispose|drop|delete\w*")
_Taker = tuple[Function, int]


def _pointee(type_: Type) -> Type | None:
    return type_.target.plain() if isinstance(type_, Pointer) else None


def _is_copied(result: Type) -> bool:
    """Python gets a copy of text, so nothing else can come to own that."""
    return getattr(_pointee(result), "name", "") in ("char", "wchar_t")


def _pointees_in(type_: Type) -> Iterator[Type]:
    if not isinstance(referent(type_), Signature):
        yield from (p.target for p in type_.walk() if isinstance(p, Pointer) and not p.target.const)


class Declared:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
        functions = [each for each in model.declarations if isinstance(each, Function)]
        functions = [each for each in functions if each.role != "macro"]
        self._by_name = {each.qualified[0]: each for each in functions}
        self._by_name = {each.name: each for each in functions if not each.owner} | self._by_name
        # By a function's id and a parameter's place.
        self._released: dict[tuple[int, int], Fact[bool]] = {}
        # By a function's id, what frees its result. None is the class's destructor.
        self._owned: dict[int, Fact[str | None]] = {}
        self._families: dict[str, list[_Taker]] = defaultdict(list)
        for each in functions:
            for place, parameter in enumerate(each.parameters):
                if parameter.frees:
                    self._families[parameter.frees].append((each, place))
        for each in functions:
            self._read_attributes(each)
        if makers := [
            each for each in functions if each.body.fresh and id(each) not in self._owned
        ]:
            self._read_bodies(makers, functions)

    def owns_result(self, function: Function) -> bool:
        return id(function) in self._owned

    def _is_ruled(self, function: Function) -> bool:
        effects, target = self._book.of(function), _pointee(function.result)
        is_lent = effects.borrows is not None
        if isinstance(target, RecordType):
            is_lent |= self._book.of(self._model.records[target.key]).borrows == []
        return is_lent or "return" in effects.owned or bool(effects.free and not effects.owned)

    def _read_attributes(self, function: Function) -> None:
        attributes = function.attributes
        takers = [(self._by_name.get(name), name, place) for name, place in attributes.deallocators]
        takers += [
            (f, f.qualified[0], place) for f, place in self._families.get(attributes.family, ())
        ]
        takers += [(None, "free", 0)] * (attributes.family == "malloc")
        for taker, _, place in takers:
            if taker is not None:
                self._released[id(taker), place] = _DECLARED
        calls = (self._call(function, *each) for each in takers)
        free = next(filter(None, calls), None)
        if free and isinstance(function.result, Pointer) and not self._is_ruled(function):
            self._owned[id(function)] = Fact(free, Origin.ATTRIBUTE)

    def _call(self, maker: Function, taker: Function | None, name: str, place: int) -> str | None:
        """How to free the maker's result, if the maker has all the other arguments for that."""
        if name in _FREEING:
            return "free"
        if taker is None or len(taker.parameters) == 1:
            return None if place else taker.qualified[0] if taker else name
        # Such a function gives the memory a new size, and another frees it.
        if isinstance(taker.result, Pointer) or taker.role == "method":
            return None
        arguments = []
        for other, wanted in enumerate(taker.parameters):
            alike = [each.name for each in maker.parameters if each.type == wanted.type]
            is_object = isinstance(_pointee(wanted.type), RecordType) and len(alike) == 1
            if (
                other != place
                and not (is_object and alike[0])
                and not (wanted.name and wanted.name in alike)
            ):
                return None
            arguments.append("value" if other == place else alike[0] if is_object else wanted.name)
        return f"{taker.qualified[0]}({', '.join(arguments)})"

    def _read_bodies(self, makers: list[Function], functions: list[Function]) -> None:
        takers: dict[Type, list[_Taker]] = defaultdict(list)
        for each in functions:
            for place, parameter in enumerate(each.parameters):
                for taken in _pointees_in(parameter.type):
                    takers[taken].append((each, place))
        fields = (each for each in self._model.declarations if isinstance(each, Field))
        stored = {target for each in fields for target in _pointees_in(each.type)}
        # An object that may delete itself cannot be Python's to delete.
        stored |= {RecordType(each.owner or "") for each in functions if _may_end_itself(each)}
        for maker in (each for each in makers if not self._is_ruled(each)):
            target = _pointee(maker.result)
            assert target is not None
            own = [each for kind in self._kinds(target) for each in takers[kind]]
            freeing = [each for each in (*own, *takers[Void()]) if _fate(*each) == "frees"]
            is_safe = _is_copied(maker.result) or not (
                stored.intersection(self._kinds(target))
                or any(_may_take_over(*each) for each in own)
                or any(
                    _may_free(f, n) for f, n in takers[Void()] if (id(f), n) not in self._released
                )
            )
            if is_safe and (fact := self._freeing_body(maker, target, freeing)):
                self._owned[id(maker)] = fact
                if not _is_copied(maker.result):
                    certain = Fact(True, Origin.BODY)
                    self._released |= {(id(taker), place): certain for taker, place in freeing}

    def _kinds(self, target: Type) -> list[Type]:
        """It, and the classes as which it can be passed."""
        if not isinstance(target, RecordType):
            return [target]
        ancestors = self._model.ancestors(self._model.records[target.key])
        return [target, *(RecordType(each.key) for each in ancestors)]

    def _freeing_body(
        self, maker: Function, target: Type, freeing: list[_Taker]
    ) -> Fact[str | None] | None:
        """The library's own function comes first: it may free the members, or keep a count."""
        record = self._model.records[target.key] if isinstance(target, RecordType) else None
        if record and self._book.of(record).free:
            return Fact(None, Origin.BODY)
        fitting = [taker for taker, _ in freeing if _pairs_with(taker, maker)]
        if fitting:
            best = max(
                fitting, key=lambda each: (bool(_MAY_FREE.search(each.name)), -len(each.name))
            )
            return Fact(best.qualified[0], Origin.BODY)
        if maker.body.fresh == "free":
            return None if isinstance(target, Standard) else Fact("free", Origin.BODY)
        if record is None or maker.body.fresh == "delete[]":
            is_plain = record is None and not isinstance(target, Standard | Void)
            text = f"{maker.body.fresh} value" if is_plain else None
            return Fact(text, Origin.BODY) if is_plain or maker.body.fresh == "delete" else None
        is_whole = (
            Trait.POLYMORPHIC not in record.traits or Trait.VIRTUAL_DESTRUCTOR in record.traits
        )
        can_delete = is_whole and Trait.DESTRUCTIBLE in record.traits and not record.pointer
        return Fact(None, Origin.BODY) if can_delete else None

    def of_function(self, function: Function, contract: Contract) -> Contract:
        result, free = contract.result, contract.free
        if function.attributes.returns_nonnull and not result.nonnull:
            result = replace(result, nonnull=_DECLARED)
        owned = self._owned.get(id(function))
        # A rule's `free` for the outputs would be taken for the result's too.
        if owned and not any(each.owned for each in contract.parameters):
            result = replace(result, owned=Fact(True, owned.origin))
            free = Fact(owned.value, owned.origin) if owned.value else None
        parameters = tuple(
            self._of_parameter(function, place, facts)
            for place, facts in enumerate(contract.parameters)
        )
        return replace(contract, parameters=parameters, result=result, free=free)

    def _of_parameter(
        self, function: Function, place: int, facts: ParameterContract
    ) -> ParameterContract:
        parameter = function.parameters[place]
        if facts.released or facts.adopted or facts.disposed or facts.kept or facts.scoped:
            return facts
        is_standard = (
            not place and function.qualified[0] in _FREEING and function.role == "function"
        )
        if is_standard or parameter.frees or parameter.holds:
            return replace(facts, released=_DECLARED)
        released = self._released.get((id(function), place))
        # Memory that a rule says is Python's must not be freed again after such a body has.
        if _fate(function, place) == "frees" and not isinstance(
            _pointee(parameter.type), RecordType
        ):
            released = Fact(True, Origin.BODY)
        return replace(facts, released=released) if released else facts

    def with_bounds(self, function: Function, contract: Contract) -> Contract:
        """Adds each `lifetimebound` to what the types say that the result needs."""
        marked = [each.lifetimebound for each in function.parameters]
        if not (any(marked) or function.attributes.lifetimebound):
            return contract
        if self._book.of(function).borrows is not None:
            return contract
        result, type_ = contract.result, function.result
        record = self._model.records[type_.key] if isinstance(type_, RecordType) else None
        # An object that shows no pointer cannot borrow, but it can keep.
        keeps = bool(result.owned or (record and Trait.HOLDS_POINTER not in record.traits))
        keeps |= function.role == "constructor"

        def bound(facts: ParameterContract) -> ParameterContract:
            if keeps:
                return replace(
                    facts,
                    kept=Fact(Keeping.ALL, Origin.ATTRIBUTE),
                    closes_first=_DECLARED,
                    lends=None,
                )
            return replace(facts, lends=Fact(Lending.ITSELF, Origin.ATTRIBUTE))

        parameters = tuple(
            bound(f) if m else f for f, m in zip(contract.parameters, marked, strict=False)
        )
        if not function.attributes.lifetimebound:
            return replace(contract, parameters=parameters)
        if keeps:
            return replace(
                contract, parameters=parameters, result=replace(result, keeps_receiver=_DECLARED)
            )
        return replace(contract, parameters=parameters, receiver=bound(contract.receiver))


def _pairs_with(taker: Function, maker: Function) -> bool:
    """Whether a function that frees its argument is the one for the maker's results."""
    if len(taker.parameters) != 1 or taker.role == "method" or not isinstance(taker.result, Void):
        return False
    is_typed = isinstance(_pointee(taker.parameters[0].type), RecordType)
    return is_typed or bool(taker.body.variables & maker.body.variables)


def _fate(function: Function, place: int) -> str:
    is_direct = isinstance(referent(function.parameters[place].type), Void | RecordType)
    fates = function.body.fates
    is_plain = is_direct or not isinstance(
        referent(function.parameters[place].type), Pointer | Standard
    )
    return fates[place] if is_plain and place < len(fates) else "unknown"


def _may_free(function: Function, place: int) -> bool:
    return _fate(function, place) == "unknown" and bool(_MAY_FREE.search(function.name))


def _may_end_itself(function: Function) -> bool:
    is_named = not function.parameters and _ENDS_ITSELF.fullmatch(function.name)
    return function.role == "method" and bool(is_named or function.body.deletes_this)


def _may_take_over(function: Function, place: int) -> bool:
    """A function whose body is hidden is trusted only with the object that it is a method of."""
    if _fate(function, place) != "unknown":
        return False
    is_subject = not place and function.role == "function" and not function.body.fates
    is_object = isinstance(referent(function.parameters[place].type), RecordType)
    return not (is_subject and is_object) or _may_free(function, place)
