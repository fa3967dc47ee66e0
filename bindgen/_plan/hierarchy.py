"""Each class's run-time description, its Python bases, and the exceptions among them."""

from __future__ import annotations

from .._converters.base import ADDRESS, call, flag
from .._model.declarations import Record, Trait
from .context import Context
from .output import Caught, Shim
from .survey import shared_records

_BUILTIN_ERRORS = {
    "invalid_argument": "ValueError",
    "domain_error": "ValueError",
    "out_of_range": "IndexError",
    "overflow_error": "OverflowError",
    "bad_alloc": "MemoryError",
    "exception": "RuntimeError",
}


def builtin_error(record: Record) -> str | None:
    found = (
        python for name, python in _BUILTIN_ERRORS.items() if name in record.standard_ancestors
    )
    return next(found, None)


class Hierarchy:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.model = context.model
        self.shared = shared_records(self.model)
        self.shared |= {
            key for key, each in self.model.records.items() if context.book.of(each).shared
        }
        # Stand-ins, with which Python itself checks each order of bases.
        self._mock_classes: dict[str, type] = {}
        self._python_bases: dict[str, list[Record]] = {}

    def is_defined_here(self, record: Record) -> bool:
        return "." not in self.context.layout.records[record.key].python

    def bases_first(self, keys: list[str]) -> list[Record]:
        ordered: dict[str, Record] = {}

        def visit(record: Record) -> None:
            if record.key not in ordered:
                for base in record.bases:
                    visit(self.model.records[base.key])
                ordered[record.key] = record

        for key in keys:
            visit(self.model.records[key])
        return [record for record in ordered.values() if self.is_defined_here(record)]

    def _usable_bases(self, record: Record) -> list[Record]:
        if record.key not in self._python_bases:
            direct = [self.model.records[base.key] for base in record.bases]
            indirect = {each.key for base in direct for each in self.model.ancestors(base)}
            # An exception's layout in Python cannot be mixed with another class's.
            is_error = bool(builtin_error(record))
            bases = [
                b for b in direct if b.key not in indirect and bool(builtin_error(b)) == is_error
            ]
            for base in bases:
                self._usable_bases(base)
            while record.key not in self._mock_classes:
                try:
                    mocks = tuple(self._mock_classes[base.key] for base in bases)
                    self._mock_classes[record.key] = type("mock", mocks, {})
                except TypeError:
                    bases.pop()
            self._python_bases[record.key] = bases
        return self._python_bases[record.key]

    def bases_left_out(self, record: Record) -> set[str]:
        """Its ancestors in C++ that are not so in Python."""
        self._usable_bases(record)
        mock = self._mock_classes[record.key]
        return {
            base.key
            for base in self.model.ancestors(record)
            if self._mock_classes.get(base.key) not in mock.__mro__
        }

    def python_bases(self, record: Record) -> tuple[str, ...]:
        layout, usable = self.context.layout, self._usable_bases(record)
        bases = [layout.records[base.key].python for base in usable]
        if error := builtin_error(record):
            inherited = error in map(builtin_error, usable)
            return (*(bases or ["_rt.Error"]), *[error] * (not inherited))
        if parent := layout.inherited.get(record.key):
            # The parent package saw only its declaration.
            bases.append(f"_from_{parent.package}.{parent.flat}")
        return tuple(bases) or ("_rt.Object",)

    def _cast_paths(self, record: Record) -> dict[str, str]:
        """For each ancestor, the casts that lead to it from `object`, by way of the first base."""
        paths: dict[str, str] = {}
        waiting = [(record, f"({record.key}*)object")]
        while waiting:
            derived, expression = waiting.pop(0)
            for base in derived.bases:
                if base.key not in paths:
                    paths[base.key] = f"static_cast<{base.key}*>({expression})"
                    waiting.append((self.model.records[base.key], paths[base.key]))
        return paths

    def describe(self, record: Record, why_unconstructible: str | None) -> None:
        context, bound = self.context, self.context.layout.records[record.key]
        key, traits = record.key, record.traits

        def shim(verb: str, result: str, statement: str, takes_object: bool = True) -> str | None:
            words = ((ADDRESS, "object"),) * takes_object
            return context.add_if_accepted(
                Shim(context.helper_symbol(verb, key), result, words, (statement,))
            )

        upcasts, downcasts = {}, {}
        for number, (base_key, cast) in enumerate(self._cast_paths(record).items()):
            base = context.layout.records[base_key]
            upcasts[base.runtime] = shim(f"up{number}", ADDRESS, f"return ({ADDRESS}){cast};")
            if base.has(Trait.POLYMORPHIC) and context.layout.has_class(record):
                downcast = f"return ({ADDRESS}) dynamic_cast<{key}*>(({base_key}*)object);"
                downcasts[base.runtime] = shim(f"down{number}", ADDRESS, downcast)
        if parent := context.layout.inherited.get(key):
            upcasts[f"_from_{parent.package}._class_{parent.flat}"] = "int"
        destroy = share = size = None
        if Trait.DESTRUCTIBLE in traits:
            destroy = (
                shim("destroy", "void", f"delete ({key}*)object;")
                if context.cpp
                else "_lib.bindgen_free_object"
            )
            if context.cpp and any(
                each in self.shared for each in (key, *self._cast_paths(record))
            ):
                share = shim("share", ADDRESS, f"return bindgen::share<{key}>(object);")
        if Trait.COMPLETE in traits and not record.foreign and Trait.ABSTRACT not in traits:
            size = shim("size", "size_t", f"return sizeof({key});", takes_object=False)
        context.plan.runtime_classes[bound.runtime] = call(
            "Class",
            "_census",
            destroy=destroy,
            share=share,
            size=size,
            plain=flag(Trait.TRIVIALLY_COPYABLE | Trait.COPYABLE in traits),
            trivial=flag(Trait.TRIVIALLY_DESTRUCTIBLE in traits),
            virtual_destructor=flag(Trait.VIRTUAL_DESTRUCTOR in traits),
            upcasts=_table(upcasts),
            downcasts=_table(downcasts),
            unconstructible=why_unconstructible and repr(why_unconstructible),
        )

    def caught(self) -> list[Caught]:
        """Derived classes first, as a catch list needs them."""
        layout = self.context.layout
        errors = [
            r for r in self.model.records.values() if builtin_error(r) and not layout.is_opaque(r)
        ]
        errors.sort(key=lambda record: -len(self.model.ancestors(record)))
        return [
            Caught(
                self.context.helper_symbol("catch", each.key),
                each.key,
                layout.records[each.key].runtime,
            )
            for each in errors
            if self.context.helper_symbol("catch", each.key) not in self.context.refused
        ]


def _table(casts: dict[str, str | None]) -> str | None:
    listed = ", ".join(f"{base}: {cast}" for base, cast in casts.items() if cast)
    return f"{{{listed}}}" if listed else None
