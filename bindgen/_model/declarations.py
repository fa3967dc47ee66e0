"""What the headers declare. The list is flat: a member names its class in `owner`."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from .._diagnostics import Location, Problem
from .._toolchain import Language
from .contents import Contents, Place
from .frozen import frozen
from .mappings import ArrayMapping, Conversion, SmartPointer
from .types import RecordType, Scalar, Type

Constant = int | float | bytes


@frozen()
class Instance:
    """Says which template a declaration is an instance of."""

    template: str
    written: str
    arguments: tuple[Type | str, ...]
    python_name: str | None = None
    requested: bool = False


@frozen(kw_only=True)
class Declaration:
    name: str
    # The names that rules match: the first has template arguments, and any second has none.
    qualified: tuple[str, ...]
    location: Location
    namespace: tuple[str, ...] = ()
    owner: str | None = None
    doc: str = ""
    # The message of its `deprecated` attribute, which may be empty.
    deprecated: str | None = None
    instance: Instance | None = None
    # False if its type has something that the model leaves out, such as `volatile`.
    has_exact_type: bool = True
    # For a macro whose meaning was worked out from its expansion: it, and the macros in that.
    macros_used: tuple[str, ...] = ()

    @property
    def inferred(self) -> bool:
        return bool(self.macros_used)

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


@frozen()
class Default:
    """`expression` is valid at global scope; `value` is set if it is a constant."""

    expression: str
    value: Constant | None = None
    null: bool = False


@frozen()
class Parameter:
    name: str
    type: Type
    default: Default | None = None
    nonnull: bool = False
    # The index of the parameter that the declaration gives as this pointer's length.
    counted_by: int | None = None
    # For a macro's parameter, the name of the function's parameter that it is passed as.
    passed_as: str = ""
    # Its type as the header spells it, with typedefs.
    written: str = field(default="", compare=False)
    # The comment beside it.
    doc: str = field(default="", compare=False)
    # These are from attributes too. `frees` and `holds` name a family of allocators.
    counts_bytes: bool = False
    is_write_only: bool = False
    lifetimebound: bool = False
    frees: str = ""
    holds: str = ""


@frozen()
class Attributes:
    """What attributes say of a function's result."""

    is_allocator: bool = False
    # Each function that frees it, with the place of the parameter.
    deallocators: tuple[tuple[str, int], ...] = ()
    # The family that `ownership_returns` names.
    family: str = ""
    returns_nonnull: bool = False
    # It may point into the method's object.
    lifetimebound: bool = False


Fate = Literal["reads", "returns", "frees", "unknown"]


@frozen()
class Body:
    """What an inline function plainly does."""

    # If it always returns fresh memory or null: "free", "delete" or "delete[]".
    fresh: str = ""
    # Of each parameter, if the body was read.
    fates: tuple[Fate, ...] = ()
    # The variables outside it that it uses.
    variables: frozenset[str] = frozenset()
    deletes_this: bool = False


# A "friend" is found only through its arguments.
Role = Literal["function", "friend", "macro", "method", "static", "constructor"]


@frozen(kw_only=True)
class Function(Declaration):
    role: Role
    callee: str
    result: Type
    parameters: tuple[Parameter, ...]
    written_parameters: str = ""
    written_result: str = ""
    attributes: Attributes = Attributes()
    body: Body = Body()
    c_linkage: bool = False
    variadic: bool = False
    const: bool = False
    ref_qualifier: str = ""
    noexcept: bool = False
    explicit: bool = False
    deleted: bool = False
    virtual: bool = False
    pure: bool = False
    final: bool = False
    access: Literal["public", "protected", "private"] = "public"
    # For a macro: the types of the compound literals whose addresses it takes, and whether all of
    # it is one literal, or the address of one.
    literals: tuple[Type, ...] = ()
    is_literal: bool = False

    @property
    def kind(self) -> str:
        return {"friend": "function", "static": "method"}.get(self.role, self.role)


@frozen(kw_only=True)
class Variable(Declaration):
    """A variable, a static member or a macro. `expression` reads it from global scope."""

    type: Type
    expression: str
    value: Constant | None = None
    macro: bool = False
    # False if `expression` gives a temporary.
    stored: bool = True

    @property
    def kind(self) -> str:
        return "macro" if self.macro else "variable"


@frozen(kw_only=True)
class Field(Declaration):
    type: Type
    bits: int | None = None
    # The field that an attribute gives as its length.
    counted_by: str | None = None
    # Its default member initialiser, with any `=`, if that depends on other members.
    initialiser: str | None = None
    # What an aggregate gives it if nothing else is given, if that is a constant.
    default: Constant | None = None


@frozen(kw_only=True)
class Enum(Declaration):
    """An enum with no name has an empty `name`."""

    key: str
    underlying: Scalar
    scoped: bool
    members: tuple[tuple[str, int], ...]


class Trait(enum.Flag):
    COMPLETE = enum.auto()
    DESTRUCTIBLE = enum.auto()
    TRIVIALLY_DESTRUCTIBLE = enum.auto()
    DEFAULT_CONSTRUCTIBLE = enum.auto()
    COPYABLE = enum.auto()
    MOVABLE = enum.auto()
    TRIVIALLY_COPYABLE = enum.auto()
    ASSIGNABLE = enum.auto()
    ABSTRACT = enum.auto()
    POLYMORPHIC = enum.auto()
    AGGREGATE = enum.auto()
    FINAL = enum.auto()
    VIRTUAL_DESTRUCTOR = enum.auto()
    # Somewhere in it, privately or not, is a raw pointer, a reference or a view.
    HOLDS_POINTER = enum.auto()
    # It has a condition variable, a thread or a future, so its methods may wait for other threads.
    WAITS = enum.auto()
    # Its own `new` or `delete` is deleted or private.
    GLOBAL_NEW = enum.auto()


@frozen(kw_only=True)
class Record(Declaration):
    """A struct, union or class. One that is `foreign` comes from a header that is not bound."""

    key: str
    keyword: str
    traits: Trait
    bases: tuple[RecordType, ...] = ()
    standard_ancestors: frozenset[str] = frozenset()
    foreign: bool = False
    # A "remote" one is an instance past the limits.
    why_foreign: Literal["standard", "outside", "private", "remote", ""] = ""
    # Its `name` is made from that of a field, a variable or a typedef.
    unnamed: bool = False
    # It is a union, or has an anonymous one.
    has_union: bool = False
    size: int | None = None
    contents: Contents = field(default_factory=Contents)
    # What its static data members can point at.
    static_places: tuple[Place, ...] = ()
    # The type of `*begin()`, for a range.
    item: Type | None = None
    is_contiguous: bool = False
    # It crosses as another type or as an array; or it stays a class, and is an array too.
    conversion: Conversion | ArrayMapping | None = None
    array: ArrayMapping | None = None
    pointer: SmartPointer | None = None
    # The typedefs by which rules reach it, and the rules that match it but do not fit.
    aliases: tuple[str, ...] = ()
    unmet_rules: frozenset[Location] = frozenset()

    @property
    def kind(self) -> str:
        return self.keyword


@frozen(kw_only=True)
class Alias(Declaration):
    """Another name for a type, a namespace, or (from a macro) a global function."""

    target: Type | tuple[str, ...] | str

    @property
    def kind(self) -> str:
        return "macro" if isinstance(self.target, str) else "alias"


@frozen(kw_only=True)
class Template(Declaration):
    of: str
    # The spellings of a function template's parameter list.
    overloads: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return f"{self.of} template"


@frozen(kw_only=True)
class Unreadable(Declaration):
    """Something with no binding. It is `harmless` if there is nothing there to bind."""

    of: str
    reason: str
    harmless: bool = False

    @property
    def kind(self) -> str:
        return self.of


@frozen()
class Model:
    language: Language
    declarations: tuple[Declaration, ...]
    records: Mapping[str, Record]
    # Every file that was read, and whether one gives each translation unit state of its own.
    files: tuple[str, ...] = ()
    has_private_state: bool = False
    # Whether making or destroying that state may affect anything else.
    has_private_effects: bool = False
    # By a C function's name, the inline definitions that it may call, which have no symbols.
    inline_needs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # A digest of the compiler's preprocessed text, which says which files and branches it read.
    preprocessed: str = ""
    # The named headers whose code the preprocessor skips, and what is wrong with the rules so far.
    skipped_headers: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    _ancestors: dict[str, tuple[Record, ...]] = field(default_factory=dict, compare=False)

    def ancestors(self, record: Record) -> tuple[Record, ...]:
        """Public bases at any depth, nearest first, each once."""
        if record.key not in self._ancestors:
            found = {base.key: self.records[base.key] for base in record.bases}
            for base in list(found.values()):
                found |= {each.key: each for each in self.ancestors(base)}
            self._ancestors[record.key] = tuple(found.values())
        return self._ancestors[record.key]
