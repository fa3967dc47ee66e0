"""The plan of a whole package, and its report."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ..._converters.annotations import FlatName
from ..._converters.forms import Form, NdArray
from ..._converters.native import ADDRESS, Helper
from ..._diagnostics import Location
from ..._model.frozen import frozen
from ..._model.types import Type
from ..._toolchain import Language
from .calls import Definition
from .classes import Catch, ClassPlan, EnumPlan
from .python_text import ExtendedClass, PythonText
from .values import TemplateIndex, Value, Variable

Status = Literal["bound", "skipped", "template", "unsupported"]


@frozen()
class ReportRow:
    """What became of one declaration, and the facts of its contract."""

    name: str
    kind: str
    location: Location
    status: Status
    reason: str = ""
    facts: tuple[str, ...] = ()
    # The rules that `init` would write for it, and that the preset lacks.
    findings: tuple[str, ...] = ()


@frozen()
class Refusal:
    """Why the compiler or the linker turned a region of the shim down."""

    reason: str
    not_exported: bool


@frozen()
class Assignment:
    """Gives a value to a member of `owner`, or with none, to a name of `_bindings`."""

    owner: FlatName | None
    name: str
    value: Value
    is_constant: bool = False


@dataclass
class Module:
    """The package or one of its sub-modules. It re-exports what `_bindings` defines."""

    path: tuple[str, ...]
    submodules: list[str] = field(default_factory=list)
    # What it takes from `_bindings`, by its name here.
    exports: dict[str, FlatName] = field(default_factory=dict)
    # The names that it takes from the same module of each parent.
    inherited: dict[str, list[str]] = field(default_factory=dict)
    # Other modules of the package, by their names here.
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    # The variables that run the library's code, which `import *` and `help` must not read.
    unlisted: set[str] = field(default_factory=set)
    snippets: list[str] = field(default_factory=list)
    # The text of `extend` for its classes and for itself, and the names that the second defines.
    extended: list[ExtendedClass] = field(default_factory=list)
    extension: PythonText = field(default_factory=PythonText)
    replaced: frozenset[str] = frozenset()
    names: list[str] = field(default_factory=list)


@frozen()
class ExportedRecord:
    name: FlatName
    opaque: bool
    has_implicit: bool
    # Its members' names, and those of its ancestors.
    names: frozenset[str]


@frozen()
class FunctionAddress(Helper):
    """Gives the address of the function that Python knows as `name` in `owner`."""

    words = (ADDRESS, ADDRESS)

    key: str | None
    callee: str
    type: Type
    owner: FlatName | None
    name: str


@dataclass
class Plan:
    package: str
    version: str | None
    language: Language
    defines: str
    includes: str
    # All its ancestors, each after its own.
    parents: list[str]
    report: list[ReportRow] = field(default_factory=list)
    # What the user is told without asking for the report.
    notes: list[str] = field(default_factory=list)
    # The library's macros that no shim means to use, and the names that shims take from it.
    idle_macros: set[str] = field(default_factory=set)
    library_words: set[str] = field(default_factory=set)
    # The shims that call a macro, each with the macros that must be defined for it.
    macros_used: dict[str, tuple[str, ...]] = field(default_factory=dict)
    uses_streams: bool = False
    # The regions of the shim, by symbol, each after those that it uses.
    helpers: dict[str, Helper] = field(default_factory=dict)
    catches: list[Catch] = field(default_factory=list)
    # The name of each form's codec, after those of its parts.
    forms: dict[Form, str] = field(default_factory=dict)
    enums: list[EnumPlan] = field(default_factory=list)
    classes: list[ClassPlan] = field(default_factory=list)
    inherited_classes: list[FlatName] = field(default_factory=list)
    # Those that are members of no class.
    functions: list[Definition] = field(default_factory=list)
    addresses: list[FunctionAddress] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    modules: dict[tuple[str, ...], Module] = field(default_factory=dict)
    # What a package that inherits this one may use, by key, and what it need not bind again.
    exported_records: dict[str, ExportedRecord] = field(default_factory=dict)
    exported_enums: dict[str, FlatName] = field(default_factory=dict)
    settled: set[tuple[str, str, Location]] = field(default_factory=set)

    def assignments_of(self, owner: FlatName | None) -> list[Assignment]:
        return self._by_owner.get(owner, [])

    @cached_property
    def function_templates(self) -> set[tuple[FlatName | None, str]]:
        """The owner and the name of each."""
        indexes = (each for each in self.assignments if isinstance(each.value, TemplateIndex))
        return {(each.owner, each.name) for each in indexes}

    @cached_property
    def _by_owner(self) -> dict[FlatName | None, list[Assignment]]:
        grouped = defaultdict(list)
        for each in self.assignments:
            grouped[each.owner].append(each)
        return grouped

    @cached_property
    def uses_numpy(self) -> bool:
        return any(isinstance(each, NdArray) for each in self.forms)

    @cached_property
    def shims(self) -> list[Helper]:
        """The regions that are functions which Python calls."""
        return [each for each in self.helpers.values() if each.words]
