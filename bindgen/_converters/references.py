"""Pointers and references to things that Python copies: a const one is the value, others a Ref."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import (
    Array,
    Pointer,
    Reference,
    Standard,
    Type,
    Unmapped,
    Void,
    is_nameable,
    referent,
)
from .base import (
    ADDRESS,
    ARENA,
    VALUE,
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
from .scalars import is_number


def convert_indirect(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    if target is type_:
        return None
    if isinstance(type_, Reference) and (type_.rvalue or target.const or not use.to_native):
        return _as_value(type_, use, catalogue)
    if isinstance(target, Pointer):
        return _pointer_ref(type_, target, use, catalogue)
    if is_number(target, catalogue):
        item = catalogue.convert(target, Use(to_native=False))
        annotation, codec = f"_rt.Ref[{item.annotation}]", call("NumberRef", item.codec)
        if not item.direct and item.word == "double":
            return None
        return referenced(catalogue, target, use, annotation=annotation, codec=codec)
    if isinstance(type_, Pointer) and isinstance(target, Array | Unmapped) and is_nameable(target):
        # Python cannot look inside, but it can carry the address.
        untyped = catalogue.convert(Pointer(Void(const=target.const)), use)
        return replace(untyped, native=f"({type_.plain()}){VALUE}") if use.to_native else untyped
    if use.to_native and use.nested:
        raise UnsupportedError(f"{type_} would point at a temporary copy")
    if target.const or not use.to_native:
        return _nullable_value(type_, use, catalogue)
    return _message_ref(type_, use, catalogue)


def _as_value(reference: Reference, use: Use, catalogue: Catalogue) -> Converter:
    target = reference.target.plain()
    value = catalogue.convert(target, replace(use, stays=use.stays or not reference.rvalue))
    value = replace(value, direct=False)
    if not use.to_native or reference.rvalue:
        return value
    if use.nested:
        raise UnsupportedError(f"{reference} would refer to a temporary copy")
    # A share of its own would change when the object dies, and is all but never referred to.
    shares = isinstance(target, Standard) and target.template.endswith("_ptr")
    cast = f"static_cast<{reference}>"
    lasting = f"{cast}(bindgen::Arena::keep<{target}>({ARENA}, {value.native}))"
    return replace(value, native=f"{cast}({value.native})", lasting=None if shares else lasting)


def _nullable_value(pointer: Type, use: Use, catalogue: Catalogue) -> Converter:
    target = referent(pointer).plain()
    item = catalogue.convert(target, replace(use, stays=not use.owned, nested=True))
    holder = f"std::optional<{target}>"
    converter = packed(
        catalogue,
        pointer,
        use,
        annotation=optional(item.annotation),
        codec=call("Optional", item.codec),
        wire=f"bindgen::Optional<{holder}, {item.wire}>",
        refers=item.refers,
    )
    if not use.to_native:
        owner = f"std::unique_ptr<{referent(pointer)}>({VALUE})" if use.owned else VALUE
        return replace(converter, native=converter.convert(owner))
    return replace(
        converter,
        native=f"bindgen::pointer_to({converter.native})",
        lasting=f"bindgen::pointer_to(bindgen::Arena::keep({ARENA}, {converter.native}))",
    )


def _pointer_ref(type_: Type, target: Pointer, use: Use, catalogue: Catalogue) -> Converter:
    nullable = isinstance(type_, Pointer) and not use.nonnull
    seen = catalogue.convert(target, replace(use.inner(), to_native=False))
    if not seen.direct:
        raise UnsupportedError(f"Python has no array of {target}")
    codec = call("PointerRef", seen.codec, nullable=flag(nullable, True))
    if not use.to_native:
        return addressed(catalogue, type_, use, annotation="_typing.Any", codec=codec)
    annotation = "_rt.Ref[_typing.Any]"
    if isinstance(type_, Reference):
        converter = referenced(catalogue, target, use, annotation=annotation, codec=codec)
    else:
        annotation = optional(f"{annotation} | _abc.Sequence[_typing.Any]", nullable)
        converter = addressed(catalogue, type_, use, annotation=annotation, codec=codec)
    return replace(converter, settles=True)


def _message_ref(type_: Type, use: Use, catalogue: Catalogue) -> Converter:
    target = referent(type_)
    sent = catalogue.convert(target, use.inner())
    seen = catalogue.convert(target, replace(use.inner(), to_native=False))
    nullable = isinstance(type_, Pointer) and not use.nonnull
    # Libraries take `shared_ptr&` where they mean `const shared_ptr&`.
    plain = isinstance(target, Standard) and target.template == "shared_ptr"
    codec = call("MessageRef", sent.codec, seen.codec, nullable=flag(nullable), plain=flag(plain))
    annotation = "_rt.Ref[_typing.Any]" + f" | {sent.annotation}" * plain
    star = "*" if isinstance(type_, Reference) else ""
    in_out = f"bindgen::InOut<{sent.wire}, {seen.wire}"
    return Converter(
        optional(annotation, nullable),
        catalogue.codec(type_, codec),
        "void",
        ADDRESS,
        f"{star}{in_out}>({VALUE}).get()",
        lasting=None if plain else f"{star}{in_out}, true>({VALUE}, {ARENA}).get()",
        refers=sent.refers,
        settles=True,
    )
