"""Instantiates the function templates that need no rule.

Each template parameter must have a default, or be deduced from a bound instance of a class
template. In a constructor, an operator or a `value_or`, one that stands alone is tried as that
class's own. Elsewhere, one that is named for text is tried as a string, and one that is only passed
on as each function pointer that is taken there. A pack after other parameters is empty.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from .._model.declarations import Function, Record
from .._model.types import RecordType, Reference
from . import libclang, names
from .bindings import as_binding, parameters_of, primary_template, template_arguments, unify
from .functions import is_pack, parameter_cursors, role_of
from .scope import Scope
from .sizes import ancestors
from .templates import TemplateReader

# How many instances are tried in all, and of one template. docs/presets.md states them.
MAX_DEDUCED, MAX_DEDUCED_EACH = 1000, 200
_REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)

# A template may copy the bytes of any type, so only such a name shows that it expects a string.
_TEXT = re.compile(r"_?T?_?(\w*String|Str|Text|Input)_?(Like|Type|T)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Instance:
    tag: Cursor | None
    arguments: tuple[str, ...]
    types: tuple[str, ...] = ()
    depth: int = 0

    @cached_property
    def argument_types(self) -> list[Type]:
        type_ = self.tag.type if self.tag else None
        places = range(type_.get_num_template_arguments()) if type_ else ()
        return [type_.get_template_argument_type(each).get_canonical() for each in places if type_]


_STREAMS = ("::std::basic_ostream<char>", "::std::basic_istream<char>")
_CHARS = ("char", "std::char_traits<char>")
# The instances that Python's own values are. Its times count microseconds.
_STANDARD = {
    **dict.fromkeys(
        ("basic_ostream", "basic_istream", "basic_string_view"), _Instance(None, _CHARS)
    ),
    "basic_string": _Instance(None, (*_CHARS, "std::allocator<char>")),
    "chrono::duration": _Instance(None, ("long", "std::micro")),
    "chrono::time_point": _Instance(
        None, ("std::chrono::system_clock", "std::chrono::microseconds")
    ),
}


@dataclass(frozen=True)
class _Candidate:
    template: Cursor
    scope: Scope
    # Without the template parameters that are left to their defaults.
    deduced: Mapping[str, str]
    instances: tuple[_Instance, ...]


def _bare(type_: Type) -> Type:
    return libclang.unqualified(type_.get_pointee() if type_.kind in _REFERENCES else type_)


def _is_operator(template: Cursor) -> bool:
    return bool(re.match(r"operator\W", template.spelling))


def _signature(function: Function) -> tuple[object, ...]:
    """Equal for two functions that Python would call alike."""
    types = (each.type for each in function.parameters)
    plain = (t.target.plain() if isinstance(t, Reference) else t for t in types)
    return function.owner or function.namespace, function.name, function.const, *plain


def _converts(source: Type, target: Type) -> bool:
    """Whether one template argument could stand for the other, in a converting member."""
    if TypeKind.RECORD not in (source.kind, target.kind):
        return TypeKind.POINTER not in (source.kind, target.kind)
    lineage = (source, *(ancestors(source) or ())) if source.kind == TypeKind.RECORD else ()
    wanted = libclang.identity(libclang.unqualified(target))
    keeps_const = target.is_const_qualified() or not source.is_const_qualified()
    return keeps_const and any(
        libclang.identity(libclang.unqualified(e)) == wanted for e in lineage
    )


def _may_be_empty(template: Cursor, types: list[Type], packs: set[str]) -> bool:
    """Whether its one pack is only the optional arguments that follow others."""
    if len(types) < 2 or len(packs) > 1 or _is_operator(template):
        return False
    *others, last = (each.spelling for each in types)
    return is_pack(last) and not any("..." in each for each in others)


def _as_text(template: Cursor, types: list[Type], missing: set[str]) -> dict[str, str]:
    """Strings for all of `missing`, if each is named for text or is what a key points at."""
    if template.spelling == "operator[]" and len(types) == 1:
        key = libclang.unqualified(types[0].get_pointee()).spelling
        if types[0].kind == TypeKind.POINTER and missing == {key}:
            return {key: "const char"}
    found = {}
    for each in types:
        if (name := _bare(each).spelling) in missing and _TEXT.fullmatch(name):
            if each.kind == TypeKind.RVALUEREFERENCE:
                found[name] = "const std::string&"
            elif each.kind == TypeKind.LVALUEREFERENCE and each.get_pointee().is_const_qualified():
                found[name] = "std::string"
    return found if found.keys() == missing else {}


class Deducer:
    def __init__(self, templates: TemplateReader) -> None:
        self.templates, self.collector = templates, templates.collector
        self._by_template: dict[Cursor, list[_Instance]] = defaultdict(list)
        self._by_key: dict[str, _Instance] = {}
        self._sources: dict[_Instance, list[_Instance]] = {}
        # The instances that there were before any was deduced.
        self._earlier: set[_Instance] = set()

    def add_instance(self, tag: Cursor, key: str, depth: int) -> None:
        arguments = template_arguments(tag)
        texts = tuple(each.text for each in arguments)
        instance = _Instance(tag, texts, tuple(e.text for e in arguments if e.is_type), depth)
        self._by_key[key] = instance
        self._by_template[primary_template(tag).canonical].append(instance)

    def deduce(self, records: Mapping[str, Record]) -> None:
        """Adds the instances to the collector, the most needed first."""
        found = [
            each
            for template, scope in self.templates.unrequested
            for each in islice(self._candidates(template, scope), MAX_DEDUCED_EACH)
        ]
        # Among equals the names take turns, or the overloads of a few would use up the limit.
        turns: Counter[object] = Counter()

        def place(each: _Candidate) -> tuple[int, ...]:
            turns[name := (each.template.spelling, each.instances[:1])] += 1
            return *self._priority(each, records), turns[name]

        self._earlier = set(self._by_key.values())
        self._read(sorted(found, key=place), records)

    def deduce_conversions(self, records: Mapping[str, Record]) -> None:
        """Constructors from what `deduce` has led to, which is how an expression is evaluated."""
        found: list[_Candidate] = []
        for template, scope in self.templates.unrequested:
            owner = self._by_key.get(scope.owner or "")
            if (
                owner
                and owner.tag
                and owner in self._earlier
                and role_of(template) == "constructor"
            ):
                siblings = self._by_template[primary_template(owner.tag).canonical]
                self._sources[owner] = [each for each in siblings if each not in self._earlier]
                candidates = self._candidates(template, scope)
                new = (each for each in candidates if self._converts_new(each, owner))
                found += islice(new, MAX_DEDUCED_EACH)
        self._read(found, records)

    def _converts_new(self, candidate: _Candidate, owner: _Instance) -> bool:
        sources = candidate.instances[1:]
        return len(sources) == 1 and sources[0] in self._sources[owner]

    def _read(self, found: list[_Candidate], records: Mapping[str, Record]) -> None:
        declarations = self.collector.declarations
        known = {_signature(each) for each in declarations if isinstance(each, Function)}
        for each in found[:MAX_DEDUCED]:
            count = len(declarations)
            self.collector.tags.depth = max((it.depth for it in each.instances), default=0)
            self.templates.read_deduced(each.template, each.scope, each.deduced)
            if isinstance(added := declarations[-1], Function) and len(declarations) > count:
                if _signature(added) in known or not self._takes_known(added, records):
                    declarations.pop()
                known.add(_signature(added))

    def _takes_known(self, function: Function, records: Mapping[str, Record]) -> bool:
        required = (each.type for each in function.parameters if not each.default)
        parts = (part for type_ in required for part in type_.walk())
        keys = (each.key for each in parts if isinstance(each, RecordType))
        return all(key in records or key in _STREAMS for key in keys)

    def _priority(self, candidate: _Candidate, records: Mapping[str, Record]) -> tuple[int, ...]:
        template, owner = candidate.template, records.get(candidate.scope.owner or "")
        is_essential = not candidate.deduced or bool(owner and owner.pointer)
        is_special = _is_operator(template) or role_of(template) == "constructor"
        depth = max((each.depth for each in candidate.instances), default=0)
        kind = 0 if is_special else 1 if owner else 2
        return not is_essential, depth, len(set(candidate.instances)), kind

    def _candidates(self, template: Cursor, scope: Scope) -> Iterator[_Candidate]:
        printed = {each.spelling: libclang.printed(each) for each in parameters_of(template)}
        types = [each.type for each in parameter_cursors(template)]
        packs = {name for name, text in printed.items() if "..." in text.partition(" = ")[0]}
        if packs and not _may_be_empty(template, types, packs):
            return
        types = types[:-1] if packs else types
        if libclang.template_kind(template) == CursorKind.CONVERSION_FUNCTION:
            return
        required = {name for name, text in printed.items() if " = " not in text} - packs
        owner = self._by_key.get(scope.owner or "")
        patterns = [self._pattern(_bare(each), template, scope) for each in types]
        wanted = [each for each in patterns if each]
        for deduced, instances in self._matches(wanted, set(printed), {}, owner):
            instances = (owner, *instances) if owner else instances
            missing = required - deduced.keys()
            if not missing:
                yield _Candidate(template, scope, deduced, instances)
            elif instances and self._stand_alone(template, types, missing):
                for guess in dict.fromkeys(instances[0].types):
                    yield _Candidate(
                        template, scope, deduced | dict.fromkeys(missing, guess), instances
                    )
            elif texts := _as_text(template, types, missing):
                yield _Candidate(template, scope, deduced | texts, instances)
            else:
                for callback in self._as_callbacks(template, types, missing):
                    yield _Candidate(template, scope, deduced | callback, instances)

    def _as_callbacks(
        self, template: Cursor, types: list[Type], missing: set[str]
    ) -> list[dict[str, str]]:
        """The function pointers to try, if all that is missing is the type of one parameter."""
        places = [place for place, each in enumerate(types) if missing == {each.spelling}]
        found = self.collector.known.forwarded(template, places[0]) if len(places) == 1 else []
        return [dict.fromkeys(missing, f"bindgen_same<{each}>") for each in found]

    def _stand_alone(self, template: Cursor, types: list[Type], missing: set[str]) -> bool:
        """Whether each is the whole type of a parameter that is only read."""
        read = (
            each
            for each in types
            if each.kind != TypeKind.LVALUEREFERENCE or each.get_pointee().is_const_qualified()
        )
        is_special = _is_operator(template) or role_of(template) == "constructor"
        # The argument of `value_or` stands in for what the class holds.
        is_special |= template.spelling.endswith("_or")
        is_stream = template.spelling in ("operator<<", "operator>>")
        return is_special and not is_stream and missing <= {_bare(each).spelling for each in read}

    def _pattern(
        self, type_: Type, template: Cursor, scope: Scope
    ) -> tuple[Cursor, list[str]] | None:
        """The class template that a parameter has, and its arguments as written."""
        spelling, parameters = names.spelling(type_), parameters_of(template)
        if type_.get_declaration().kind != CursorKind.CLASS_TEMPLATE:
            # Behind an alias, type parameters have only numbers.
            spelling = names.spelling(type_ := type_.get_canonical())
            for each in (p for p in parameters if p.kind == CursorKind.TEMPLATE_TYPE_PARAMETER):
                spelling = re.sub(
                    rf"{each.type.get_canonical().spelling}\b", each.spelling, spelling
                )
        declaration, unknown = type_.get_declaration(), {each.spelling for each in parameters}
        if declaration.kind != CursorKind.CLASS_TEMPLATE or not spelling.endswith(">"):
            return None
        written = names.split_arguments(names.argument_text(spelling))
        if unknown.isdisjoint(written):
            return None
        outer = {name: text for name, text in scope.bindings if name not in unknown}
        return declaration.canonical, [as_binding(outer.get(it, it), plain=True) for it in written]

    def _matches(
        self,
        patterns: list[tuple[Cursor, list[str]]],
        unknown: set[str],
        deduced: dict[str, str],
        owner: _Instance | None,
    ) -> Iterator[tuple[dict[str, str], tuple[_Instance, ...]]]:
        if not patterns:
            yield deduced, ()
            return
        (template, written), *others = patterns
        standard = _STANDARD.get(names.standard_name(template))
        instances = [standard] if standard else self._by_template[template]
        if owner in instances:
            assert owner is not None
            if owner not in self._sources:
                others_too = (e for e in instances if e is not owner and _may_convert(e, owner))
                self._sources[owner] = [owner, *others_too]
            instances = self._sources[owner]
        # Only those with the same argument need be tried, which spares trying every pair.
        if fixed := next(((n, deduced[w]) for n, w in enumerate(written) if w in deduced), None):
            place, text = fixed
            instances = [e for e in instances if e.arguments[place : place + 1] in ((), (text,))]
        for each in instances:
            if (more := unify(written, each.arguments, unknown, deduced)) is not None:
                for whole, rest in self._matches(others, unknown, more, owner):
                    yield whole, (each, *rest)


def _may_convert(source: _Instance, target: _Instance) -> bool:
    pairs = zip(source.argument_types, target.argument_types, strict=False)
    return all(one == other or _converts(one, other) for one, other in pairs)
