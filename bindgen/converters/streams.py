"""`std::istream&` and `std::ostream&` parameters, which take Python's files."""

from __future__ import annotations

from dataclasses import replace

from ..model.types import RecordType, Reference, Type
from .base import ARENA, Catalogue, Converter, Use, call, packed

_STREAMS = {
    "::std::basic_istream<char>": "InputStream",
    "::std::basic_ostream<char>": "OutputStream",
}


def convert_stream(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    if not (isinstance(type_, Reference) and isinstance(type_.target, RecordType)):
        return None
    kind = _STREAMS.get(type_.target.key)
    # A library that hands streams out gets them back as handles.
    if not kind or not use.to_native or use.nested or catalogue.can_be_supplied(type_.target.key):
        return None
    annotation, wire = "_typing.IO[_typing.Any]", f"bindgen::{kind}"
    stream = packed(catalogue, type_, use, annotation=annotation, codec=call(kind), wire=wire)
    lasting = f"*bindgen::Arena::keep({ARENA}, {stream.native})"
    return replace(stream, native=f"*{stream.native}", lasting=lasting)
