"""What a converter is, and what it may ask about the package being planned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from .._diagnostics import Location, error
from .._model.declarations import Record, Trait
from .._model.frozen import frozen
from .._model.mappings import Mapping
from .._model.types import Pointer, RecordType, Type
from .._preset.schema import View
from . import forms
from .annotations import Annotation, FlatName
from .forms import Form
from .native import (
    ADDRESS,
    TEXT,
    ContextWord,
    Helper,
    Release,
    Step,
    ViewCodec,
    Wire,
    needs_arena,
    step,
    wire,
)


class UnsupportedError(Exception):
    """Why a declaration has no binding. If `harmless`, there was nothing to bind."""

    def __init__(self, reason: str, *, harmless: bool = False) -> None:
        super().__init__(reason)
        self.harmless = harmless


@frozen()
class Use:
    """Which way a value travels, and what its contract says about it."""

    to_native: bool
    nonnull: bool = False
    as_bytes: bool = False
    owned: bool = False
    # The function that releases what is owned, and the rule that asks for that.
    free: str | None = None
    rule: Location | None = None
    # What that function's other arguments may be.
    context: tuple[ContextWord, ...] = ()
    # A `void*` that takes any Python object.
    user_data: bool = False
    # For a callback: it must not return; and the place of the user data that it is not given.
    noreturn: bool = False
    hidden: int | None = None
    # A callback, or user data, that is needed only while its word is kept.
    bounded: bool = False
    bits: int | None = None
    # Native code keeps the original, so nothing may be moved out of it.
    stays: bool = False
    field: bool = False
    # Python gets a copy of what C++ could change in place, so the copy must refuse changes.
    frozen: bool = False
    # It is inside a container or a callback's signature, so it cannot be a Ref or a temporary.
    nested: bool = False
    # It is in the key of a set or a map, and so must be hashable.
    key: bool = False
    # A constructor's object that is written to later, through what it constructs.
    written: bool = False

    @property
    def is_snapshot(self) -> bool:
        return (self.field or self.frozen) and not self.to_native

    def inner(self) -> Use:
        return replace(
            self,
            nested=True,
            nonnull=False,
            bits=None,
            user_data=False,
            noreturn=False,
            hidden=None,
        )


PASSED = Use(to_native=True)
RETURNED = Use(to_native=False)

# What the package must define before a converter can be used: a class, or a region of the shim.
Need = FlatName | Helper


@frozen()
class Converter:
    """How one type crosses the boundary in one direction."""

    annotation: Annotation
    # None for `void`.
    form: Form | None
    wire: Wire | ViewCodec
    # The C type of its word, and the steps from that to the real type, or back for a result.
    word: str
    steps: tuple[Step, ...]
    # The word is the native value itself, so a libffi closure can take it.
    direct: bool = False
    # The value holds addresses: an argument's must be kept alive, and a result's are lent.
    refers: bool = False
    # The steps for an argument that must outlive the call, if those differ. They use the arena.
    lasting: tuple[Step, ...] | None = None
    # A list of structs passes as an array, and gets back what the call changed. So does a file.
    copies_back: bool = False

    @property
    def value_form(self) -> Form:
        if self.form is None:
            raise UnsupportedError("void has no values")
        return self.form

    @property
    def is_object(self) -> bool:
        """Whether Python sees one wrapper of a native object."""
        return isinstance(self.form, forms.Reference)

    @property
    def is_copy(self) -> bool:
        """Whether it is a container that Python gets a copy of."""
        return isinstance(self.form, forms.Sequence | forms.Mapping)

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return tuple(dict.fromkeys(needs_in(self)))


def needs_in(node: object) -> Iterator[Need]:
    """Each need after those that it has itself."""
    if isinstance(node, tuple):
        for each in node:
            yield from needs_in(each)
    elif hasattr(node, "__dataclass_fields__") and not isinstance(node, (Type, Location, Mapping)):
        for name in node.__dataclass_fields__:
            yield from needs_in(getattr(node, name))
        if isinstance(node, Need):
            yield node


@frozen()
class BoundRecord:
    record: Record
    name: FlatName
    has_implicit: bool

    def has(self, trait: Trait) -> bool:
        return trait in self.record.traits


class Catalogue(Protocol):
    """A converter only asks. The planner defines what it needs once a whole call has succeeded."""

    cpp: bool
    # Numeric containers come back as arrays.
    numpy: bool

    def convert(self, type_: Type, use: Use) -> Converter: ...

    def record(self, key: str) -> BoundRecord: ...

    def mapping(self, key: str) -> str | View | Mapping | None:
        """What a record crosses as, if that is not a class."""

    def default_free(self, key: str) -> str | None:
        """What a `free` rule says of a record."""

    def release(self, text: str, target: Type, context: tuple[ContextWord, ...]) -> Release:
        """The shim for the text of a `free` rule."""

    def lives_on(self, key: str) -> bool:
        """Whether a `borrows` rule says that the objects of a record borrow nothing."""

    def rule_of(self, key: str, rule_key: str) -> Location: ...

    def enum(self, key: str) -> FlatName | None: ...

    def can_be_supplied(self, key: str) -> bool: ...


_REMEDIES = {
    "standard": "map it with an `as` rule, or wrap the call in a `cpp` helper",
    "outside": "add its header to `scope`, or map it with an `as` rule",
    "remote": "an `instantiate` rule binds it",
}


def why_unobtainable(record: Record) -> str:
    remedy = _REMEDIES.get(record.why_foreign) if Trait.COMPLETE in record.traits else None
    return f"nothing bound makes a {record.qualified[0]}{f': {remedy}' if remedy else ''}"


def releaser(pointer: Pointer, use: Use, catalogue: Catalogue) -> Release | None:
    """The shim that frees an owned result; None to use its class's destructor."""
    function, rule, target = use.free, use.rule, pointer.target.plain()
    if not isinstance(target, RecordType):
        function = function or "free"
    elif function is None and (function := catalogue.default_free(target.key)):
        rule = catalogue.rule_of(target.key, "free")
    elif function is None:
        bound = catalogue.record(target.key)
        if not bound.has(Trait.DESTRUCTIBLE):
            hint = "name the function that releases it with `free`"
            raise error(f"an owned {bound.record.qualified[0]} cannot be destroyed", rule, hint)
        return None
    return replace(catalogue.release(function, target, use.context), rule=rule)


def freed(form: Form, pointer: Pointer, use: Use, catalogue: Catalogue) -> Form:
    """Text or a buffer, which is released after it is read if the caller owns it."""
    release = releaser(pointer, use, catalogue) if use.owned and not use.to_native else None
    return forms.Freed(form, release, bool(release.context)) if release else form


def packed(
    use: Use, annotation: Annotation, form: Form, codec: Wire | ViewCodec, *, refers: bool = False
) -> Converter:
    """A converter for a type that travels as a message."""
    if use.to_native and needs_arena(codec):
        steps, lasting = (step("unpack_with_arena", codec),), (step("unpack_lasting", codec),)
        return Converter(annotation, form, codec, TEXT, steps, refers=True, lasting=lasting)
    if use.to_native:
        return Converter(
            annotation, form, codec, TEXT, (step("function", "unpack", codec),), refers=refers
        )
    return Converter(annotation, form, codec, ADDRESS, (step("pack", codec),), refers=refers)


def addressed(pointer: Type, use: Use, annotation: Annotation, form: Form) -> Converter:
    """A converter for a pointer that travels as an integer."""
    cast = step("cast", pointer.plain() if use.to_native else ADDRESS)
    codec = wire("Pointer", pointer.plain())
    return Converter(annotation, form, codec, ADDRESS, (cast,), direct=True, refers=True)


def referenced(target: Type, use: Use, annotation: Annotation, form: Form) -> Converter:
    """A converter for a reference that travels as the address of its target."""
    crossing = step("address_in_place" if use.field else "address")
    if use.to_native:
        crossing = step("dereference", Pointer(target))
    codec = wire("Reference", target)
    return Converter(annotation, form, codec, ADDRESS, (crossing,), direct=True, refers=True)
