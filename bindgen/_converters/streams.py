"""`std::istream` and `std::ostream` parameters, which take Python's files."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import Pointer, RecordType, Type, referent
from .base import ARENA, Catalogue, Converter, Use, call, flag, optional, packed

_STREAMS = {
    "::std::basic_istream<char>": "InputStream",
    "::std::basic_ostream<char>": "OutputStream",
}


def convert_stream(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    kind = _STREAMS.get(target.key) if isinstance(target, RecordType) else None
    if not kind or target is type_ or not use.to_native or use.nested or use.field:
        return None
    assert isinstance(target, RecordType)
    # A stream that the library handed out is a handle, and is taken too.
    bound, nullable = catalogue.record(target.key), isinstance(type_, Pointer)
    codec = call(kind, call("Reference", bound.runtime, nullable=flag(nullable)))
    annotation = optional(f"_typing.IO[_typing.Any] | {bound.python}", nullable)
    stream = packed(
        catalogue, type_, use, annotation=annotation, codec=codec, wire=f"bindgen::{kind}"
    )
    star = "" if nullable else "*"
    lasting = f"{star}bindgen::Arena::keep({ARENA}, {stream.native}).get()"
    return replace(stream, native=f"{star}{stream.native}.get()", lasting=lasting)
