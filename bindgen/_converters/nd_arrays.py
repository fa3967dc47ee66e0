"""NumPy arrays: classes under an `array` rule, and numeric containers if the preset asks."""

from __future__ import annotations

import re
from dataclasses import replace

from .._model.declarations import Trait
from .._model.mappings import ArrayMapping
from .._model.types import (
    Pointer,
    RecordType,
    Reference,
    Scalar,
    Standard,
    Type,
    is_array_element,
    referent,
)
from . import forms
from .annotations import ANY, Annotation, Name, generic, optional, union
from .base import Catalogue, Converter, UnsupportedError, Use, packed
from .buffers import buffer_item
from .native import ADDRESS, ArrayGetter, ArrayMaker, Helper, Wire, rule_code, step, wire
from .scalars import is_number, number_form

ARRAY_LIKE = Name("ArrayLike", "numpy.typing")
_KINDS = {forms.Float: "float", forms.Half: "float", forms.ComplexElement: "complex"}


def _items(mapping: ArrayMapping, catalogue: Catalogue) -> tuple[forms.Form, ...]:
    if mapping.element is None:
        return tuple(number_form(name) for name, _ in mapping.dtypes)
    return (_item(mapping.element, catalogue),)


def _item(element: Type, catalogue: Catalogue) -> forms.Form:
    form = buffer_item(element, catalogue).value_form
    return number_form(f"uint{8 * form.size}") if isinstance(form, forms.Character) else form


def _annotation(items: tuple[forms.Form, ...]) -> Annotation:
    item, dtype = items[0], ANY
    if isinstance(item, forms.Integer):
        dtype = Name(f"{'int' if item.low else 'uint'}{8 * item.size}", "numpy")
    elif isinstance(item, forms.Bool):
        dtype = Name("bool_", "numpy")
    elif stem := _KINDS.get(type(item)):
        dtype = Name(f"{stem}{8 * getattr(item, 'size', 2)}", "numpy")
    return generic("numpy.typing.NDArray", ANY if items[1:] else dtype)


def array_form(mapping: ArrayMapping, catalogue: Catalogue, *, is_const: bool) -> forms.NdArray:
    extents = mapping.extents or ()
    return forms.NdArray(_items(mapping, catalogue), len(extents), extents, is_const)


def _mentions(mapping: ArrayMapping, *names: str) -> bool:
    return not set(names).isdisjoint(re.findall(r"\w+", mapping.make or ""))


def _getter(mapping: ArrayMapping) -> ArrayGetter:
    if mapping.data is None:
        raise UnsupportedError(f"the `array` rule for {mapping.key} has no `data`")
    return rule_code(ArrayGetter, "describe", mapping)


def _is_view(mapping: ArrayMapping, catalogue: Catalogue) -> bool:
    return any(not each.exact for each in catalogue.record(mapping.key).record.contents.places)


def _is_read_only(mapping: ArrayMapping) -> bool:
    return mapping.element is not None and mapping.element.const


def array_argument(
    mapping: ArrayMapping, use: Use, catalogue: Catalogue, taking: str | None = None
) -> Converter:
    """`taking` is a `Taking` of `shim/arrays.hpp`. By default the class's fields decide."""
    if mapping.make is None:
        raise UnsupportedError(f"the `array` rule for {mapping.key} has no `make`")
    if taking is None:
        viewing = "kReads" if _is_read_only(mapping) else "kWrites"
        taking = viewing if _is_view(mapping, catalogue) else "kCopies"
    keeps = _mentions(mapping, "owner")
    form = replace(array_form(mapping, catalogue, is_const=taking != "kWrites"), keeps=keeps)
    maker = replace(
        rule_code(ArrayMaker, "make", mapping),
        takes_strides=_mentions(mapping, "strides", "byte_strides"),
        takes_owner=keeps,
    )
    getter = _getter(mapping) if mapping.data else "void"
    needs_arena = taking in ("kReads", "kShares") or _mentions(mapping, "keep")
    codec = Wire("ArrayArgument", (maker, getter, f"bindgen::{taking}"), needs_arena)
    annotation = ARRAY_LIKE if form.is_const else _annotation(form.items)
    converter = packed(use, annotation, form, codec, refers=taking != "kCopies")
    is_shared = keeps and taking == "kCopies" and not needs_arena
    return (
        replace(converter, steps=(step("function", "unpack_shared", codec),))
        if is_shared
        else converter
    )


def array_view(mapping: ArrayMapping, use: Use, catalogue: Catalogue) -> Converter:
    """What `numpy.asarray` gives for an object that stays a class."""
    form = array_form(mapping, catalogue, is_const=_is_read_only(mapping))
    getter, form = _getter(mapping), replace(form, follows_const=True)
    converter = packed(use, _annotation(form.items), form, wire("ArrayView", getter), refers=True)
    return converter if catalogue.cpp else replace(converter, steps=(step("pack_layout", getter),))


def updated_view(type_: Type, catalogue: Catalogue) -> Converter | None:
    """A callback's parameter that is a view which it may write to."""
    mapping = _mapping_of(referent(type_) if isinstance(type_, Reference) else type_, catalogue)
    if mapping is None or _is_read_only(mapping) or not _is_view(mapping, catalogue):
        return None
    form = array_form(mapping, catalogue, is_const=False)
    updated = forms.Updated(form, form, takes_value=True)
    codec = wire("UpdatedArray", _getter(mapping))
    return Converter(_annotation(form.items), updated, codec, ADDRESS, ())


def updated_array(type_: Type, sent: Converter, catalogue: Catalogue) -> Converter | None:
    """A callback's non-const reference or pointer: a copy to write to or resize, assigned back."""
    if (mapping := _mapping_of(referent(type_), catalogue)) is None:
        return None
    form = array_form(mapping, catalogue, is_const=False)
    annotation = optional(_annotation(form.items), isinstance(type_, Pointer))
    updated = forms.Updated(form, sent.value_form, takes_value=True)
    codec = wire("Updated", wire("ArrayCopy", _getter(mapping)), sent.wire)
    return Converter(annotation, updated, codec, ADDRESS, ())


def _mapping_of(type_: Type, catalogue: Catalogue) -> ArrayMapping | None:
    mapping = catalogue.mapping(type_.key) if isinstance(type_, RecordType) else None
    return mapping if isinstance(mapping, ArrayMapping) else None


def in_place_form(target: Type, catalogue: Catalogue) -> tuple[forms.Form, Annotation] | None:
    """The arrays that can stand for a non-const reference, and get back what the call changed."""
    if (mapping := _mapping_of(target, catalogue)) is None:
        return None
    form = array_form(mapping, catalogue, is_const=False)
    return replace(form, keeps=_mentions(mapping, "owner")), _annotation(form.items)


def convert_nd_array(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    mapping = _mapping_of(target, catalogue)
    if use.to_native:
        is_mutable_view = mapping and _is_view(mapping, catalogue) and isinstance(type_, Reference)
        if mapping and is_mutable_view and not (target.const or use.nested):
            value = array_argument(mapping, use, catalogue)
            steps = (*value.steps, step("function", "lvalue"))
            return replace(
                value, steps=steps, lasting=value.lasting and (*value.lasting, steps[-1])
            )
        return array_argument(mapping, use, catalogue) if mapping and target is type_ else None
    if use.key:
        # An array cannot be hashed.
        if mapping:
            raise UnsupportedError(f"{target.plain()} is an array, and so cannot be a key")
        return None
    if mapping:
        is_const, is_view = _is_read_only(mapping), _is_view(mapping, catalogue)
        form = array_form(mapping, catalogue, is_const=is_const)
        is_trivial = catalogue.record(mapping.key).has(Trait.TRIVIALLY_DESTRUCTIBLE)
        return _result(type_, use, form, _getter(mapping), is_view, is_trivial)
    if not (catalogue.numpy and isinstance(target, Standard) and _is_numeric(target, catalogue)):
        return None
    element, is_span = target.parts()[0], target.template == "span"
    form = forms.NdArray((_item(element, catalogue),), 1, (-1,), element.const)
    return _result(type_, use, form, wire("Contiguous", target.plain()), is_span, True)


def _is_numeric(container: Standard, catalogue: Catalogue) -> bool:
    if container.template not in ("vector", "array", "span"):
        return False
    element = container.parts()[0]
    kind = element.kind if isinstance(element, Scalar) else ""
    if kind == "char" or (kind == "bool" and container.template == "vector"):
        return False
    is_mapped = isinstance(element, RecordType) and is_number(element, catalogue)
    return is_mapped or is_array_element(element)


def _result(
    type_: Type,
    use: Use,
    form: forms.NdArray,
    getter: Wire | Helper,
    is_view: bool,
    is_trivial: bool,
) -> Converter | None:
    target, annotation = referent(type_), _annotation(form.items)
    if isinstance(type_, Pointer) and use.owned:
        return None
    is_lvalue = target is not type_ and not getattr(type_, "rvalue", False)
    is_field = use.field and not use.nested and target is type_
    if is_lvalue or is_field:
        form = replace(form, is_const=form.is_const or target.const, follows_const=is_field)
        codec = wire("ArrayView", getter)
        if not isinstance(type_, Pointer):
            return packed(use, annotation, form, codec, refers=True)
        nullable = wire("Optional", "void", codec)
        return packed(use, optional(annotation), forms.Optional(form), nullable, refers=True)
    if not is_view:
        form = replace(form, is_const=use.is_snapshot)
        return packed(use, annotation, form, wire("ArrayValue", getter))
    if use.frozen or (use.nested and not is_trivial):
        return packed(use, annotation, replace(form, is_const=True), wire("ArrayCopy", getter))
    if is_trivial or target is not type_:
        return packed(use, annotation, form, wire("ArrayView", getter), refers=True)
    # It may view a copy that it owns, and a copy of the view would not have that.
    form = replace(form, borrows=True)
    boxed = packed(use, annotation, form, wire("BoxedArray", getter), refers=True)
    return replace(boxed, steps=(step("box", target.plain()), *boxed.steps))


def accepting_arrays(converter: Converter, key: str, use: Use, catalogue: Catalogue) -> Converter:
    """For a parameter of a class that stays one. An array passes if the class can be made of it."""
    mapping, form = catalogue.record(key).record.array, converter.form
    if not (mapping and mapping.make and use.to_native and isinstance(form, forms.Reference)):
        return converter
    if form.converts and not use.written:
        array = array_form(mapping, catalogue, is_const=True)
        may_share = _mentions(mapping, "owner") or _is_view(mapping, catalogue)
        if isinstance(form, forms.Value) and mapping.data and may_share and not use.nested:
            shared = replace(forms.SharedArray(**vars(form)), array=array)
            return replace(converter, form=shared, copies_back=True)
        return replace(converter, form=replace(form, array=array))
    if use.nested or use.field or not mapping.data or isinstance(form, forms.Value):
        return converter
    array = array_form(mapping, catalogue, is_const=False)
    output = forms.ArrayOutput(form.kind, form.is_const, array=array, keeps=use.written)
    annotation = union(form.kind, _annotation(array.items))
    return replace(converter, form=output, annotation=annotation)
