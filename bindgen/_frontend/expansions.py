"""A macro's full expansion, and how it uses each of its arguments.

The uses only suggest types for the arguments. A probe then decides whether those types fit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from . import libclang
from .literals import string_value
from .unit import PROBE, Unit

_ARGUMENT = "bindgen_argument_"
_TOKEN = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*|[\w$]+"""
    r"|::|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S"
)
_BITWISE = {"&", "|", "^", "~", "<<", ">>", "%"}
_ARITHMETIC = {"+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!="}
_LOGICAL = {"!", "&&", "||", "?"}
_MEASURES = re.compile(r"sizeof|_*[aA]lignof_*")
# These depend on the frame or the function that the macro is written in.
_LOCAL = re.compile(r"return|goto|_*asm_*|\w*(alloca|setjmp|_address|unreachable)|__builtin_va_\w+")


@dataclass(frozen=True)
class Call:
    """The argument at `place` in a call of the function with the qualified name `path`."""

    path: tuple[str, ...]
    place: int
    count: int


@dataclass(frozen=True)
class Use:
    """One appearance of an argument. `text` is a member's name or a cast's type."""

    kind: Literal["passed", "pointed", "member", "cast", "number", "integer", "tested", "other"]
    text: str = ""
    # The innermost call that it is in.
    call: Call | None = None


def argument(place: int) -> str:
    return f"{_ARGUMENT}{place}"


def expand(unit: Unit, invocation: str) -> Expanded | None:
    """What the preprocessor makes of `invocation`; None if that fails or is not yet known."""
    answer = unit.ask(f"static const char* const {PROBE} = bindgen_expanded({invocation});")
    literal = libclang.initialiser(answer) if answer else None
    text = string_value(literal) if literal else None
    tokens = _TOKEN.findall(text.decode("utf-8", "surrogateescape")) if text else []
    is_balanced = all(tokens.count(a) == tokens.count(b) for a, b in ("()", "[]", "{}"))
    return Expanded(tokens) if tokens and is_balanced else None


class Expanded:
    def __init__(self, tokens: list[str]) -> None:
        # The blanks at both ends give every token two neighbours.
        self.tokens = ["", *tokens, ""]
        self._partner: dict[int, int] = {}
        # For each token, the innermost bracket that is open there, or 0.
        self._opener: list[int] = []
        opened = [0]
        for index, token in enumerate(self.tokens):
            if token in (")", "]", "}") and opened[1:]:
                start = opened.pop()
                self._partner |= {start: index, index: start}
            self._opener.append(opened[-1])
            if token in ("(", "[", "{"):
                opened.append(index)

    @property
    def is_statement(self) -> bool:
        return self.tokens[1] in ("do", "{", "if") or self._has_outer(";")

    @property
    def is_initialiser(self) -> bool:
        """Whether it is one pair of braces around values."""
        in_braces = self.tokens[1] == "{" and self._partner.get(1) == len(self.tokens) - 2
        return in_braces and ";" not in self.tokens and bool(self.items(1))

    def items(self, bracket: int) -> list[range]:
        """The tokens between the commas inside the bracket that opens at `bracket`."""
        end = self._partner.get(bracket, bracket)
        inside = range(bracket + 1, end)
        commas = [n for n in inside if self.tokens[n] == "," and self._opener[n] == bracket]
        spans = (range(before + 1, after) for before, after in pairwise([bracket, *commas, end]))
        return [each for each in spans if each]

    @property
    def is_list(self) -> bool:
        """`1, 2` and `(a, b)` are meant as lists, but `(start(), b)` as the comma operator."""
        in_parentheses = self._partner.get(1) == len(self.tokens) - 2 and self._has_outer(",", 1)
        return self._has_outer(",") or (in_parentheses and "(" not in self.tokens[2:])

    @property
    def needs_its_caller(self) -> bool:
        """Whether it would mean something else inside a function of its own."""
        return any(
            _LOCAL.fullmatch(token)
            or (_ARGUMENT in token and not re.fullmatch(rf"{_ARGUMENT}\d+", token))
            or (_MEASURES.fullmatch(token) and _ARGUMENT in self._operand_after(index))
            for index, token in enumerate(self.tokens)
        )

    @property
    def only_reads(self) -> bool:
        writes = re.compile(r"\+\+|--|(<<|>>|[-+*/%&|^])?=")
        return not any(
            writes.fullmatch(token) or (token == "(" and self._is_call(index))
            for index, token in enumerate(self.tokens)
        )

    @property
    def addressed_literals(self) -> list[str]:
        """The types of the compound literals that are arrays, or have their addresses taken."""
        found = []
        for brace in (n for n, token in enumerate(self.tokens) if token == "{"):
            if self.tokens[brace - 1] != ")":
                continue
            start = self._partner[brace - 1]
            before = self.tokens[self._operand(start, self._partner[brace])[0] - 1]
            if not before.isidentifier() and (before == "&" or self.tokens[brace - 2] == "]"):
                found.append(" ".join(self.tokens[start + 1 : brace - 1]))
        return found

    @property
    def is_literal(self) -> bool:
        """Whether it is one compound literal or the address of one, under any casts."""
        first, last = 1, len(self.tokens) - 2
        while self.tokens[first] in ("(", "&"):
            end = self._partner.get(first, first)
            first, last = (first + 1, last - 1) if end == last else (end + 1, last)
        return self.tokens[first] == "{" and self._partner.get(first) == last

    @property
    def points_into_itself(self) -> bool:
        """Whether it is a literal that is, or holds, the address of one."""
        return self.is_literal and bool(self.addressed_literals)

    def rotates(self, place: int) -> bool:
        """Whether the argument itself is shifted both ways, which presumes its width."""
        after = {self.tokens[self._operand(index)[1] + 1] for index in self._indexes(place)}
        return {"<<", ">>"} <= after

    def as_expression(self, arguments: list[str]) -> str:
        """Simple statements as one comma expression, since a probe cannot hold a statement."""
        given = {argument(place): text for place, text in enumerate(arguments)}
        words, index = [], 1
        while token := self.tokens[index]:
            end = self._partner.get(index + 1, index)
            if token == "while" and self.tokens[index + 2 : end] in (["0"], ["false"]):
                index = end
            elif token == "if":
                words += [*self.tokens[index + 1 : end + 1], ";"]
                index = end
            elif token not in ("do", "else", "{", "}"):
                words.append(token)
            index += 1
        statements = " ".join(given.get(word, word) for word in words).split(" ;")
        return "".join(f"(void)({each}), " for each in statements if each.strip()) + "(void)0"

    def uses(self, place: int) -> Iterator[Use]:
        for index in self._indexes(place):
            first, last = self._operand(index)
            before, after = self.tokens[first - 1], self.tokens[last + 1]
            call = self._call_around(first)
            if after in ("->", "."):
                yield Use("pointed" if after == "->" else "member", self.tokens[last + 2])
            elif after in ("(", "["):
                yield Use("other")
            elif cast := self._cast_before(first):
                start, text = cast
                yield Use("cast", text, call if self._is_whole(start, last) else None)
            elif self._is_whole(first, last):
                yield Use("passed", call=call)
            elif {before, after} & _BITWISE or (before, after) == ("[", "]"):
                yield Use("integer", call=call)
            elif {before, after} & _ARITHMETIC:
                yield Use("number", call=call)
            else:
                is_tested = {before, after} & _LOGICAL and before != "?"
                yield Use("tested" if is_tested or before == "if" else "other")

    def _indexes(self, place: int) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token == argument(place)]

    def _has_outer(self, wanted: str, opener: int = 0) -> bool:
        pairs = zip(self.tokens, self._opener, strict=True)
        return (wanted, opener) in pairs

    def _operand_after(self, index: int) -> str:
        return " ".join(self.tokens[index + 1 : self._partner.get(index + 1, index + 2) + 1])

    def _operand(self, first: int, last: int | None = None) -> tuple[int, int]:
        """The extent of some tokens, with the parentheses that only group them."""
        last = last or first
        while self._partner.get(first - 1) == last + 1 and self.tokens[first - 1] == "(":
            if self._is_call(first - 1):
                break
            first, last = first - 1, last + 1
        return first, last

    def _is_call(self, parenthesis: int) -> bool:
        before = self.tokens[parenthesis - 1]
        if before == ")":
            return self._cast_before(parenthesis) is None
        return before == "]" or (before.isidentifier() and before not in ("if", "else"))

    def _cast_before(self, first: int) -> tuple[int, str] | None:
        """Where the cast of the operand at `first` starts, and its type."""
        start = self._partner.get(first - 1, 0)
        if self.tokens[first - 1] == ")" and start and not self.tokens[start - 1].isidentifier():
            text = " ".join(self.tokens[start + 1 : first - 1])
            if re.fullmatch(r"(::|[A-Za-z_])[\w :*]*", text) and _ARGUMENT not in text:
                return start, text
        return None

    def _is_whole(self, first: int, last: int) -> bool:
        """Whether these tokens are all of one argument of a call."""
        first, last = self._operand(first, last)
        opener = self._opener[first]
        is_listed = self.tokens[first - 1] in ("(", ",") and self.tokens[last + 1] in (")", ",")
        return is_listed and self.tokens[opener] == "(" and self._is_call(opener)

    def _call_around(self, index: int) -> Call | None:
        while (opener := self._opener[index]) and not self._is_call(opener):
            if self.tokens[opener] != "(":
                return None
            index = opener
        if self.tokens[opener] != "(":
            return None
        start = opener - 1
        while self.tokens[start - 1] == "::" and self.tokens[start - 2].isidentifier():
            start -= 2
        if self.tokens[start - 1] in (".", "->"):
            return None
        inside = range(opener + 1, self._partner.get(opener, 0))
        commas = [n for n in inside if self.tokens[n] == "," and self._opener[n] == opener]
        place = sum(comma < index for comma in commas)
        return Call(tuple(self.tokens[start:opener:2]), place, len(commas) + 1)
