"""Infers which arguments a call may store in an object, and for how long they are needed."""

from __future__ import annotations

from .._model.contents import (
    ANYTHING,
    FUNCTION,
    VOID,
    Contents,
    Layout,
    Part,
    Place,
    Shape,
    TypeName,
)
from .._model.declarations import Function
from .._model.frozen import replace
from .._model.types import Pointer, RecordType, Reference, Standard, Type, referent
from .contract import Fact, Keeping, Origin, ParameterContract
from .elements import adds, sets
from .reach import Reach, is_const_target, is_inline, is_readable, matching, parts_for

_CLOSURE_SIZE = 32


def _kept(
    facts: ParameterContract, keeping: Keeping, *, targets: bool = False
) -> ParameterContract:
    only = Fact(True, Origin.TYPES) if targets else None
    return replace(facts, kept=Fact(keeping, Origin.TYPES), only_its_targets=only)


def _places_for(reach: Reach, holder: Contents, parameter: Type) -> list[Place]:
    targets = reach.targets(parameter)
    names = targets.names
    if not names or FUNCTION in names:
        return []
    # A view of a string or a vector points at its elements.
    if isinstance(referent(parameter), Standard):
        names |= targets.stores
    found = matching(holder.places, names)
    if isinstance(parameter, Pointer):
        found += (each for each in holder.places if each.target == VOID)
    return [each for each in found if each.const or not is_const_target(parameter)]


def _gate(holder: Contents, places: list[Place]) -> Layout:
    """The words that change if these places do."""
    parts = parts_for(holder.layout, frozenset(each.target for each in places))
    return parts if all(each.inline for each in places) and is_inline(parts) else ()


def stored_in(
    reach: Reach,
    holder: Contents,
    size: int,
    parameter: Type,
    facts: ParameterContract,
    method: Function | None,
) -> ParameterContract:
    """`holder` is the object, of `size` bytes, that the call may change. Only a `method` is guessed
    about."""
    guess = _guessed(reach, holder, parameter, facts, method) if method and holder.hides else facts
    if guess.kept and guess.kept.value == Keeping.ALL:
        return guess
    if places := _places_for(reach, holder, parameter):
        return _in_places(reach, holder, size, places, parameter, facts, method)
    if copied := _copied(reach, holder, parameter, facts, method):
        return copied
    return _captured(reach, holder, parameter, guess, method) if method else guess


def stored_in_statics(
    reach: Reach, statics: tuple[Place, ...], parameter: Type, facts: ParameterContract
) -> ParameterContract:
    """For a static method. Only objects are worth keeping without end."""
    places = _places_for(reach, Contents(places=statics), parameter)
    if len(places) == 1 and not (places[0].several or places[0].many):
        return _kept(facts, Keeping.LAST)
    is_object = isinstance(referent(parameter), RecordType)
    return _kept(facts, Keeping.ALL) if places and is_object else facts


def _in_places(
    reach: Reach,
    holder: Contents,
    size: int,
    places: list[Place],
    parameter: Type,
    facts: ParameterContract,
    method: Function | None,
) -> ParameterContract:
    """The planner searches the `layout` in place of a guess, if it can measure the argument."""
    type_, inside = referent(parameter), reach.targets(parameter)
    names = inside.stores.union([VOID], (each.target for each in places))
    is_single = len(places) == 1 and not (places[0].several or places[0].many)
    facts = _kept(facts, Keeping.LAST if is_single else Keeping.ALL)
    facts = replace(facts, gate=_gate(holder, places) if is_single else ())
    if not all(each.inline for each in places):
        is_linked = method and _links(inside, method) and any(each.inline for each in places)
        return replace(facts, layout=() if is_linked else _searched_parts(holder, names, method))
    if method and _links(inside, method):
        return replace(_kept(facts, Keeping.ALL), gate=())
    layout = parts_for(holder.layout, names)
    facts = replace(facts, layout=layout if is_inline(layout) else (Part(Shape.WORDS, 0, size),))
    is_address = type_ is not parameter and not isinstance(type_, Standard)
    return _kept(facts, Keeping.WHILE_STORED) if is_address else facts


def _searched_parts(
    holder: Contents, names: frozenset[TypeName], method: Function | None
) -> Layout:
    """All that could point at one of `names`, or none if some cannot be read."""
    layout = parts_for(holder.layout, names | {ANYTHING, VOID})
    # An override may store it in a field of its own.
    is_open = holder.hides or holder.is_concurrent or (method and method.virtual)
    return layout if is_readable(layout) and not is_open else ()


def _links(argument: Contents, method: Function) -> bool:
    """Whether it adds to an intrusive list, whose holder points at only the ends."""
    return adds(method) and bool(matching(argument.places, argument.names - {VOID}))


def copied_places(reach: Reach, holder: Contents, source: Type) -> list[Place]:
    """Those that could get a pointer that is in `source`."""
    pointers = frozenset(each.target for each in reach.contents(source).places)
    found = matching(holder.places, pointers)
    return [each for each in found if not each.exact or isinstance(each.target, int)]


def _copied(
    reach: Reach,
    holder: Contents,
    parameter: Type,
    facts: ParameterContract,
    method: Function | None,
) -> ParameterContract | None:
    type_ = referent(parameter)
    source = reach.contents(type_)
    copies = [] if isinstance(parameter, Pointer) else copied_places(reach, holder, type_)
    # Only a method is likely to take a struct apart. Another call copies a whole one.
    if not (copies and (method or source.names & holder.stores or holder.names & source.stores)):
        return None
    is_single = len(copies) <= len({each.target for each in source.places})
    is_single &= not any(each.several for each in copies)
    # One of the holder's own kind replaces its contents, unless that has a collection.
    is_single |= bool(source.names & holder.names)
    is_single &= not any(each.many for each in copies)
    keeping = Keeping.LAST if is_single else Keeping.ALL
    facts = _kept(facts, keeping, targets=isinstance(type_, RecordType))
    if is_single:
        return replace(facts, gate=_gate(holder, copies))
    # Each of its pointers may be searched for, as an argument can.
    layout = _searched_parts(holder, frozenset(each.target for each in source.places), method)
    pointers = _searchable_pointers(source)
    is_searched = layout and pointers and isinstance(type_, RecordType)
    return replace(facts, layout=layout, pointers=pointers) if is_searched else facts


def _searchable_pointers(source: Contents) -> Layout:
    """A copy of a pointer to an object stays as it is, and that of a text view within the view."""
    if not (is_inline(source.layout) and all(each.inline for each in source.places)):
        return ()
    if all(isinstance(each.target, int) for each in source.places):
        return source.layout
    parts = [
        replace(each, shape=Shape.TEXT_VIEW) if each.is_text_view else each
        for each in source.layout
    ]
    others = (each for each in parts if not each.is_text_view)
    return tuple(parts) if all(isinstance(t, int) for each in others for t in each.targets) else ()


def _captured(
    reach: Reach, holder: Contents, parameter: Type, facts: ParameterContract, method: Function
) -> ParameterContract:
    """A `std::function` field may capture a pointer, a view or a non-const reference."""
    closures, type_ = parts_for(holder.layout, frozenset([FUNCTION])), referent(parameter)
    names = reach.targets(parameter).names
    is_object = isinstance(type_, RecordType)
    if isinstance(parameter, Reference):
        is_pointer = is_object and not (type_.const or parameter.rvalue)
    else:
        is_pointer = type_ is parameter or not isinstance(type_, Standard)
    if not (closures and names and is_pointer) or FUNCTION in names:
        return facts
    if is_object and adds(method) and not is_inline(closures):
        return _kept(facts, Keeping.ALL)
    gate = tuple(Part(Shape.WORDS, each.offset, each.size) for each in closures if each.size)
    if len(gate) < len(closures) or any(each.shape == Shape.POINTEE for each in closures):
        return _guessed(reach, holder, parameter, facts, method)
    is_single = len(closures) == 1 and is_inline(closures) and gate[0].size < 2 * _CLOSURE_SIZE
    return replace(_kept(facts, Keeping.LAST if is_single else Keeping.ALL), gate=gate)


def _guessed(
    reach: Reach, holder: Contents, parameter: Type, facts: ParameterContract, method: Function
) -> ParameterContract:
    """For a class that hides its fields. Only the method's name tells a collection from a place."""
    type_, is_pointer = referent(parameter), isinstance(parameter, Pointer)
    inside = reach.contents(type_)
    is_object = isinstance(type_, RecordType) and type_ is not parameter
    if is_object and (is_pointer or not type_.const):
        if adds(method) or (sets(method) and len(method.parameters) > 1):
            return _kept(facts, Keeping.ALL)
        return _kept(facts, Keeping.LAST if sets(method) else Keeping.LAST_REFERENCE)
    # One of its own kind is copied from. Keeping that would chain up every earlier value.
    is_other = is_object and not inside.names & holder.names
    is_view = isinstance(type_, Standard) and bool(inside.places)
    is_memory = is_pointer and FUNCTION not in inside.names and not isinstance(type_, Standard)
    return _kept(facts, Keeping.LAST_REFERENCE) if is_other or is_view or is_memory else facts
