"""The finished plan: everything that the templates print."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .._diagnostics import Location
from .._toolchain import Language

Status = Literal["bound", "skipped", "template", "unsupported"]


@dataclass(frozen=True)
class Entry:
    """What became of one declaration."""

    name: str
    kind: str
    location: Location
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class Shim:
    """One `extern "C"` function. If the compiler refuses it, it is left out."""

    symbol: str
    result: str
    parameters: tuple[tuple[str, str], ...]
    body: tuple[str, ...]
    # Set if it holds a rule's own text, which makes a refusal that rule's fault.
    rule: Location | None = None

    @property
    def parameter_list(self) -> str:
        return ", ".join(f"{type_} {name}" for type_, name in self.parameters) or "void"


@dataclass(frozen=True)
class Refusal:
    """Why the compiler or the linker turned a shim down."""

    reason: str
    not_exported: bool


@dataclass(frozen=True)
class Support:
    """Native text that shims use: a subclass for overrides, a view's codec or an adapter."""

    symbol: str
    lines: tuple[str, ...]
    rule: Location | None = None


@dataclass(frozen=True)
class Argument:
    name: str
    annotation: str = ""
    default: str | None = None
    codec: str = ""

    def __str__(self) -> str:
        annotated = f"{self.name}: {self.annotation}" if self.annotation else self.name
        return annotated if self.default is None else f"{annotated} = {self.default}"


@dataclass(frozen=True)
class PlainCall:
    """What a fast entry needs to make a wrapper's call itself. See `_runtime/entries.py`."""

    shim: Shim
    # The names of codecs.
    result: str | None
    parameters: tuple[str | tuple[str, int, str], ...]
    options: dict[str, object]


@dataclass(frozen=True)
class Invoker:
    """A C function that calls any shim of one type, on an array of words."""

    name: str
    body: tuple[str, ...]


@dataclass(frozen=True)
class Wrapper:
    """One Python function."""

    name: str
    arguments: tuple[Argument, ...]
    returns: str
    body: tuple[str, ...]
    doc: str = ""
    decorators: tuple[str, ...] = ()
    # The typed faces of a function that dispatches among overloads.
    overloads: tuple[Wrapper, ...] = ()
    # Locals that keep native objects alive, which a traceback must not go on doing.
    pins: tuple[str, ...] = ()
    plain: PlainCall | None = None
    # The table of its overloads, and their plain calls.
    dispatch: tuple[str, tuple[PlainCall | None, ...]] | None = None
    # Set if it is to have a fast entry.
    signature: str | None = None


@dataclass(frozen=True)
class EnumClass:
    name: str
    decorator: str
    base: str
    doc: str
    members: tuple[tuple[str, int], ...]


@dataclass
class PythonClass:
    name: str
    decorators: tuple[str, ...]
    bases: tuple[str, ...]
    doc: str
    # Whether its methods take objects that are not its Python instances, or are exceptions.
    serves_others: bool
    statements: list[str] = field(default_factory=list)
    # Seen by type checkers only; `Plan.assignments` makes them real once all classes exist.
    declarations: list[str] = field(default_factory=list)
    methods: list[Wrapper] = field(default_factory=list)
    snippets: list[str] = field(default_factory=list)


@dataclass
class Module:
    """The package or one of its sub-modules. It re-exports what `_bindings` defines."""

    path: tuple[str, ...]
    # By source, each name there and here. One statement for each source is the quickest to run.
    imports: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    statements: list[str] = field(default_factory=list)
    variables: list[tuple[str, str, str]] = field(default_factory=list)
    snippets: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def add_import(self, source: str, name: str, alias: str) -> None:
        self.imports.setdefault(source, []).append((name, alias))
        self.names.append(alias)


@dataclass(frozen=True)
class Caught:
    """One of the library's exception classes."""

    symbol: str
    native: str
    runtime: str


@dataclass
class Plan:
    package: str
    version: str | None
    language: Language
    defines: str
    includes: str
    parents: list[str]
    # The library's macros that no shim means to use.
    idle_macros: set[str] = field(default_factory=set)
    uses_streams: bool = False
    entries: list[Entry] = field(default_factory=list)
    supports: dict[str, Support] = field(default_factory=dict)
    shims: dict[str, Shim] = field(default_factory=dict)
    caught: list[Caught] = field(default_factory=list)
    enums: list[EnumClass] = field(default_factory=list)
    # Run-time classes, then codecs, by name.
    runtime_classes: dict[str, str] = field(default_factory=dict)
    codecs: dict[str, str] = field(default_factory=dict)
    classes: list[PythonClass] = field(default_factory=list)
    functions: list[Wrapper] = field(default_factory=list)
    overload_tables: list[str] = field(default_factory=list)
    entry_rows: list[tuple[object, ...]] = field(default_factory=list)
    entry_count: int = 0
    # Each shim that an entry calls, and its invoker.
    entry_shims: list[tuple[str, str]] = field(default_factory=list)
    invokers: list[Invoker] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    type_aliases: dict[str, str] = field(default_factory=dict)
    modules: dict[tuple[str, ...], Module] = field(default_factory=dict)
    # What a package that inherits this one may use: flat names by key, and public names.
    exported_records: dict[str, ExportedRecord] = field(default_factory=dict)
    exported_enums: dict[str, tuple[str, str]] = field(default_factory=dict)
    settled: set[tuple[str, str, Location]] = field(default_factory=set)


@dataclass(frozen=True)
class ExportedRecord:
    package: str
    flat: str
    opaque: bool
    has_implicit: bool
