"""The C and C++ side of a conversion, as nodes that `templates/native/` prints."""

from __future__ import annotations

import re
import zlib
from dataclasses import field
from typing import ClassVar, Literal, TypeVar

from .._diagnostics import Location
from .._model.frozen import frozen
from .._model.mappings import Mapping
from .._model.types import Pointer, Type

# The C types of words, besides those of numbers.
ADDRESS = "uintptr_t"
TEXT = "const char*"
VOID = "void"


def slug(text: object) -> str:
    """An identifier that recalls a type or a name."""
    bare = re.sub(r"\b(std|struct|class|union|enum)\b", "", str(text))
    bare = bare.replace("*", " ptr ").replace("&", " ref ").replace("-", " minus ")
    return "_".join(re.findall(r"[A-Za-z0-9_]+", bare))


def helper_symbol(verb: str, subject: object) -> str:
    """The same for every plan of these headers, so that a refusal can be remembered."""
    checksum = zlib.crc32(str(subject).encode("utf-8", "surrogateescape"))
    return f"bindgen_{verb}_{slug(subject)[:40]}_{checksum:08x}"


@frozen()
class Helper:
    """A region of the shim, which the compiler or the linker may refuse on its own."""

    # The C types of its result and parameters. None if it is no function that Python calls.
    words: ClassVar[tuple[str, ...] | None] = None

    symbol: str
    # Set if it holds a rule's own text, which makes a refusal that rule's fault.
    rule: Location | None = field(default=None, compare=False, kw_only=True)

    @property
    def node(self) -> str:
        return type(self).__name__


@frozen()
class ContextWord:
    """A parameter of the call that made a value, by the name that a rule's expression uses."""

    name: str
    type: Type
    word: int


@frozen()
class Release(Helper):
    """Frees what a pointer points at. `text` is a C expression in which that pointer is `value`."""

    words = (VOID, ADDRESS)

    text: str
    pointer: Pointer
    # If `text` mentions any, the word is the address of a *box*: the pointer, and then these.
    context: tuple[ContextWord, ...] = ()
    # `text` releases only the contents of a struct that Python holds.
    disposes: bool = False


@frozen()
class ViewCodec(Helper):
    """The C++ codec of a class that an `as` rule makes a view. `data` and `size` are members."""

    type: Type
    data: str
    size: str


@frozen()
class RuleCode(Helper):
    """The text of an `as` or an `array` rule, for one class and one direction."""

    mapping: Mapping


@frozen()
class Getter(RuleCode):
    pass


@frozen()
class Maker(RuleCode):
    pass


@frozen()
class ArrayGetter(RuleCode):
    pass


@frozen()
class ArrayMaker(RuleCode):
    # Whether its text mentions these.
    takes_strides: bool = False
    takes_owner: bool = False


_Code = TypeVar("_Code", bound=RuleCode)


def rule_code(kind: type[_Code], verb: str, mapping: Mapping) -> _Code:
    subject = f"{mapping.key} from {getattr(mapping, 'through', 'array')}"
    return kind(helper_symbol(verb, subject), mapping, rule=mapping.rule)


@frozen()
class Wire:
    """A C++ codec of `_native/shim/`, which reads and writes a value within a message."""

    name: str
    arguments: tuple[Type | Wire | Helper | str, ...] = ()
    # What it reads points into temporaries, which an arena must own.
    needs_arena: bool = False


def wire(name: str, *arguments: Type | Wire | Helper | str) -> Wire:
    return Wire(name, arguments, any(map(needs_arena, arguments)))


def needs_arena(codec: object) -> bool:
    return isinstance(codec, Wire) and codec.needs_arena


Operation = Literal[
    "cast", "dereference", "address", "address_in_place", "construct", "static_cast",
    "function", "copy_object", "box", "pack", "pack_bits", "unpack_bits", "same_bits",
    "any_enum", "get", "star", "keep", "in_out_lasting", "checked_index", "box_globally",
    "unpack_with_arena", "unpack_lasting", "pack_layout", "with_context", "pack_view",
    "copy_text", "copy_elements", "null",
]  # fmt: skip


@frozen()
class Step:
    """One operation on a native expression. `templates/native/expressions.j2` shows each."""

    operation: Operation
    arguments: tuple[Type | Wire | Helper | str, ...] = ()


def step(operation: Operation, *arguments: Type | Wire | Helper | str) -> Step:
    return Step(operation, arguments)
