"""Pointers to numbers and to `void`, DLPack tensors, and C arrays."""

from __future__ import annotations

import re
from dataclasses import replace

from .._model.declarations import Trait
from .._model.types import (
    Array,
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Standard,
    Type,
    Void,
    referent,
)
from .base import (
    ADDRESS,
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
from .scalars import complex_part, is_number
from .strings import is_char

_TENSOR = re.compile(r"(struct )?(::)?DLTensor")


def buffer_item(target: Type, catalogue: Catalogue) -> Converter | None:
    """The element of a buffer of `target`; None for `void`."""
    if isinstance(target, Void):
        return None
    if part := complex_part(target):
        whole = catalogue.convert(target.plain(), Use(to_native=False))
        return replace(whole, codec=catalogue.codec(target, call("ComplexElement", repr(part))))
    if not is_number(target, catalogue) or (isinstance(target, Scalar) and target.size > 8):
        raise UnsupportedError(f"no Python buffer holds {target.plain()}")
    return catalogue.convert(target.plain(), Use(to_native=False))


def convert_buffer(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    least = type_.extent if isinstance(type_, Pointer) else 0
    # A pointer or reference to an array of numbers is a buffer of at least that many.
    while target is not type_ and isinstance(target, Array) and use.to_native:
        least, target = (least or 1) * (target.length or 0), target.element
    if target is type_ or not (
        isinstance(target, Void) or is_number(target, catalogue) or complex_part(target)
    ):
        return None
    if isinstance(type_, Reference) and not isinstance(type_.target, Array):
        return None
    item = buffer_item(target, catalogue)
    nullable = isinstance(type_, Pointer) and not use.nonnull
    codec = call(
        "Buffer",
        item and item.codec,
        const=flag(target.const),
        nullable=flag(nullable, True),
        least=least or None,
    )
    annotation = optional("_rt.Array" if use.to_native else "_rt.CPointer", nullable)
    if isinstance(type_, Reference):
        array = referenced(catalogue, type_.target, use, annotation=annotation, codec=codec)
        return replace(array, simple="buffer")
    if use.owned and not use.to_native and isinstance(type_, Pointer):
        codec = call("Freed", codec, catalogue.releaser(type_, use.free or "free"))
    pointer = addressed(catalogue, type_, use, annotation=annotation, codec=codec)
    return replace(pointer, simple="buffer")


def convert_span(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not (isinstance(type_, Standard) and type_.template == "span"):
        return None
    plain, element, extent = type_.plain(), type_.parts()[0], type_.arguments[1]
    if not use.to_native:
        item = catalogue.convert(element.plain(), replace(use.inner(), stays=True))
        annotation, codec = f"list[{item.annotation}]", call("List", item.codec)
        wire = f"bindgen::Sequence<{plain}, {item.wire}>"
        return packed(catalogue, plain, use, annotation=annotation, codec=codec, wire=wire)
    pointer = Pointer(element, extent if isinstance(extent, int) and extent > 0 else 0)
    buffer = convert_buffer(pointer, replace(use, nonnull=True), catalogue)
    if buffer is None:
        return None
    codec, wire = call("Span", buffer.codec), f"bindgen::Span<{plain}>"
    span = packed(
        catalogue, plain, use, annotation="_rt.Array", codec=codec, wire=wire, refers=True
    )
    return replace(span, simple="other")


def convert_tensor(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    if not (use.to_native and isinstance(target, RecordType) and _TENSOR.fullmatch(target.key)):
        return None
    nullable = isinstance(type_, Pointer) and not use.nonnull
    writable = target is not type_ and not target.const
    codec = call("Tensor", writable=flag(writable), nullable=flag(nullable))
    annotation = optional("_rt.Array", nullable)
    if isinstance(type_, Pointer):
        converter = addressed(catalogue, type_, use, annotation=annotation, codec=codec)
    else:
        converter = referenced(catalogue, target, use, annotation=annotation, codec=codec)
    converter = replace(converter, simple="other")
    if target is type_:
        return replace(
            converter,
            direct=False,
            wire=f"bindgen::Object<{target.plain()}, const {target.plain()}&>",
        )
    return converter


def convert_array(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    """A field or variable of array type, or a reference to one, seen from Python."""
    array = type_.target if isinstance(type_, Reference) else type_
    if not isinstance(array, Array) or use.to_native:
        return None
    element = array.element
    if array.length is None:
        return catalogue.convert(Pointer(element), use)
    if is_char(element):
        annotation = "bytes" if use.as_bytes else "str"
        codec = call("CharArray", array.length, as_bytes=flag(use.as_bytes))
    else:
        item = catalogue.convert(element, use.inner())
        in_place = item.direct or isinstance(element, Array) or is_number(element, catalogue)
        if isinstance(element, RecordType) and not catalogue.mapping(element.key):
            in_place = catalogue.record(element.key).has(Trait.COMPLETE)
        if not in_place or (isinstance(element, Scalar) and element.size > 8):
            raise UnsupportedError(f"a C array of {element}: a std::array would bind")
        annotation = f"_rt.ArrayView[{item.annotation}]"
        codec = call("FixedArray", item.codec, array.length, const=flag(element.const))
    name = catalogue.codec(array, codec)
    wire = f"bindgen::Reference<{array}>"
    return Converter(annotation, name, wire, ADDRESS, f"({ADDRESS})({VALUE})", refers=True)
