"""Matches the braces that a macro expands to with the fields of a struct."""

from __future__ import annotations

from collections.abc import Iterator

from clang.cindex import Type, TypeKind

from .expansions import Expanded


def field_types(expanded: Expanded, struct: Type, brace: int = 1) -> Iterator[tuple[range, Type]]:
    """The tokens of each value in the braces at `brace`, and the type that it initialises."""
    fields, tokens = list(struct.get_fields()), expanded.tokens
    named, place = {each.spelling: n for n, each in enumerate(fields)}, 0
    for item in expanded.items(brace):
        if tokens[item.start] == ".":
            if tokens[item.start + 1] not in named or tokens[item.start + 2] != "=":
                return
            place, item = named[tokens[item.start + 1]], item[3:]
        if place >= len(fields) or not item:
            return
        type_ = fields[place].type
        is_record = type_.get_canonical().kind == TypeKind.RECORD
        if tokens[item.start] == "{":
            if is_record:
                yield from field_types(expanded, type_.get_canonical(), item.start)
        elif is_record or type_.get_canonical().kind == TypeKind.CONSTANTARRAY:
            # Its own braces may be left out, so the later values' places are not known.
            return
        else:
            yield item, type_
        place += 1
