"""The parts of a Doxygen or GTK-Doc comment. A plain comment is one part, and stays as it is."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from .frozen import frozen

_TITLES = {
    **dict.fromkeys(("see", "sa", "seealso"), "See also"),
    **dict.fromkeys(("note", "remark", "remarks"), "Note"),
    **dict.fromkeys(("warning", "attention"), "Warning"),
    **dict.fromkeys(("throw", "throws", "exception"), "Raises"),
    **dict.fromkeys(("author", "authors"), "Author"),
    **{each: each.capitalize() for each in ("deprecated", "since", "todo", "bug", "invariant")},
    "pre": "Precondition",
    "post": "Postcondition",
    "tparam": "Template parameter",
}
_RESULT = ("return", "returns", "result", "retval")
_PROSE = ("brief", "short", "details", "par")
# These place a comment in Doxygen's manual, and say nothing to a caller.
_STRUCTURE = (
    "addtogroup class def defgroup enum file fn ingroup internal name namespace overload private "
    "public relates relatesalso struct typedef union var weakgroup headerfile anchor cond endcond"
)
_COMMAND = re.compile(
    rf"(?:^|(?<=\s))[@\\]({'|'.join(('param', *_RESULT, *_PROSE, *_TITLES))})(?=[\s\[:]|$):?"
)
_STRUCTURAL = re.compile(rf"\s*[@\\](?:(?:{'|'.join(_STRUCTURE.split())})(?:\s.*)?|[{{}}]\s*)")
_CODE_START = re.compile(r"\s*(?:[@\\](?:code(?:\{[.\w]*\})?|verbatim)(?!\w)|\|\[(?:<!--.*-->)?)")
_CODE_END = re.compile(r"[@\\]end(?:code|verbatim)\b|\]\|")
_PARAMETER = re.compile(
    r"\s*(?:\[([\w, ]*)\])?\s*([\w.]+(?:,\w+)*):?[ \t]*(?:\[((?:in|out|,| )+)\])?(.*)", re.DOTALL
)
_GTK_SYMBOL = re.compile(r"\w+:((?: *\([^()]*\))*):?")
_GTK_PARAMETER = re.compile(r"\s*@([\w.]+):(?!:)(.*)")
_GTK_SECTION = re.compile(r"(Returns|Return [vV]alue|Since|Deprecated|Stability):(.*)")
_GTK_ANNOTATIONS = re.compile(r"\s*((?:\([^()]*\)\s*)+):")


@frozen()
class Part:
    """What is said of a parameter or of the result."""

    text: str = ""
    # Such as "out", "inout" or "transfer full".
    annotations: tuple[str, ...] = ()


@frozen()
class Block:
    text: str
    title: str = ""
    is_code: bool = False


@frozen()
class Comment:
    blocks: tuple[Block, ...] = ()
    parameters: Mapping[str, Part] = field(default_factory=dict)
    result: Part = Part()
    is_gtk: bool = False
    is_plain: bool = False


@dataclass
class _Item:
    command: str
    lines: list[str]

    @property
    def text(self) -> str:
        first, *rest = self.lines
        if self.command in ("", "code"):
            return textwrap.dedent("\n".join(self.lines)).strip("\n")
        return "\n".join(each.strip() for each in (first, *rest)).strip()


def _items(lines: list[str], is_gtk: bool) -> Iterator[_Item]:
    """A command's text ends at a blank line or at the next command."""
    item = _Item("", [""])
    for line in lines:
        if item.command != "code" and (start := _CODE_START.match(line)):
            yield item
            item, line = _Item("code", [""]), line[start.end() :]
        if item.command == "code":
            code, *after = _CODE_END.split(line, maxsplit=1)
            item.lines.append(code.rstrip())
            if after:
                yield item
                item = _Item("", after)
        elif not line.strip() and (item.command not in _RESULT or item.text):
            yield item
            item = _Item("", [""])
        elif is_gtk and (found := _GTK_PARAMETER.match(line)):
            yield item
            item = _Item("param", [f"{found[1]} {found[2]}"])
        elif is_gtk and (found := _GTK_SECTION.match(line)):
            yield item
            item = _Item(found[1].split()[0].lower(), [found[2]])
        elif not _STRUCTURAL.fullmatch(line):
            before, *commands = _COMMAND.split(line)
            item.lines += [before] * bool(before.strip())
            for command, text in zip(commands[::2], commands[1::2], strict=True):
                yield item
                item = _Item(command, [text])
    yield item


def _part(text: str, direction: str = "") -> Part:
    words = re.findall(r"in|out", direction)
    annotations = ["inout" if len(set(words)) > 1 else words[0]] if words else []
    if found := _GTK_ANNOTATIONS.match(text):
        annotations += (" ".join(each.split()) for each in re.findall(r"\((.*?)\)", found[1]))
        text = text[found.end() :]
    return Part(text.strip().removeprefix("- "), tuple(annotations))


@lru_cache(maxsize=4096)
def parse(text: str) -> Comment:
    """`text` is a comment without its markers."""
    lines = text.split("\n")
    has_fields = any(map(_GTK_PARAMETER.match, lines))
    is_headed = bool(_GTK_SYMBOL.fullmatch(lines[0])) and (
        has_fields or "_" in lines[0] or any(map(_GTK_SECTION.match, lines))
    )
    is_gtk = is_headed or (has_fields and not _COMMAND.search(text))
    if not (is_gtk or "@" in text or "\\" in text):
        return Comment((Block(text),) * bool(text), is_plain=True)
    items = list(_items(lines[is_headed:], is_gtk))
    if not (is_gtk or any(each.command for each in items) or any(map(_STRUCTURAL.match, lines))):
        return Comment((Block(text),), is_plain=True)
    blocks, results = [], []
    parameters: dict[str, Part] = {}
    for item in (each for each in items if each.text):
        if item.command == "param":
            if found := _PARAMETER.match(item.text):
                part = _part(found[4], found[1] or found[3] or "")
                parameters |= dict.fromkeys(found[2].split(","), part)
        elif item.command in _RESULT:
            is_value = item.command == "retval"
            results.append(re.sub(r"^(\S+)\s+", r"\1: ", item.text) if is_value else item.text)
        elif item.command != "stability":
            blocks.append(Block(item.text, _TITLES.get(item.command, ""), item.command == "code"))
    return Comment(tuple(blocks), parameters, _part("\n".join(results)), is_gtk)
