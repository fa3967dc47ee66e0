"""How the text of a `free` or `dispose` rule is called, and what calling its function does."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._model.declarations import Declaration, Function, Model, Parameter, Record
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Type, Void, referent
from .contract import Contract, Disposal, Fact, Origin, ParameterContract
from .expressions import split_call
from .rule_book import RuleBook
from .selectors import places_named

_METHOD = re.compile(r"value->(\w+)\(\)")
_NAME = re.compile(r"[\w:<>, ]+")


def _pointee(type_: Type) -> Type | None:
    return type_.target.plain() if isinstance(type_, Pointer) else None


def _passing(parameter: Type, target: Type) -> str | None:
    """How a parameter takes `value`, which is a pointer to `target`."""
    if (pointee := _pointee(parameter)) is None:
        return "*value" if referent(parameter).plain() == target else None
    if pointee == target:
        return "value"
    return "&value" if _pointee(pointee) == target else None


def _untyped_passing(parameter: Type) -> str | None:
    return {"value": "value", "&value": "(void**)&value"}.get(_passing(parameter, Void()) or "")


def _struct_in(type_: Type) -> RecordType | None:
    """The struct that a value, a pointer or a reference is of."""
    target = referent(type_).plain()
    return target if isinstance(target, RecordType) else None


class Freeing:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
        self._functions: dict[str, list[Function]] = defaultdict(list)
        self._handed_out: set[Type | None] = set()
        for each in model.declarations:
            if isinstance(each, Function):
                self._functions[each.qualified[0]].append(each)
                self._handed_out.update(_handed_out(each))
        # By a function's name and a parameter's place, what a call does to that argument.
        self._released: dict[tuple[str, int], Fact[bool]] = {}
        # By a class's key and a method's name, for one that frees its own object.
        self._releasing_methods: dict[tuple[str, str], Fact[bool]] = {}
        self._disposed: dict[tuple[str, int], Fact[Disposal]] = {}
        for each in model.declarations:
            if book.of(each).free or book.of(each).dispose:
                self._note_rules(each)

    def _taker(self, name: str, target: Type) -> tuple[Function, int, str] | None:
        """The only function of that name, the place at which it takes the value, and how."""
        functions = self._functions.get(name.removeprefix("::"), [])
        if len(functions) != 1:
            return None
        types = [each.type for each in functions[0].parameters]
        typed = [(place, _passing(each, target)) for place, each in enumerate(types)]
        # An allocator's own `void*` comes before the memory that it is to free.
        required = types[: sum(not each.default for each in functions[0].parameters) or 1]
        untyped = [(place, _untyped_passing(each)) for place, each in enumerate(required)][::-1]
        found = ((functions[0], place, how) for place, how in (*typed, *untyped) if how)
        return next(found, None)

    def expression(self, text: str, target: Type, given: Sequence[Parameter] = ()) -> str:
        """A C expression that frees `value`. Its context is among the `given` parameters."""
        if not _NAME.fullmatch(text):
            return text
        if (taker := self._taker(text, target)) is None:
            return f"{'__builtin_free' if text == 'free' else text}(value)"
        function, own, passing = taker
        arguments = [
            passing if place == own else _context_for(each, given)
            for place, each in enumerate(function.parameters)
            if place <= own or not each.default
        ]
        return f"{text}({', '.join(arguments)})"

    def _subject(self, text: str, target: Type) -> tuple[str, int]:
        """The function that `text` calls, and the place of the value among its arguments."""
        callee, arguments = split_call(self.expression(text, target)) or (text, [])
        places = (n for n, each in enumerate(arguments) if re.search(r"\bvalue\)*$", each))
        return callee.removeprefix("__builtin_"), next(places, 0)

    def disposal_of(self, key: str) -> Fact[Disposal] | None:
        """What the rules of a class say of the contents of a struct that Python holds."""
        record, target = self._model.records[key], RecordType(key)
        effects = self._book.of(record)
        if effects.dispose:
            return self._disposal(record, "dispose", target)
        taker = self._taker(effects.free, target) if effects.free else None
        is_by_value = taker and taker[0].parameters[taker[1]].type.plain() == target
        if effects.free and record.size and (is_by_value or target not in self._handed_out):
            return self._disposal(record, "free", target)
        return None

    def is_disposed(self, type_: RecordType) -> bool:
        return any(each.value.type == type_.plain() for each in self._disposed.values())

    def _disposal(self, source: Declaration, key: str, target: RecordType) -> Fact[Disposal]:
        text = self.expression(getattr(self._book.of(source), key), target)
        disposal = Disposal(text, target, closes=key == "free")
        return Fact(disposal, Origin.RULE, self._book.where(source, key))

    def _own_disposal(self, function: Function, type_: Type) -> Fact[Disposal] | None:
        """What a function's own rule says of a struct that it fills or returns."""
        effects, target = self._book.of(function), _struct_in(type_)
        key = "dispose" if effects.dispose else "free"
        if target is None or not (text := getattr(effects, key)):
            return None
        is_other = text in self._functions and self._taker(text, target) is None
        return None if is_other else self._disposal(function, key, target)

    def _note_rules(self, source: Declaration) -> None:
        effects, disposals, targets = self._book.of(source), [], list[Type | None]()
        if isinstance(source, Record):
            disposals.append(disposal := self.disposal_of(source.key))
            targets += [RecordType(source.key)] * (not disposal or not disposal.value.closes)
        elif isinstance(source, Function):
            places = (n for name in effects.owned for n in places_named(source, name))
            owned = [source.parameters[place].type for place in places]
            disposals += [self._own_disposal(source, each) for each in owned]
            targets += [_pointee(referent(each)) for each in owned]
            if "return" in effects.owned or not effects.owned:
                targets.append(_pointee(source.result))
                if isinstance(source.result, RecordType):
                    disposals.append(self._own_disposal(source, source.result))
            if not any(disposals) and not any(targets):
                targets.append(Void())
        for each in filter(None, disposals):
            self._disposed[self._subject(each.value.text, each.value.type)] = each
        for target in filter(None, targets if effects.free else ()):
            fact = Fact(True, Origin.RULE, self._book.where(source, "free"))
            self._released[self._subject(effects.free or "", target)] = fact
            if (method := _METHOD.fullmatch(effects.free or "")) and isinstance(target, RecordType):
                record = self._model.records[target.key]
                for owner in (record, *self._model.ancestors(record)):
                    self._releasing_methods[owner.key, method[1]] = fact

    def of_function(self, function: Function, contract: Contract) -> Contract:
        name, types = function.qualified[0], [each.type for each in function.parameters]
        released = [self._released.get((name, place)) for place in range(len(types))]
        # `destroy(&png, &info)` frees all that it is given the addresses of.
        addressed = [_pointee(_pointee(each) or Void()) for each in types]
        if fact := next((f for f, it in zip(released, addressed, strict=True) if f and it), None):
            released = [
                fact if self._has_free(it) else each
                for each, it in zip(released, addressed, strict=True)
            ]
        parameters = tuple(
            replace(facts, released=released[place])
            if released[place]
            else self._with_disposal(function, place, facts)
            for place, facts in enumerate(contract.parameters)
        )
        result, borrows = contract.result, contract.result.borrows
        if isinstance(function.result, RecordType):
            own = self._own_disposal(function, function.result)
            if not (own or (borrows and borrows.origin == Origin.RULE)):
                own = self.disposal_of(function.result.key)
            result = replace(result, filled=own)
        receiver = contract.receiver
        if not types and (
            ends := self._releasing_methods.get((function.owner or "", function.name))
        ):
            receiver = replace(receiver, released=ends)
        return replace(contract, parameters=parameters, result=result, receiver=receiver)

    def _has_free(self, target: Type | None) -> bool:
        records = self._model.records
        return isinstance(target, RecordType) and bool(self._book.of(records[target.key]).free)

    def _with_disposal(
        self, function: Function, place: int, facts: ParameterContract
    ) -> ParameterContract:
        if disposed := self._disposed.get((function.qualified[0], place)):
            return replace(facts, disposed=disposed)
        type_ = function.parameters[place].type
        target = _struct_in(type_)
        if target is None or referent(type_) is type_ or referent(type_).const or facts.length:
            return facts
        # The library never allocates such a struct, so it takes over only what is in it.
        if facts.adopted and target not in self._handed_out:
            for each in self._disposed.values():
                if each.value.type == target:
                    return replace(facts, adopted=None, disposed=each)
        own = self._own_disposal(function, type_) if facts.owned else None
        return replace(facts, filled=own or self.disposal_of(target.key))


def _handed_out(function: Function) -> Iterator[Type | None]:
    """What it gives pointers to, unless it only gives back a pointer that it was given."""
    taken = [_pointee(each.type) for each in function.parameters]
    if _pointee(function.result) not in taken:
        yield _pointee(function.result)
    yield from (_pointee(each) for each in taken if each)


def _context_for(wanted: Parameter, given: Sequence[Parameter]) -> str:
    """The argument of the call that made the value, if only one has that type or name."""
    if isinstance(referent(wanted.type), Pointer):
        return "0"
    type_ = _pointee(wanted.type) or wanted.type
    fitting = [each.name for each in given if (_pointee(each.type) or each.type) == type_]
    is_sole = len(fitting) == 1 and _struct_in(wanted.type)
    return fitting[0] if is_sole else wanted.name or "context"
