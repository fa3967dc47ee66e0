"""The plan of a class or an enum, and of the shims that serve a class."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from ..._converters.annotations import Annotation, FlatName
from ..._converters.callbacks import Callback
from ..._converters.forms import Form
from ..._converters.native import ADDRESS, VOID, Helper, ViewCodec, Wire
from ..._model.declarations import Function
from ..._model.frozen import frozen
from ..._model.types import Type
from .calls import Definition
from .python_text import PythonText
from .values import Value


@frozen()
class ClassHelper(Helper):
    """A shim that takes one address and gives another."""

    words: ClassVar[tuple[str, ...]] = (ADDRESS, ADDRESS)

    key: str


@frozen()
class Destroy(ClassHelper):
    words = (VOID, ADDRESS)

    # The C++ subclass, for an object whose own destructor would not reach it.
    subclass: str | None = None
    # The class's own `new` is forbidden.
    is_global: bool = False


@frozen()
class Share(ClassHelper):
    pass


@frozen()
class Count(ClassHelper):
    """Makes an intrusive pointer the owner of a new object, which it takes as a `given`."""

    pointer: str
    target: str
    given: Type


@frozen()
class Size(ClassHelper):
    pass


@frozen()
class What(ClassHelper):
    pass


@frozen()
class Upcast(ClassHelper):
    # The keys of the classes on the way to the base, which is the last.
    path: tuple[str, ...]


@frozen()
class Dereference(Upcast):
    """From a smart pointer to its pointee, or to a base of that."""

    access: str


@frozen()
class Downcast(ClassHelper):
    base: str


@frozen()
class NextItem(ClassHelper):
    words = (ADDRESS, ADDRESS, ADDRESS, ADDRESS)

    item: Wire | ViewCodec


@frozen()
class Catch(Helper):
    """Reports the exception being handled, if it is of one of the library's classes."""

    key: str
    python: FlatName
    # False if Python gets only its text, since the class is no exception there.
    is_class: bool = True


@frozen()
class OverrideArgument:
    """What the Python method gets: the parameter at `place`, perhaps with its `length`."""

    place: int
    length: int | None = None


@frozen()
class Virtual:
    """A virtual method of an overridable class, and its name in Python."""

    name: str
    method: Function
    # None if Python cannot override it, for the reason in `obstacle`.
    callback: Callback | None = None
    arguments: tuple[OverrideArgument, ...] = ()
    # The places of the parameters that must be moved when they are passed on.
    moved: tuple[int, ...] = ()
    obstacle: str = ""


@frozen()
class Subclass(Helper):
    """The C++ class through which Python overrides virtual methods. Their places are the slots."""

    key: str
    virtuals: tuple[Virtual, ...]
    destroy: Destroy | None


@frozen()
class Base:
    """An ancestor. With no `up`, it has the same address."""

    name: FlatName
    up: Helper | None
    down: Helper | None = None
    # It is reached through a smart pointer.
    is_pointee: bool = False


_OF_ROOTS = {("Error", "what"), ("NativeFunction", "__call__")}


@dataclass
class ClassPlan:
    name: FlatName
    path: tuple[str, ...]
    qualified: str
    doc: str = ""
    # In Python: its bound bases, or with none that class of the run-time; then a builtin exception.
    python_bases: tuple[FlatName, ...] = ()
    root: str = "Object"
    builtin_error: str | None = None
    is_error: bool = False
    # It has a thread, or something to wait on.
    waits: bool = False
    # Its methods may be given objects that are not its Python instances, which no entry takes.
    serves_others: bool = False
    members: list[Definition] = field(default_factory=list)
    # All the names in it, and in its Python ancestors.
    names: set[str] = field(default_factory=set)
    inherited_names: set[str] = field(default_factory=set)
    constants: list[str] = field(default_factory=list)
    # The Python names of the virtual methods that it declares.
    virtual_names: tuple[str, ...] = ()
    # The special methods that it must not inherit, or that Python would make up.
    refused: list[str] = field(default_factory=list)
    # The type of the items, if it is iterated by its length and indices.
    indexed_item: Annotation | None = None
    # It may be the first struct of an array, and so can be indexed.
    has_neighbours: bool = False
    # It is a key that C++ orders, and may not be able to hash.
    hashes_by_order: bool = False
    # It has the buffer protocol and DLPack.
    is_array: bool = False
    # Special methods from the run-time's `smart_pointers`, by their names there.
    pointer_methods: dict[str, str] = field(default_factory=dict)
    # For an aggregate of plain values, its fields with their defaults. Empty if only a base is one.
    fields: dict[str, Value] | None = None
    snippets: list[str] = field(default_factory=list)
    extension: PythonText = field(default_factory=PythonText)
    # The native side, by the names of the run-time's fields.
    shims: dict[str, str] = field(default_factory=dict)
    traits: list[str] = field(default_factory=list)
    bases: list[Base] = field(default_factory=list)
    implicit: list[Form] = field(default_factory=list)
    # Set if it has implicit constructors: itself, and all that they take.
    accepted: Annotation | None = None
    subclass: Subclass | None = None
    function_type: str | None = None

    def hides(self, name: str) -> bool:
        """Whether a member of that name takes the place of a Python base's."""
        root = BaseException if self.is_error else object
        is_known = name in self.inherited_names or hasattr(root, name)
        return name != "__init__" and (is_known or (self.root, name) in _OF_ROOTS)


@frozen()
class EnumPlan:
    name: FlatName
    path: tuple[str, ...]
    qualified: str
    doc: str
    is_flags: bool
    members: tuple[tuple[str, int], ...]
    is_scoped: bool
