"""Structs and classes: by value, by reference, and through raw and smart pointers."""

from __future__ import annotations

from dataclasses import replace

from .._model.declarations import Trait
from .._model.types import Array, Pointer, RecordType, Reference, Standard, Type, referent
from .base import (
    ADDRESS,
    VALUE,
    BoundRecord,
    Catalogue,
    Converter,
    UnsupportedError,
    Use,
    addressed,
    call,
    flag,
    optional,
    packed,
    referenced,
)

SMART_POINTERS = ("shared_ptr", "weak_ptr", "unique_ptr")


def convert_object(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    if not isinstance(target, RecordType) or catalogue.mapping(target.key):
        return None
    bound = catalogue.record(target.key)
    if isinstance(type_, Pointer):
        return _pointer(type_, bound, use, catalogue)
    if use.to_native and not catalogue.can_be_supplied(target.key):
        name = bound.record.qualified[0]
        remedy = "add its header to `scope`, or map it with an `as` rule"
        if name.startswith(("std::", "__gnu_cxx::")):
            remedy = "wrap the call in a `cpp` helper"
        raise UnsupportedError(f"nothing bound makes a {name}: {remedy}")
    if isinstance(type_, Reference) and not type_.rvalue:
        return _reference(target, bound, use, catalogue)
    if not use.to_native and use.stays and not bound.has(Trait.COPYABLE):
        return _reference(target, bound, use, catalogue)
    return _value(target.plain(), bound, use, catalogue)


def _accepted(bound: BoundRecord, converts: bool) -> str:
    # Which types convert is known only once the constructors are planned.
    module, dot, flat = bound.python.rpartition(".")
    return f"{module}{dot}_like_{flat}" if converts else bound.python


def _pointer(pointer: Pointer, bound: BoundRecord, use: Use, catalogue: Catalogue) -> Converter:
    const = flag(pointer.target.const)
    codec = call("Pointer", bound.runtime, const=const, nullable=flag(not use.nonnull, True))
    owned = use.owned and not use.to_native
    if owned:
        codec = call("Owned", bound.runtime, catalogue.releaser(pointer, use.free), const=const)
    annotation = bound.python
    arrays = (
        use.to_native and not use.nested and bound.has(Trait.TRIVIALLY_COPYABLE | Trait.COPYABLE)
    )
    if arrays:
        annotation += f" | _abc.Sequence[{bound.python}]"
    converter = addressed(
        catalogue, pointer, use, annotation=optional(annotation, not use.nonnull), codec=codec
    )
    settles = arrays and not pointer.target.const
    return replace(
        converter, settles=settles, refers=not owned, owns=owned, wraps=True, simple="other"
    )


def _reference(target: RecordType, bound: BoundRecord, use: Use, catalogue: Catalogue) -> Converter:
    converts = use.to_native and target.const and bound.has_implicit
    codec = call("Reference", bound.runtime, const=flag(target.const))
    if converts:
        codec = call("ConstReference", bound.runtime)
    annotation = _accepted(bound, converts)
    return replace(
        referenced(catalogue, target, use, annotation=annotation, codec=codec),
        coerces=converts,
        wraps=True,
        simple="other",
    )


def _value(record: RecordType, bound: BoundRecord, use: Use, catalogue: Catalogue) -> Converter:
    name = bound.record.qualified[0]
    if not bound.has(Trait.COMPLETE):
        raise UnsupportedError(f"{name} is used by value, but it is private or only declared")
    holds = bound.has(Trait.HOLDS_POINTER)
    moves = not bound.has(Trait.COPYABLE)
    source = f"{record}&&" if moves else f"const {record}&"
    wire = f"bindgen::Object<{record}, {source}>"
    if use.to_native:
        if moves and not bound.has(Trait.MOVABLE):
            raise UnsupportedError(f"{name} is taken by value, but can be neither copied nor moved")
        codec = call("Value", bound.runtime, borrows=flag(holds), moves=flag(moves))
        native = f"{wire}::at({VALUE})" if catalogue.cpp else f"*({record}*){VALUE}"
        annotation = _accepted(bound, bound.has_implicit)
    else:
        if not bound.has(Trait.DESTRUCTIBLE):
            raise UnsupportedError(f"{name} is returned by value, but has no public destructor")
        codec = call("Value", bound.runtime, borrows=flag(holds), frozen=flag(use.field))
        native = f"({ADDRESS}) new {record}({VALUE})"
        if not catalogue.cpp:
            native = f"BINDGEN_BOX({record}, {VALUE})"
        annotation = bound.python
    return Converter(
        annotation,
        catalogue.codec(record, codec),
        wire,
        ADDRESS,
        native,
        refers=holds,
        coerces=use.to_native and bound.has_implicit,
        owns=not use.to_native,
        wraps=True,
        simple="other",
    )


def convert_smart_pointer(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    holder = type_.target if isinstance(type_, Reference) else type_
    if not isinstance(holder, Standard) or holder.template not in SMART_POINTERS:
        return None
    target = holder.arguments[0]
    if not isinstance(target, RecordType) or catalogue.mapping(target.key):
        return _smart_value(type_, holder, use, catalogue)
    bound = catalogue.record(target.key)
    annotation = optional(bound.python, not use.nonnull)
    options = {"const": flag(target.const), "nullable": flag(not use.nonnull, True)}
    unique = holder.template == "unique_ptr"
    is_lvalue = isinstance(type_, Reference) and not type_.rvalue
    if unique and (is_lvalue or use.stays) and (holder.const or not use.to_native):
        codec = call("Reference", bound.runtime, const=options["const"], nullable=True)
        lent = addressed(catalogue, Pointer(target), use, annotation=annotation, codec=codec)
        shown = f"std::as_const(bindgen::lvalue(bindgen::Shown<{holder.plain()}>({VALUE}).pointer))"
        native = shown if use.to_native else f"({ADDRESS})({VALUE}).get()"
        return replace(lent, native=native, wire="bindgen::Lent", direct=False)
    if is_lvalue:
        return None
    if unique and holder.custom and use.to_native:
        raise UnsupportedError(f"Python cannot make the deleter of a {holder}")
    kind = "Unique" if unique and not holder.custom else "Shared"
    converter = packed(
        catalogue,
        holder.plain(),
        use,
        annotation=annotation,
        codec=call(kind, bound.runtime, **options),
        wire=f"bindgen::{kind}<{target}>",
        refers=not (use.to_native or use.stays) and bound.has(Trait.HOLDS_POINTER),
    )
    if holder.template == "weak_ptr" and use.to_native:
        return replace(converter, native=f"{holder.plain()}({converter.native})")
    return converter


def _smart_value(type_: Type, holder: Standard, use: Use, catalogue: Catalogue) -> Converter | None:
    """A smart pointer to a number, a string or a container acts as a copy of that, or None."""
    target = holder.arguments[0]
    if type_ is not holder or not isinstance(target, Type):
        return None
    item = catalogue.convert(target.plain(), replace(use.inner(), stays=True))
    if (
        isinstance(target, Array)
        or item.word == "void"
        or holder.template == "weak_ptr"
        or holder.custom
    ):
        return None
    return packed(
        catalogue,
        holder.plain(),
        use,
        annotation=optional(item.annotation),
        codec=call("Optional", item.codec),
        wire=f"bindgen::Boxed<{holder.plain()}, {item.wire}>",
        refers=item.refers,
    )
