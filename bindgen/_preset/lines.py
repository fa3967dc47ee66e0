"""Finds the line on which each table and key of a preset starts; tomllib does not say."""

from __future__ import annotations

import re
from collections import Counter

from .settings import KeyPath, Lines

_DOTTED = r"""[\w."' \t-]+"""
_HEADING = re.compile(rf"[ \t]*+(\[\[?)({_DOTTED})\]")
_KEY = re.compile(rf"({_DOTTED})=")
# Strings and comments are matched whole, so that the brackets in them do not count.
_TOKEN = re.compile(
    r'"""(?:[^"\\]++|\\.|"{1,2}+(?!"))*+"{3,5}|"(?:[^"\\]++|\\.)*+"'
    r"|'''.*?'{3,5}|'[^']*'|#[^\n]*|[\[\]{}\n]",
    re.DOTALL,
)


def _parts(dotted: str) -> KeyPath:
    return tuple(part.strip("\"' \t") for part in dotted.split("."))


def index_lines(file: str, text: str) -> Lines:
    """`text` is valid TOML."""
    starts: dict[KeyPath, int] = {}
    # How many tables each array has so far.
    lengths: Counter[KeyPath] = Counter()
    table: KeyPath = ()
    key: KeyPath = ()
    line = depth = 0

    def record_start(path: KeyPath) -> KeyPath:
        for length in range(1, len(path) + 1):
            starts.setdefault(path[:length], line)
        return path

    def append_to(array: KeyPath) -> KeyPath:
        lengths[array] += 1
        return record_start((*array, lengths[array] - 1))

    text = f"\n{text}"
    for token in _TOKEN.finditer(text):
        line += token[0].count("\n")
        if token[0] == "{" and depth == 1:
            append_to(key)
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] != "\n" or depth:
            continue
        if heading := _HEADING.match(text, token.end()):
            table = ()
            for part in _parts(heading[2]):
                table = (*table, lengths[table] - 1, part) if table in lengths else (*table, part)
            table = append_to(table) if heading[1] == "[[" else record_start(table)
        elif found := _KEY.match(text, token.end()):
            key = record_start((*table, *_parts(found[1])))
    return Lines(file, starts)
