"""Standard containers and vocabulary types. Each wraps its elements' converters."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import Standard, Type
from .base import Catalogue, Converter, UnsupportedError, Use, call, optional, packed
from .scalars import is_number

_PLAIN_NUMBERS = ("signed", "unsigned", "float")


def convert_container(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not isinstance(type_, Standard) or type_.template not in _SHAPES:
        return None
    plain = type_.plain()
    elements = plain.parts()[:1] if plain.template == "chrono::duration" else plain.parts()
    items = [catalogue.convert(element, use.inner()) for element in elements]
    annotation, codec, wire = _SHAPES[plain.template](plain, items, use)
    if use.to_native and codec.startswith("_rt.List") and is_number(elements[0], catalogue):
        annotation += " | _rt.NumberArray"
    refers = any(item.refers for item in items)
    converter = packed(
        catalogue, plain, use, annotation=annotation, codec=codec, wire=wire, refers=refers
    )
    is_list = _SHAPES[plain.template] is _sequence
    if is_list and items[0].simple and getattr(elements[0], "kind", "") in _PLAIN_NUMBERS:
        return replace(converter, simple="other")
    return converter


def convert_initializer_list(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    """A parameter only: the list refers to a vector that lasts as long as the call."""
    if not (isinstance(type_, Standard) and type_.template == "initializer_list"):
        return None
    if not use.to_native or use.nested or use.field:
        return None
    element = type_.parts()[0].plain()
    vector = catalogue.convert(Standard("vector", (element,), f"std::vector<{element}>"), use)
    return replace(vector, native=f"bindgen::listed({vector.native})")


Shape = tuple[str, str, str]


def _wire(name: str, type_: Standard, items: list[Converter]) -> str:
    return f"bindgen::{name}<{', '.join([str(type_), *(item.wire for item in items)])}>"


def _sequence(type_: Standard, items: list[Converter], use: Use) -> Shape:
    (item,) = items
    annotation = f"{'_abc.Sequence' if use.to_native else 'list'}[{item.annotation}]"
    if type_.template == "array":
        return (
            annotation,
            call("List", item.codec, type_.arguments[1]),
            _wire("Array", type_, items),
        )
    return annotation, call("List", item.codec), _wire("Sequence", type_, items)


def _set(type_: Standard, items: list[Converter], use: Use) -> Shape:
    annotation = f"{'_abc.Collection' if use.to_native else 'set'}[{items[0].annotation}]"
    return annotation, call("SetOf", items[0].codec), _wire("Sequence", type_, items)


def _map(type_: Standard, items: list[Converter], use: Use) -> Shape:
    key, value = items
    # Mapping is invariant in its key, so a union there would refuse a plain dict.
    key_annotation = "_typing.Any" if use.to_native and " | " in key.annotation else key.annotation
    annotation = (
        f"{'_abc.Mapping' if use.to_native else 'dict'}[{key_annotation}, {value.annotation}]"
    )
    entry = f"bindgen::Tuple<{type_}::value_type, {key.wire}, {value.wire}>"
    return annotation, call("Dict", key.codec, value.codec), f"bindgen::Sequence<{type_}, {entry}>"


def _entries(type_: Standard, items: list[Converter], use: Use) -> Shape:
    pair, codec, _ = _tuple(type_, items, use)
    annotation = f"{'_abc.Sequence' if use.to_native else 'list'}[{pair}]"
    return annotation, call("List", codec), _map(type_, items, use)[2]


def _tuple(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    annotation = f"tuple[{', '.join(item.annotation for item in items) or '()'}]"
    return annotation, call("Tuple", *(item.codec for item in items)), _wire("Tuple", type_, items)


def _optional(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    (item,) = items
    return optional(item.annotation), call("Optional", item.codec), _wire("Optional", type_, items)


def _variant(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    annotation = " | ".join(dict.fromkeys(item.annotation for item in items))
    codec = call("Variant", *(item.codec for item in items))
    return annotation, codec, _wire("Variant", type_, items)


def _complex(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    return "complex", call("Complex", items[0].codec), _wire("Complex", type_, items)


def _duration(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    period = type_.arguments[1]
    if not isinstance(period, Standard):
        raise UnsupportedError(f"the period of {type_} is no std::ratio")
    codec = call("Duration", items[0].codec, *period.arguments)
    return "_datetime.timedelta", codec, _wire("Duration", type_, items)


def _nothing(type_: Standard, items: list[Converter], _use: Use) -> Shape:
    return "None", call("Nothing"), _wire("Nothing", type_, items)


_SHAPES = {
    **dict.fromkeys(("vector", "deque", "list", "array"), _sequence),
    **dict.fromkeys(("multiset", "unordered_multiset"), _sequence),
    **dict.fromkeys(("set", "unordered_set"), _set),
    **dict.fromkeys(("map", "unordered_map"), _map),
    **dict.fromkeys(("pair", "tuple"), _tuple),
    **dict.fromkeys(("multimap", "unordered_multimap"), _entries),
    "optional": _optional,
    "variant": _variant,
    "complex": _complex,
    "chrono::duration": _duration,
    "monostate": _nothing,
}
