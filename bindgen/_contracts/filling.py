"""Infers which structs a call may fill with views, and what those may point into."""

from __future__ import annotations

from .._model.contents import Layout
from .._model.declarations import Model, Record, Trait
from .._model.types import RecordType, Type, referent
from .borrowing import Borrower
from .reach import Reach, is_inline


def is_fillable(model: Model, reach: Reach, record: Record) -> bool:
    """Whether it is plain data that points at what others own, as a token does."""
    type_ = RecordType(record.key)
    contents = reach.contents(type_)
    loose = [each for each in contents.places if not each.exact]
    if not loose or contents.hides:
        return False
    # In C, a struct with a pointer to writable memory is likelier to be a context that owns it.
    if model.language == "c":
        return all(each.const and each.inline for each in loose)
    is_data = Trait.AGGREGATE in record.traits and not contents.has_destructor
    return is_data or reach.owns_little(type_)


def may_fill(reach: Reach, struct: Borrower, parameter: Type) -> bool:
    """Between objects of one kind, pointers are exchanged instead: keeping would chain them up."""
    own, other = reach.contents(struct.type), reach.contents(referent(parameter).plain())
    is_related = bool(other.names & own.stores) or (
        bool(own.names & other.embeds) and not other.containers
    )
    return not is_related and struct.lending(parameter, is_maker=False) is not None


def views_of(record: Record) -> Layout:
    """The words that change when it is filled, or none if some are in a container."""
    contents = record.contents
    are_inline = is_inline(contents.layout) and all(each.inline for each in contents.places)
    return contents.layout if are_inline else ()
