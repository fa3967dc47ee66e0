"""The plan of a call, from which its shim, wrapper, entry and stub are all printed."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import field
from functools import cached_property
from typing import Literal

from ..._contracts.contract import Change, Contract, Keeping, Watch
from ..._converters.annotations import Annotation, FlatName
from ..._converters.base import Converter
from ..._converters.forms import Form, MessageRef, Number, PointerRef
from ..._converters.native import ADDRESS, Helper, Release, Step
from ..._model.contents import Layout, Row, rows_of
from ..._model.declarations import Parameter
from ..._model.frozen import frozen
from ..._model.types import Type
from .invocations import Invocation
from .values import NativeDefault, Value


class Sharing(enum.IntEnum):
    """Of an argument that is kept by an object which smart pointers may share."""

    # It must last as long as that object, whoever owns it.
    OUTLIVES = 1
    # It may be one of the owners.
    MAY_OWN = 2


class Role(enum.StrEnum):
    """What supplies a shim's word."""

    # An argument, converted.
    IN = enum.auto()
    # The wrapper that a constructor initialises. It has no word.
    NEW_OBJECT = enum.auto()
    # A cell, or an object, that is returned afterwards. An argument, if any, is its start.
    OUT = enum.auto()
    OUT_OBJECT = enum.auto()
    # A buffer that is measured; that is allocated and returned; or that the library hands out.
    BUFFER_IN = enum.auto()
    BUFFER_OUT = enum.auto()
    BUFFER_RECEIVED = enum.auto()
    LENGTH_OF = enum.auto()
    # A zeroed cell that Python never reads, for a parameter that a rule hides.
    SCRATCH = enum.auto()
    # How many of the defaults that C++ evaluates were given after all.
    GIVEN_COUNT = enum.auto()
    # Owns the C++ temporaries that must outlive the call.
    ARENA = enum.auto()
    # What the C++ half of a Python subclass needs to know.
    OVERRIDDEN_SLOTS = enum.auto()
    LINK_TOKEN = enum.auto()
    # Where the shim leaves its record of a failure, and where it may write its result.
    FAILURE_CELL = enum.auto()
    RESULT_ROOM = enum.auto()
    # An argument that an aggregate's constructor assigns to a field. It has no word.
    FIELD_VALUE = enum.auto()


@frozen()
class Argument:
    """A parameter as Python sees it."""

    name: str
    # None for `self`.
    annotation: Annotation | None
    # What ranks it among overloads. None takes anything.
    form: Form | None
    default: Value | None = None
    # Evaluates a native default, or sets a const field.
    helper: Definition | None = None
    # Gives an aggregate's field its value if none is passed.
    initialise: Definition | None = None


@frozen()
class Capacity(Helper):
    """A rule's C expression for the room in a buffer, and the parameters that it mentions."""

    text: str
    parameters: tuple[CallParameter, ...]

    @property
    def words(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("int64_t", *(each.ctype for each in self.parameters))


# How many bytes a kept argument has from its word, or how to measure it. Zero is unknown.
Extent = int | Literal["text", "message"]


@frozen(kw_only=True)
class CallParameter:
    role: Role
    # These count from 1, and 0 is none: its place among the words, the arguments and the outputs.
    word: int = 0
    position: int = 0
    output: int = 0
    ctype: str = ADDRESS
    form: Form | None = None
    argument: Argument | None = None
    # What it adds to the results.
    returns: Annotation | None = None
    # The native parameter, its place from 0, and the steps that make it of the word.
    native: Parameter | None = None
    place: int = 0
    steps: tuple[Step, ...] = ()
    # For a length, its buffer's word. For a result buffer, the word of the length that says how
    # much was filled; -1 if the call's result does, and 0 if it is all filled.
    partner: int = 0
    # The word of an earlier buffer that shares its length.
    same_as: int = 0
    # The word of a length that the caller passes, and that may not exceed this argument's.
    counted_by: int = 0
    count_factor: int = 0
    counts_bytes: bool = False
    # The room in a result buffer, or the least that an argument must have.
    capacity: Capacity | int | None = None
    by_address: bool = False
    # For a cell: the words that the shim boxes with the pointer in it.
    context: tuple[int, ...] = ()
    # For a cell that gets an array: the parameter through which the call gives its length.
    view_length: CallParameter | None = None
    # Whether its argument is one wrapper, and whether the codec has a step after the call.
    is_object: bool = False
    settles: bool = False
    hands_over: bool = False
    releases: bool = False
    # Whether the result, or what the call leaves in cells, may point into it.
    lends: bool = False
    lends_to_cells: bool = False
    # The result, or the new object, needs what it keeps (1), and what it points into too (2).
    inherited: int = 0
    watch: Watch | None = None
    change: Change | None = None
    # Its C++ temporary is made in the arena.
    uses_arena: bool = False
    # A kept argument lives as long as the first wrapper among the holders.
    kept: bool = False
    kept_by_result: bool = False
    holds: bool = False
    # These are as in its contract.
    keeping: Keeping = Keeping.ALL
    only_targets: bool = False
    closes_first: bool = False
    is_fixed: bool = False
    sharing: Sharing | None = None
    layout: Layout = ()
    gate: Layout = ()
    back_pointers: Layout = ()
    callback_watch: Watch | None = None
    cell_watch: Watch | None = None
    is_filled: bool = False
    views: Layout = ()
    is_adopter: bool = False
    shares: bool = False
    pointers: Layout = ()
    own_pointers: Layout = ()
    contains: int = 0
    gives: bool = False
    takes: bool = False
    extent: Extent = 0

    def rows(self, layout: str) -> tuple[Row, ...]:
        """For the field of this name."""
        return rows_of(getattr(self, layout))

    @property
    def is_receiver(self) -> bool:
        return self.role == Role.IN and self.native is None

    @property
    def has_native_default(self) -> bool:
        return bool(self.word and self.argument and self.argument.default == NativeDefault())

    @property
    def needs_memory(self) -> bool:
        """Whether something must be kept for its word to stay valid."""
        has_value = self.word > 0 and self.form is not None and not isinstance(self.form, Number)
        return has_value or self.role in (Role.ARENA, Role.FAILURE_CELL, Role.SCRATCH)

    @property
    def owns_cell(self) -> bool:
        """Whether the call may leave something in its cell that has to be freed."""
        is_owned = isinstance(self.form, PointerRef) and self.form.item.is_owned
        return bool(self.settles or self.output) and (is_owned or isinstance(self.form, MessageRef))

    @property
    def is_tracked(self) -> bool:
        """Whether a later step needs what is kept for it, apart from the other parameters'."""
        lends = (self.lends or self.lends_to_cells) and not self.is_receiver
        return lends or self.kept or self.kept_by_result or self.hands_over

    @property
    def native_name(self) -> str:
        """What a rule's C expressions call it."""
        return (self.native and self.native.name) or f"arg{self.place}"


@frozen()
class RuleScope:
    """What a rule's C expressions can see."""

    result: Type | None
    receiver: Type | None
    # The parameters that they mention, each as it is declared for them.
    mentioned: tuple[tuple[CallParameter, Type], ...]
    # The places of those that the call must get a copy of, since it would move from them.
    copied: tuple[int, ...]


@frozen()
class RuleFunction(Helper):
    """A function of a rule's C expressions, which the shim calls."""

    scope: RuleScope


@frozen()
class Measure(RuleFunction):
    """Gives the length of a result."""

    text: str


@frozen()
class JumpBuffer(RuleFunction):
    text: str


@frozen()
class Guarded:
    """A C expression. With a `member` it is a pointer to what has that, and may be null."""

    text: str
    member: str = ""


@frozen(kw_only=True)
class StatusCheck(RuleFunction):
    """Gives null if a result means success, and otherwise a `bindgen_failure`."""

    function: str
    # These are as in the rule. With no condition among them, it always fails.
    ok: tuple[str, ...]
    on: str | None
    check: str | None
    error: str | None
    error_release: Release | None
    message: Guarded | None
    fills_text: bool
    code: Guarded | None
    code_source: Literal["result", "none", "given", "jump"]
    errno: str | None
    clears_errno: bool


@frozen()
class Jump:
    """Where a failure jumps to, and what then describes it."""

    buffer: JumpBuffer
    check: StatusCheck


Borrowing = Literal["arguments_lend", "field_pointer", "field_contents"]


@frozen(kw_only=True)
class CallPlan(Helper):
    invoke: Invocation
    # The pointer type of `self` in the shim.
    receiver: Type | None
    # In the order in which they are converted.
    parameters: tuple[CallParameter, ...]
    result: Converter
    returns: Annotation
    # The result is the first of the outputs; or the receiver is returned in their place.
    returns_result: bool = False
    returns_self: bool = False
    borrows: Borrowing = "arguments_lend"
    # Whether the outputs come before any parameter that `holds`.
    outputs_hold: bool = False
    status: StatusCheck | None = None
    jump: Jump | None = None
    measure: Measure | None = None
    # cffi calls a variadic function itself, and then this with its words and its result.
    finisher: CallPlan | None = None
    # The key under which a field or variable keeps its value, and whether this call destroys that.
    field_key: str | None = None
    ends_contents: bool = False
    virtual_name: str | None = None
    refuses_slicing: bool = False
    blocking: bool = False
    is_noexcept: bool = False
    uses_errno: bool = False
    is_variadic: bool = False
    # The inline definitions of C99 for which the shim is to make symbols.
    inlines: tuple[str, ...] = ()
    # What is left of the function's contract, and its parameters as the header writes them.
    contract: Contract = field(default=Contract(), compare=False)
    written: str | None = None
    doc: str = ""
    # The text of its DeprecationWarning.
    deprecation: str = ""

    @cached_property
    def by_word(self) -> list[CallParameter]:
        return sorted((each for each in self.parameters if each.word), key=lambda each: each.word)

    @cached_property
    def by_position(self) -> list[CallParameter]:
        return sorted((each for each in self.parameters if each.position), key=lambda p: p.position)

    @cached_property
    def arguments(self) -> list[Argument]:
        return [each.argument for each in self.by_position if each.argument]

    @cached_property
    def natives(self) -> list[CallParameter]:
        return [each for each in self.by_word if each.native]

    @property
    def rule_functions(self) -> list[RuleFunction]:
        jump = (self.jump.buffer, self.jump.check) if self.jump else ()
        return [each for each in (self.status, self.measure, *jump) if each]

    @property
    def status_of(self) -> str | None:
        """The function's name, if the call has a failure cell."""
        check = self.status or (self.jump and self.jump.check)
        return check.function if check else None

    @property
    def has_epilogue(self) -> bool:
        """Whether the shim has more to do between the call and the conversion of its result."""
        return bool(
            self.status or self.measure or any(p.context or p.view_length for p in self.natives)
        )

    @property
    def scopes(self) -> list[RuleScope]:
        """Those of the rules' functions that follow the call."""
        return [each.scope for each in (self.status, self.measure) if each]

    @property
    def output_count(self) -> int:
        return self.returns_result + len(self.outputs)

    @cached_property
    def outputs(self) -> list[CallParameter]:
        return [each for each in self.by_word if each.output]

    @cached_property
    def new_object(self) -> CallParameter | None:
        return self.with_role(Role.NEW_OBJECT)

    @cached_property
    def words(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.is_variadic:
            return (ADDRESS,)
        return (self.result.word, *(each.ctype for each in self.by_word))

    @property
    def owns_result(self) -> bool:
        """Whether its word is a new object, or a message that may have some."""
        form = self.result.form
        return bool(self.new_object) or (form is not None and form.is_owned)

    @property
    def keeps_after_errors(self) -> bool:
        """Whether an object that outlives a failed call may have stored an argument."""
        return not self.outputs_hold and any(each.kept or each.takes for each in self.parameters)

    @cached_property
    def filled(self) -> list[CallParameter]:
        return [each for each in self.parameters if each.is_filled]

    @property
    def watches(self) -> bool:
        return any(each.watch or each.cell_watch for each in self.parameters)

    def with_role(self, role: str) -> CallParameter | None:
        return next((each for each in self.parameters if each.role == role), None)

    def forms(self) -> Iterator[Form]:
        listed = [self.result.form, *(each.form for each in self.parameters)]
        listed += (each.form for each in self.arguments)
        return (each for each in listed if each is not None)


@frozen()
class ElementAccess:
    """How a container field of at least `least` elements is indexed without a copy."""

    length: Definition
    element: Definition
    least: int
    is_map: bool


Kind = Literal["function", "static", "method", "field", "hidden"]


@frozen(kw_only=True)
class Definition:
    """One Python function or field. A `hidden` one serves other calls, and has no name."""

    kind: Kind
    # The overloads; for a field, its getter and any setter.
    calls: tuple[CallPlan, ...]
    # Its name in `_wrappers`, and its qualified name within the module at `path`.
    wrapper: str
    qualified: str
    path: tuple[str, ...] = ()
    # Its name in its class, or with no `owner`, in `_bindings`.
    name: str = ""
    owner: FlatName | None = None
    # It gives NotImplemented for arguments that fit no overload.
    is_operator: bool = False
    elements: ElementAccess | None = None

    @property
    def shown(self) -> str:
        return self.qualified.rpartition(".")[2]

    @cached_property
    def faces(self) -> list[CallPlan]:
        """One call for each signature that Python can tell apart, if possible with a comment."""
        found: dict[object, CallPlan] = {}
        for call in self.calls:
            key = call.returns, *((a.name, a.annotation, a.default) for a in call.arguments)
            if key not in found or not found[key].doc:
                found[key] = call
        return list(found.values())

    @property
    def is_overloaded(self) -> bool:
        return self.kind != "field" and (len(self.calls) > 1 or self.is_operator)
