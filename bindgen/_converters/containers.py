"""Standard containers and vocabulary types. Each wraps its elements' converters."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from .._model.types import Scalar, Standard, Type, standard, tick_of
from . import forms
from .annotations import ANY, COMPLEX, NONE, Annotation, Name, Union, generic, optional, union
from .base import Catalogue, Converter, UnsupportedError, Use, packed
from .native import step, wire
from .scalars import is_number

# What Python sees of a container, given its elements.
Shape = Callable[[Standard, list[Converter], Use], tuple[Annotation, forms.Form]]


def convert_container(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not isinstance(type_, Standard) or type_.template not in _CONTAINERS:
        return None
    bare, (shape, codec) = type_.plain(), _CONTAINERS[type_.template]
    elements = bare.parts()[:1] if shape is _duration else bare.parts()
    has_keys = shape in (_set, _map) and not use.to_native
    items = [
        catalogue.convert(each, replace(use.inner(), key=use.key or (has_keys and place == 0)))
        for place, each in enumerate(elements)
    ]
    annotation, form = shape(bare, items, use)
    if use.to_native and shape is _sequence and is_number(elements[0], catalogue):
        annotation = union(annotation, Name("NumberArray", "hints"))
    wires = (item.wire for item in items)
    refers = any(item.refers for item in items)
    return packed(use, annotation, form, wire(codec, bare, *wires), refers=refers)


def convert_expected(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    """A function raises the error. Anywhere else, the exception is the value."""
    if not (isinstance(type_, Standard) and type_.template == "expected"):
        return None
    value, failure = (each.plain() for each in type_.parts())
    item, error = catalogue.convert(value, use.inner()), None
    with suppress(UnsupportedError):
        error = catalogue.convert(failure, use.inner())
    raises = not (use.to_native or use.nested or use.field)
    form = forms.Expected(item.form or forms.Nothing(), error.form if error else None, raises)
    codec = wire("Expected", type_.plain(), item.wire, error.wire if error else "void")
    annotation = item.annotation if raises else union(item.annotation, Name("StatusError", "hints"))
    return packed(use, annotation, form, codec, refers=item.refers or bool(error and error.refers))


def convert_initializer_list(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    """A parameter only: the list refers to a vector that is made for the call."""
    if not (isinstance(type_, Standard) and type_.template == "initializer_list"):
        return None
    if not use.to_native or use.nested or use.field:
        return None
    item, listed = type_.parts()[0].plain(), step("function", "listed")
    holder = standard("vector", item)
    vector = catalogue.convert(holder, use)
    is_bool = isinstance(item, Scalar) and item.kind == "bool"
    unpacked = (step("function", "Bools"),) if is_bool else ()
    keep = step("keep", "bindgen::Bools" if is_bool else holder)
    lasting = (*(vector.lasting or vector.steps), *unpacked, keep, listed)
    return replace(vector, steps=(*vector.steps, *unpacked, listed), lasting=lasting)


def _listed(item: Annotation, form: forms.Form, use: Use) -> tuple[Annotation, forms.Sequence]:
    annotation = generic("abc.Sequence" if use.to_native or use.key else "list", item)
    return annotation, forms.Sequence(form, use.is_snapshot, use.key)


def _sequence(type_: Standard, items: list[Converter], use: Use) -> tuple[Annotation, forms.Form]:
    annotation, form = _listed(items[0].annotation, items[0].value_form, use)
    if type_.template == "array" and isinstance(length := type_.arguments[1], int):
        form = replace(form, has_length=True, length=length)
    return annotation, form


def _set(_type: Standard, items: list[Converter], use: Use) -> tuple[Annotation, forms.Form]:
    name = "abc.Collection" if use.to_native else "abc.Set" if use.key else "set"
    return generic(name, items[0].annotation), forms.Set(
        items[0].value_form, use.is_snapshot, use.key
    )


def _map(_type: Standard, items: list[Converter], use: Use) -> tuple[Annotation, forms.Form]:
    key, value = items
    # Mapping is invariant in its key, so a union there would refuse an ordinary dict.
    keys = ANY if use.to_native and isinstance(key.annotation, Union) else key.annotation
    annotation = generic("abc.Mapping" if use.to_native else "dict", keys, value.annotation)
    return annotation, forms.Mapping(key.value_form, value.value_form, use.is_snapshot)


def _pairs(type_: Standard, items: list[Converter], use: Use) -> tuple[Annotation, forms.Form]:
    return _listed(*_tuple(type_, items, use), use)


def _tuple(_type: Standard, items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    annotation = generic("tuple", *(item.annotation for item in items))
    return annotation, forms.Tuple(tuple(item.value_form for item in items))


def _optional(_type: Standard, items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    return optional(items[0].annotation), forms.Optional(items[0].value_form)


def _variant(_type: Standard, items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    annotation = union(*(item.annotation for item in items))
    return annotation, forms.Variant(tuple(item.value_form for item in items))


def _complex(_type: Standard, items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    return COMPLEX, forms.Complex(items[0].value_form)


def _duration(type_: Standard, items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    if not (tick := tick_of(type_)):
        raise UnsupportedError(f"the period of {type_} is no std::ratio")
    return Name("timedelta", "datetime"), forms.Duration(items[0].value_form, *tick)


def _time_point(
    _type: Standard, items: list[Converter], _use: Use
) -> tuple[Annotation, forms.Form]:
    if not isinstance(since := items[0].form, forms.Duration):
        raise UnsupportedError("its duration is no std::chrono::duration")
    return Name("datetime", "datetime"), forms.TimePoint(since)


def _nothing(_type: Standard, _items: list[Converter], _use: Use) -> tuple[Annotation, forms.Form]:
    return NONE, forms.Nothing()


# Each template's shape, and its C++ codec.
_CONTAINERS: dict[str, tuple[Shape, str]] = {
    **dict.fromkeys(("vector", "deque", "list"), (_sequence, "Sequence")),
    **dict.fromkeys(("multiset", "unordered_multiset"), (_sequence, "Sequence")),
    "forward_list": (_sequence, "ForwardList"),
    "array": (_sequence, "Array"),
    **dict.fromkeys(("set", "unordered_set"), (_set, "Sequence")),
    **dict.fromkeys(("map", "unordered_map"), (_map, "Mapping")),
    **dict.fromkeys(("multimap", "unordered_multimap"), (_pairs, "Mapping")),
    **dict.fromkeys(("pair", "tuple"), (_tuple, "Tuple")),
    "optional": (_optional, "Optional"),
    "variant": (_variant, "Variant"),
    "complex": (_complex, "Complex"),
    "chrono::duration": (_duration, "Duration"),
    "chrono::time_point": (_time_point, "TimePoint"),
    "monostate": (_nothing, "Nothing"),
}
