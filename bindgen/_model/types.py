"""C and C++ types, with typedefs resolved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace
from typing import Literal, Self

from .frozen import frozen

# What `Standard.template` is for a standard view, and for one that may have no end.
VIEWS = ("range", "generator")


@frozen()
class Type:
    const: bool = field(default=False, kw_only=True)

    def plain(self) -> Self:
        return replace(self, const=False) if self.const else self

    def parts(self) -> tuple[Type, ...]:
        return ()

    def walk(self) -> Iterator[Type]:
        yield self
        for part in self.parts():
            yield from part.walk()

    def declare(self, declarator: str) -> str:
        """The C declaration of `declarator`, which may be empty, as this type."""
        space = " " if declarator and declarator[0] not in "*&[" else ""
        return f"{'const ' if self.const else ''}{self.specifier()}{space}{declarator}"

    def specifier(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.declare("")


@frozen()
class Void(Type):
    def specifier(self) -> str:
        return "void"


@frozen()
class Scalar(Type):
    """`name` keeps portable typedefs such as `int64_t`; `builtin` is what they stand for here."""

    name: str = field(compare=False)
    builtin: str
    kind: Literal["bool", "char", "signed", "unsigned", "float", "complex"]
    size: int

    def specifier(self) -> str:
        return self.name


@frozen()
class Pointer(Type):
    target: Type
    # What an array parameter declared before it decayed.
    extent: int = field(default=0, compare=False)
    # `volatile` on the target changes nothing for Python, but a cast has to spell it.
    volatile: bool = False

    def parts(self) -> tuple[Type, ...]:
        return (self.target,)

    def declare(self, declarator: str) -> str:
        text = _indirect(self.target, f"*{' const ' if self.const else ''}{declarator}".rstrip())
        return f"volatile {text}" if self.volatile else text


@frozen()
class Reference(Type):
    target: Type
    rvalue: bool = False

    def parts(self) -> tuple[Type, ...]:
        return (self.target,)

    def declare(self, declarator: str) -> str:
        return _indirect(self.target, ("&&" if self.rvalue else "&") + declarator)


def _indirect(target: Type, declarator: str) -> str:
    return target.declare(
        f"({declarator})" if isinstance(target, Array | Signature) else declarator
    )


@frozen()
class Array(Type):
    element: Type
    length: int | None

    def parts(self) -> tuple[Type, ...]:
        return (self.element,)

    def declare(self, declarator: str) -> str:
        return self.element.declare(f"{declarator}[{'' if self.length is None else self.length}]")


@frozen()
class Signature(Type):
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False
    noexcept: bool = False

    def parts(self) -> tuple[Type, ...]:
        return (self.result, *self.parameters)

    def declare(self, declarator: str) -> str:
        listed = ", ".join([*map(str, self.parameters), *["..."] * self.variadic]) or "void"
        return self.result.declare(f"{declarator}({listed}){' noexcept' * self.noexcept}")


@frozen()
class RecordType(Type):
    """`key` finds the `Record`, and is how code at global scope names it."""

    key: str

    def specifier(self) -> str:
        return self.key


@frozen()
class EnumType(Type):
    key: str
    underlying: Scalar

    def specifier(self) -> str:
        return self.key


@frozen()
class Standard(Type):
    """An instance of a standard template, or a standard class, that maps to a Python type.

    `arguments` leaves out allocators and comparators; `custom` says whether one is not the default.
    """

    template: str
    arguments: tuple[Type | int, ...]
    spelling: str = field(compare=False)
    custom: bool = False

    def parts(self) -> tuple[Type, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Type))

    def specifier(self) -> str:
        return self.spelling


@frozen()
class Unmapped(Type):
    """A type that nothing in Python stands for, such as `va_list`."""

    spelling: str
    # False if `spelling` only describes it.
    nameable: bool = True

    def specifier(self) -> str:
        return self.spelling


@frozen()
class MemberPointer(Unmapped):
    """Python can only carry it."""

    def declare(self, declarator: str) -> str:
        return Unmapped(f"bindgen::Same<{self.spelling}>", const=self.const).declare(declarator)


def is_nameable(type_: Type) -> bool:
    return all(part.nameable for part in type_.walk() if isinstance(part, Unmapped))


def referent(type_: Type) -> Type:
    """What a pointer or reference refers to; any other type is itself."""
    return type_.target if isinstance(type_, Pointer | Reference) else type_


def is_file(type_: Type) -> bool:
    """Whether it is `FILE*`."""
    target = type_.target if isinstance(type_, Pointer) else None
    return isinstance(target, RecordType) and target.key.split()[-1].lstrip(":") in (
        "_IO_FILE",
        "FILE",
    )


def standard(template: str, *arguments: Type) -> Standard:
    """An instance of a standard template, with its default policies."""
    return Standard(template, arguments, f"std::{template}<{', '.join(map(str, arguments))}>")


def complex_part_size(type_: Type) -> int | None:
    """The size of each half of a C or C++ complex number, if Python's buffers have it."""
    if isinstance(type_, Standard) and type_.template == "complex":
        part = str(type_.arguments[0])
    else:
        part = getattr(type_, "builtin", "").partition("_Complex ")[2]
    return {"float": 4, "double": 8}.get(part)


def is_array_element(type_: Type) -> bool:
    """Whether it is a builtin number that NumPy has."""
    is_real = isinstance(type_, Scalar) and type_.kind != "complex" and type_.size <= 8
    return is_real or bool(complex_part_size(type_))


def holds_unique_ptr(type_: Type) -> bool:
    return any(getattr(part, "template", "") == "unique_ptr" for part in type_.walk())


def tick_of(type_: Type) -> tuple[int, int] | None:
    """The period of a `std::chrono::duration`, as a numerator and a denominator of seconds."""
    match referent(type_):
        case Standard(
            template="chrono::duration",
            arguments=(_, Standard(arguments=(int(numerator), int(denominator)))),
        ):
            return numerator, denominator
    return None
