"""Marks the arguments that a call may store in an object which smart pointers share."""

from __future__ import annotations

from functools import cached_property

from .._converters import forms
from .._converters.annotations import FlatName
from .._model.contents import Contents, TypeName
from .._model.declarations import Model
from .._model.frozen import replace
from .analysis import shared_records
from .names.layout import Layout
from .nodes.calls import CallParameter, Role, Sharing


class CoOwning:
    def __init__(self, model: Model, layout: Layout) -> None:
        self._model, self._layout = model, layout

    @cached_property
    def _contents(self) -> dict[FlatName, Contents]:
        return {each.name: each.record.contents for each in self._layout.records.values()}

    def _within(self, keys: set[str]) -> frozenset[TypeName]:
        """Those classes, the ones derived from them, and all that these contain."""
        records = self._model.records
        names = {records[key].contents.name for key in keys}
        found = (each.contents for each in records.values() if each.contents.names & names)
        return frozenset().union(*(each.stores for each in found))

    @cached_property
    def _pointees(self) -> frozenset[TypeName]:
        pointers = (each.pointer for each in self._model.records.values())
        return self._within({each.target.key for each in pointers if each})

    @cached_property
    def _shared(self) -> frozenset[TypeName]:
        return self._within(shared_records(self._model)) | self._pointees

    def _contents_of(self, parameter: CallParameter) -> Contents:
        return self._contents.get(getattr(parameter.form, "kind", None), Contents())  # type: ignore[arg-type]

    def marked(self, parameters: list[CallParameter]) -> list[CallParameter]:
        holding = next((each for each in parameters if each.holds), None)
        if holding is None or not any(each.kept for each in parameters):
            return parameters
        holder = self._contents_of(holding)
        # A `std::shared_ptr` of a new object takes that object's needs along.
        if holder.name not in (self._pointees if holding.role == Role.NEW_OBJECT else self._shared):
            return parameters

        def sharing(parameter: CallParameter) -> Sharing:
            form = parameter.form
            # What a smart pointer is given is the very object that it shares.
            if isinstance(form.item if isinstance(form, forms.Converted) else form, forms.Unowned):
                return Sharing.MAY_OWN
            containers = self._contents_of(parameter).containers
            may_own = any(each.pointee & holder.names for each in containers)
            return Sharing.MAY_OWN if may_own and not parameter.only_targets else Sharing.OUTLIVES

        return [replace(each, sharing=sharing(each)) if each.kept else each for each in parameters]
