"""The Python types that stubs and docstrings give for values."""

from __future__ import annotations

from dataclasses import field

from .._model.frozen import frozen


@frozen()
class Annotation:
    pass


@frozen()
class Name(Annotation):
    """A builtin, or a name in a module of the standard library or in the run-time's `hints`."""

    name: str
    module: str = ""


@frozen()
class TextOrPath(Name):
    """The `str` of a `const char*`. Only stubs say that a path will do."""


@frozen()
class FlatName(Annotation):
    """A name at the top level of `_bindings`: this package's, or that of the parent `package`."""

    name: str
    package: str = ""
    # What users call it.
    shown: str = field(default="", compare=False)
    # The key of its record, if it is a class.
    key: str = ""


@frozen()
class Convertible(Annotation):
    """A class, or anything that its implicit constructors take."""

    target: FlatName


@frozen()
class Generic(Annotation):
    origin: Name
    arguments: tuple[Annotation, ...]


@frozen()
class Callable(Annotation):
    # None for any.
    parameters: tuple[Annotation, ...] | None
    result: Annotation


@frozen()
class Union(Annotation):
    members: tuple[Annotation, ...]


NONE, OBJECT, BOOL, INT, FLOAT = map(Name, ("None", "object", "bool", "int", "float"))
COMPLEX, STR, BYTES = map(Name, ("complex", "str", "bytes"))
ANY, SELF = Name("Any", "typing"), Name("Self", "typing")
ARRAY, C_POINTER = Name("Array", "hints"), Name("CPointer", "hints")


def generic(name: str, *arguments: Annotation) -> Generic:
    """`name` has its module before a dot, unless it is a builtin."""
    module, _, name = name.rpartition(".")
    return Generic(Name(name, module), arguments)


def members_of(annotation: Annotation) -> tuple[Annotation, ...]:
    return annotation.members if isinstance(annotation, Union) else (annotation,)


def union(*annotations: Annotation) -> Annotation:
    found = dict.fromkeys(member for each in annotations for member in members_of(each))
    members = sorted(found, key=lambda member: member == NONE)
    return members[0] if len(members) == 1 else Union(tuple(members))


def optional(annotation: Annotation, nullable: bool = True) -> Annotation:
    return union(annotation, NONE) if nullable else annotation


def without_none(annotation: Annotation) -> Annotation:
    return union(*([each for each in members_of(annotation) if each != NONE] or [NONE]))
