"""Decides which declarations are bound, where each goes and what it is called."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from ..._contracts.rule_book import RuleBook
from ..._converters.annotations import FlatName
from ..._converters.base import BoundRecord
from ..._converters.native import slug
from ..._diagnostics import Location, error, suggest
from ..._model.declarations import (
    Alias,
    Declaration,
    Enum,
    Function,
    Model,
    Record,
    Template,
    Trait,
    Unreadable,
)
from ..._model.frozen import frozen
from ..._model.types import EnumType, RecordType, Type, referent
from ..._preset.settings import Settings
from ..analysis import converts_implicitly, unobtainable_records
from ..nodes.package import ExportedRecord, Plan
from . import naming
from .operators import operator_method, symbol_of
from .spelling import Claim, Speller, effects_of, seniority

# A module's path, or a class's key.
Scope = tuple[str, ...] | str


@frozen()
class PythonName:
    scope: Scope
    name: str


def identity(declaration: Declaration) -> tuple[str, str, Location]:
    instance = f"<{declaration.instance.written}>" if declaration.instance else ""
    return declaration.kind, declaration.qualified[0] + instance, declaration.location


def _type_named(declaration: Declaration) -> str | None:
    if isinstance(declaration, Record | Enum):
        return declaration.key
    target = declaration.target if isinstance(declaration, Alias) else None
    target = referent(target) if isinstance(target, Type) else None
    return target.key if isinstance(target, RecordType | EnumType) else None


class Layout:
    def __init__(
        self, model: Model, book: RuleBook, settings: Settings, parents: Sequence[Plan]
    ) -> None:
        self.model = model
        self.book = book
        self.settings = settings
        self.pep8 = settings.module.naming == "pep8"
        self.speller = Speller(book, self.pep8, settings.module.strip_prefix)
        self.flat = naming.flat_names()
        self.inherited: dict[str, ExportedRecord] = {}
        self.enums: dict[str, FlatName] = {}
        for parent in parents:
            self.inherited |= parent.exported_records
            self.enums |= parent.exported_enums
        self._settled = {each for parent in parents for each in parent.settled}
        # A new overload brings its parent's along, or it would hide them.
        self._extended_functions = {
            each.qualified[0]
            for each in model.declarations
            if isinstance(each, Function) and identity(each) not in self._settled
        }
        self._paths: dict[tuple[str, ...], tuple[str, ...] | None] = {}
        self._root = self._root_namespace()
        self._scopes: dict[Scope, naming.Names] = defaultdict(naming.Names)
        self._scopes[()].taken.add("interop")
        for record in model.records.values():
            if "exception" in record.standard_ancestors:
                self._scopes[record.key].taken |= {"args", "add_note", "with_traceback"}
        self._groups: dict[tuple[Scope, str, bool], str] = {}
        # The key of the class or enum that has each name.
        self._types: dict[PythonName, str] = {}
        self.python_names: dict[int, PythonName] = {}
        # For each unscoped enum, its enumerators' names in the enclosing scope.
        self.enumerators: dict[int, dict[str, str]] = defaultdict(dict)
        self.notes: dict[int, str] = {}
        self.skipped: dict[int, str] = {}
        self.own = [each for each in model.declarations if self._is_own(each)]
        self._check_prefixes()
        self._place_all()
        self._convertible = {each.owner for each in self.own if converts_implicitly(each)}
        self.records = {key: self._bind(record) for key, record in model.records.items()}
        self.unobtainable = unobtainable_records(model, self.is_opaque)

    def _root_namespace(self) -> tuple[str, ...]:
        text = self.settings.module.root_namespace
        root = tuple(part for part in (text or "").split("::") if part)
        known = {each.namespace for each in self.model.declarations}
        if root and not any(namespace[: len(root)] == root for namespace in known):
            hint = suggest(str(text), map("::".join, known))
            where = self.settings.where("root_namespace")
            self.book.problems.add(error(f"no namespace is called {text!r}", where, hint))
        return root

    def _check_prefixes(self) -> None:
        outermost = [each for each in self.model.declarations if not each.owner]
        for prefix in self.settings.module.strip_prefix:
            members = (name for each in outermost for name, _ in getattr(each, "members", ()))
            names = chain((each.name for each in outermost), members)
            if not any(name.startswith(prefix) for name in names):
                where = self.settings.where("strip_prefix")
                self.book.problems.add(error(f"no name starts with {prefix!r}", where))

    def _is_own(self, declaration: Declaration) -> bool:
        if isinstance(declaration, Record):
            parent = self.inherited.get(declaration.key)
            complete_here = Trait.COMPLETE in declaration.traits
            return not declaration.foreign and (parent is None or (parent.opaque and complete_here))
        if declaration.owner:
            return self._is_own(self.model.records[declaration.owner])
        if isinstance(declaration, Function) and not symbol_of(declaration):
            return declaration.qualified[0] in self._extended_functions
        # A child may ask for more instances of its parent's template.
        return isinstance(declaration, Template) or identity(declaration) not in self._settled

    def module_path(self, namespace: tuple[str, ...]) -> tuple[str, ...] | None:
        """None if a rule skips the namespace."""
        if namespace not in self._paths:
            path: tuple[str, ...] | None = ()
            if namespace:
                effects, outer = (
                    effects_of(self.book, self.book.of_namespace(namespace), "::".join(namespace)),
                    self.module_path(namespace[:-1]),
                )
                if outer is None or effects.skip:
                    path = None
                elif namespace != self._root:
                    name = effects.rename or naming.identifier(namespace[-1])
                    path = (*outer, self._scopes[outer].claim(name, f"{name}_"))
            self._paths[namespace] = path
        return self._paths[namespace]

    def _why_skipped(self, declaration: Declaration) -> str | None:
        effects = self.book.of(declaration)
        if effects.skip:
            return f"by the rule at {self.book.where(declaration, 'skip')}"
        if self.module_path(declaration.namespace) is None:
            return "its namespace is skipped"
        if declaration.owner and self._is_left_out(self.model.records[declaration.owner]):
            return "its class is not bound"
        if isinstance(declaration, Function) and declaration.deleted:
            return "it is deleted"
        return None

    def _is_left_out(self, record: Record) -> bool:
        effects = self.book.of(record)
        return bool(effects.python is not None or effects.as_ or self._why_skipped(record))

    def _place_all(self) -> None:
        for each in self.model.declarations:
            self.module_path(each.namespace)
        for each in self.own:
            if reason := self._why_skipped(each):
                self.skipped[id(each)] = reason

        speller = self.speller
        kept = (each for each in self.own if id(each) not in self.skipped)
        placed = [each for each in kept if not isinstance(each, Unreadable)]
        claimants: dict[Claim, list[Declaration]] = defaultdict(list)
        for each in sorted(placed, key=lambda e: (e.namespace != self._root, seniority(e))):
            claimants[Claim.INCIDENTAL if self._is_stray(each) else speller.claim(each)].append(
                each
            )
        enumerators = [
            (wanted, name, each)
            for each in placed
            if isinstance(each, Enum) and not each.scoped
            for name, _ in each.members
            if (wanted := speller.enumerator(each, name))
        ]
        enumerators.sort(key=lambda each: each[1])
        for claim in Claim:
            for each in claimants[claim]:
                self._place(each)
            for wanted, name, enum in enumerators:
                if claim == (Claim.WRITTEN if wanted == name else Claim.ADJUSTED):
                    self._place_enumerator(enum, name, wanted)

    def scope_of(self, declaration: Declaration) -> Scope:
        owner = None if self._is_stray(declaration) else declaration.owner
        return owner or self.module_path(declaration.namespace) or ()

    def _is_stray(self, declaration: Declaration) -> bool:
        """Whether it is nested in a class that has no Python class here, and so stands outside."""
        owner = declaration.owner and self.model.records[declaration.owner]
        return isinstance(declaration, Record) and bool(owner and not self._is_own(owner))

    def _place_enumerator(self, enum: Enum, name: str, wanted: str) -> None:
        given = self.enumerators[id(enum)][name] = self.claim(self.scope_of(enum), wanted)
        if given != wanted:
            self.notes[id(enum)] = f"{name} is named {given}, since {wanted} is taken"

    def _place(self, declaration: Declaration) -> None:
        scope = self.scope_of(declaration)
        if isinstance(declaration, Function):
            self._place_function(declaration, scope)
        elif not declaration.name:
            self.python_names[id(declaration)] = PythonName(scope, "")
        elif not (isinstance(declaration, Template) and declaration.of == "function"):
            name = wanted = self.speller.wanted(declaration)
            if self._is_stray(declaration):
                outer = self.model.records[str(declaration.owner)].qualified[0]
                outer = outer.removeprefix("".join(f"{each}::" for each in declaration.namespace))
                name = wanted = naming.identifier(f"{slug(outer)}_{wanted}")
            key = _type_named(declaration)
            # In `typedef Box<int> Box_int`, both want one name for one class.
            if key is None or self._types.get(PythonName(scope, wanted)) != key:
                tagged = isinstance(declaration, Record | Enum)
                other = f"{declaration.kind}_{wanted}" if tagged else f"{wanted}_"
                name = self._scopes[scope].claim(wanted, other)
            if key:
                self._types[PythonName(scope, name)] = key
            self._settle(declaration, scope, wanted, name)

    def _place_function(self, function: Function, scope: Scope) -> None:
        if function.role == "constructor":
            self.python_names[id(function)] = PythonName(scope, "__init__")
            return
        wanted, renamed = self.speller.stem(function), self.book.of(function).rename is not None
        if method := None if renamed else operator_method(function, self.model.records):
            owner = method.owner and self.model.records[method.owner]
            if owner and self._is_own(owner) and self._is_left_out(owner):
                self.skipped[id(function)] = "its class is not bound"
                return
            if owner and self._is_own(owner):
                scope, wanted = owner.key, method.name
            else:
                wanted = f"operator_{method.unreflected or method.name.strip('_')}"
                self.notes[id(function)] = f"named {wanted}: no operand is a class of this package"
        # Python cannot overload a static method with an ordinary one.
        # Nor are two functions one just because their names are adjusted alike.
        group = scope, wanted if renamed or method else function.name, function.role == "static"
        if group not in self._groups:
            other = f"{wanted}_static" if function.role == "static" else f"{wanted}_"
            self._groups[group] = self._scopes[scope].claim(wanted, other)
        self._settle(function, scope, wanted, self._groups[group])

    def _settle(self, declaration: Declaration, scope: Scope, wanted: str, name: str) -> None:
        self.python_names[id(declaration)] = PythonName(scope, name)
        if name != wanted:
            self.notes[id(declaration)] = f"named {name}, since {wanted} is taken: `rename` chooses"

    def has_module(self, path: tuple[str, ...]) -> bool:
        return any(scope[: len(path)] == path for scope in self._used_scopes)

    @cached_property
    def _used_scopes(self) -> set[Scope]:
        return {where.scope for where in self.python_names.values()}

    def claim(self, scope: Scope, name: str) -> str:
        return self._scopes[scope].claim(name, f"{name}_")

    def is_free(self, scope: Scope, name: str) -> bool:
        return name not in self._scopes[scope].taken

    def members(self, key: str) -> set[str]:
        return self._scopes[key].taken

    def dotted(self, where: PythonName) -> tuple[tuple[str, ...], str]:
        """The module's path, and the qualified name within it."""
        if isinstance(where.scope, tuple):
            return where.scope, where.name
        path, outer = self.dotted(self.python_names[id(self.model.records[where.scope])])
        return path, f"{outer}.{where.name}"

    def flat_name(self, where: PythonName) -> FlatName:
        path, name = self.dotted(where)
        wanted = naming.identifier("_".join((*path, *name.split("."))))
        return FlatName(self.flat.claim(wanted, f"{wanted}_"), shown=name)

    def has_class(self, record: Record) -> bool:
        """Whether this package gives it a Python class with its members."""
        effects = self.book.of(record)
        return id(record) in self.python_names and effects.python is None and not effects.as_

    def is_opaque(self, record: Record) -> bool:
        parent = self.inherited.get(record.key)
        bound = self.has_class(record) or (parent is not None and not parent.opaque)
        return not (bound and Trait.COMPLETE in record.traits)

    def _bind(self, record: Record) -> BoundRecord:
        if not self.has_class(record) and (parent := self.inherited.get(record.key)):
            return BoundRecord(record, parent.name, parent.has_implicit)
        if self.has_class(record):
            flat = self.flat_name(self.python_names[id(record)])
        else:
            wanted = naming.identifier(slug(record.qualified[0])[:60] or "unnamed")
            flat = FlatName(self.flat.claim(f"{wanted}_handle"), shown=record.qualified[0])
        implicit = self.has_class(record) and record.key in self._convertible
        return BoundRecord(record, replace(flat, key=record.key), implicit)
