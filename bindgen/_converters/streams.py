"""`std::istream` and `std::ostream` parameters, which take Python's files."""

from __future__ import annotations

from dataclasses import replace

from .._model.types import Pointer, RecordType, Type, referent, standard
from . import forms
from .annotations import ANY, generic, optional, union
from .base import Catalogue, Converter, Use, packed
from .native import step, wire

_STREAMS = {
    "::std::basic_istream<char>": forms.InputStream,
    "::std::basic_ostream<char>": forms.OutputStream,
}


def convert_stream(type_: Type, use: Use, catalogue: Catalogue) -> Converter | None:
    target = referent(type_)
    if not isinstance(target, RecordType) or target.key not in _STREAMS:
        return None
    if target is type_ or not use.to_native or use.nested or use.field:
        return None
    # A stream that the library handed out is a handle, and is taken too.
    handle, nullable = catalogue.record(target.key).name, isinstance(type_, Pointer)
    form = _STREAMS[target.key](forms.Reference(handle, nullable=nullable))
    annotation = optional(union(generic("typing.IO", ANY), handle), nullable)
    stream = packed(use, annotation, form, wire(form.codec))
    after = (step("get"), *[step("star")] * (not nullable))
    lasting = (*stream.steps, step("keep", standard("shared_ptr", target.plain())), *after)
    return replace(stream, steps=(*stream.steps, *after), lasting=lasting)
