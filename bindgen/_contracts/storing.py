"""Infers which arguments a call may store in an object, and for how long they are needed."""

from __future__ import annotations

from dataclasses import replace

from .._model.contents import FUNCTION, VOID, Contents, Place
from .._model.declarations import Function
from .._model.types import Pointer, RecordType, Reference, Standard, Type, referent
from .contract import Fact, Keeping, Origin, ParameterContract
from .elements import adds, sets
from .reach import Reach, is_const_target, matching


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


def stored_in(
    reach: Reach,
    holder: Contents,
    parameter: Type,
    facts: ParameterContract,
    method: Function | None,
) -> ParameterContract:
    """`holder` is the object that the call may change. Only a `method` is guessed about."""
    type_, is_address = referent(parameter), isinstance(parameter, Pointer | Reference)
    is_object = isinstance(type_, RecordType)
    guess = _guessed(reach, holder, parameter, facts, method) if method and holder.hides else facts
    if guess.kept and guess.kept.value == Keeping.ALL:
        return guess
    if places := _places_for(reach, holder, parameter):
        # The search of an object's bytes finds only the very address that was passed.
        is_searched = is_address and not isinstance(type_, Standard)
        is_single = (len(places) == 1 and not places[0].several) or (
            is_searched and all(each.inline for each in places)
        )
        if any(each.many for each in places) or not is_single:
            return _kept(facts, Keeping.ALL)
        return _kept(
            facts, Keeping.WHILE_STORED if is_searched and places[0].inline else Keeping.LAST
        )
    pointers = frozenset(each.target for each in reach.contents(type_).places)
    copies = (
        [] if not pointers or isinstance(parameter, Pointer) else matching(holder.places, pointers)
    )
    copies = [each for each in copies if not each.exact or isinstance(each.target, int)]
    # Only a method is likely to take a struct apart. Another call must have room for all of it.
    if copies and (method or reach.contents(type_).names & holder.stores):
        is_single = len(copies) <= len(pointers) and not any(
            each.many or each.several for each in copies
        )
        # One of the holder's own kind replaces its contents, unless that has a collection.
        is_like = bool(reach.contents(type_).names & holder.names)
        is_single |= is_like and not any(each.many for each in copies)
        return _kept(facts, Keeping.LAST if is_single else Keeping.ALL, targets=is_object)
    return guess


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
