"""What the rules of a struct, and of its fields, say of those fields."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from .._diagnostics import error, suggest
from .._model.declarations import Declaration, Field, Function, Model, Variable
from .._model.types import Array, Pointer, Type
from .._preset.rules import Rule
from .._preset.schema import UserData
from .contract import Fact, Origin, ParameterContract
from .rule_book import RuleBook
from .user_data import is_evident, is_untyped, is_user_data, place_in_callback, signature_of

_FITS: dict[str, tuple[str, Callable[[Type], object]]] = {
    "buffer": ("pointer or array", lambda type_: isinstance(type_, Pointer | Array)),
    "user_data": ("void* field", is_untyped),
    "noreturn": ("function pointer", signature_of),
}


class FieldRules:
    def __init__(self, model: Model, book: RuleBook) -> None:
        self._model, self._book = model, book
        self._fields: dict[str | None, list[Field]] = defaultdict(list)
        # On a class, `buffer` is first of all for its constructors.
        self._taken: dict[str | None, set[object]] = defaultdict(set)
        self._counted: dict[str | None, dict[str, list[Field]]] = {}
        for each in model.declarations:
            if isinstance(each, Field):
                self._fields[each.owner].append(each)
            elif isinstance(each, Function) and each.role == "constructor":
                self._taken[each.owner].update(p.name for p in each.parameters)

    def siblings(self, source: Field | Variable) -> list[Field]:
        """All the fields of its struct."""
        return self._fields[source.owner] if isinstance(source, Field) else []

    def _setting(self, source: Field | Variable, key: str) -> list[tuple[Declaration, Rule]]:
        """Its own rules, and then its struct's."""
        owner = [self._model.records[source.owner]] if source.owner else []
        return [(each, rule) for each in (source, *owner) for rule in self._book.setting(each, key)]

    def length(self, source: Field | Variable) -> Fact[str] | None:
        for subject, rule in self._setting(source, "buffer"):
            if subject is not source and source.name in self._taken[source.owner]:
                continue
            for buffer in (each for each in rule.table.buffer if each.pointer == source.name):
                if not isinstance(source.type, Pointer | Array) or buffer.capacity or buffer.used:
                    message = "a `buffer` here is a pointer or an array, and a length alone"
                    raise error(f"{source.qualified[0]}: {message}", rule.location)
                return Fact(str(buffer.length), Origin.RULE, rule.location)
        return None

    def counted_by(self, source: Field | Variable) -> list[Field]:
        """The pointers whose length is simply this field."""
        if source.owner not in self._counted:
            counted = self._counted[source.owner] = defaultdict(list)
            for each in self._fields.get(source.owner, ()):
                if isinstance(each.type, Pointer) and (length := self.length(each)):
                    counted[length.value.strip()].append(each)
        return self._counted[source.owner].get(source.name, [])

    def _hidden(self, source: Field | Variable) -> dict[str | int, Fact[int | None]]:
        """The user data of its struct, each with its place in the callbacks if a rule has that."""
        found = {}
        for _, rule in self._setting(source, "user_data")[::-1]:
            for each in rule.table.user_data:
                name, at = (
                    (each.pointer, each.argument) if isinstance(each, UserData) else (each, None)
                )
                types = (field.type for field in self.siblings(source))
                if not self._book.is_for_many(rule) or is_evident(types, at):
                    found[name] = Fact(at, Origin.RULE, rule.location)
        return found

    def is_hidden(self, source: Field | Variable) -> bool:
        return is_untyped(source.type) and source.name in self._hidden(source)

    def facts(self, source: Field | Variable) -> ParameterContract:
        """Those of a value that is assigned to it."""
        siblings = self.siblings(source)
        if (signature := signature_of(source.type)) is None:
            is_carried = is_user_data(source, siblings)
            return ParameterContract(user_data=Fact(True, Origin.NAMES) if is_carried else None)
        ruled = self._hidden(source)
        carriers = (each for each in (siblings if ruled else ()) if is_untyped(each.type))
        hidden = (ruled[each.name] for each in carriers if each.name in ruled)
        places = (place_in_callback(signature, fact, source.qualified[0]) for fact in hidden)
        handlers = (
            Fact(True, Origin.RULE, rule.location)
            for subject, rule in self._setting(source, "noreturn")
            for given in [rule.table.noreturn]
            if (given is True and subject is source)
            or (isinstance(given, list) and source.name in given)
        )
        return ParameterContract(
            omits=next(filter(None, places), None), noreturn=next(handlers, None)
        )

    def check(self) -> None:
        """A rule for one struct or field must name fields that it can apply to."""
        for key, fields in self._fields.items():
            record = self._model.records[key or ""]
            for subject in filter(self._book.has_rules, (record, *fields)):
                for setting in _FITS:
                    for rule in self._book.setting(subject, setting):
                        if not self._book.is_for_many(rule):
                            self._check(subject, setting, rule, fields)

    def _check(self, subject: Declaration, key: str, rule: Rule, fields: list[Field]) -> None:
        is_field, given = isinstance(subject, Field), getattr(rule.table, key)
        if key == "buffer" and not is_field and self._model.language != "c":
            return
        noun, fits = _FITS[key]
        own = (each for each in fields if each is subject or not is_field)
        fitting = [each.name for each in own if fits(each.type)]
        listed = [subject.name] * given if isinstance(given, bool) else given
        for name in (getattr(each, "pointer", each) for each in listed):
            if name not in fitting or (is_field and key == "user_data"):
                message = f"{subject.qualified[0]}: {name!r} is no {noun} of it"
                hint = (
                    "give this rule to its struct"
                    if name in fitting
                    else suggest(str(name), fitting)
                )
                self._book.problems.add(error(message, rule.location, hint))
