"""Joins the overloads of one name into one Python function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._model.types import Reference, referent
from .context import Context
from .entries import text_signature
from .functions import Planned
from .layout import Home
from .naming import Names
from .operators import symbol_of
from .output import Argument, Wrapper


def public(path: tuple[str, ...], qualified: str) -> str:
    """The decorator that tells a definition where users find it."""
    module = f"__package__ + {'.'.join(('', *path))!r}" if path else "__package__"
    return f"_rt.public({module}, {qualified!r})"


def _reluctance(planned: Planned) -> tuple[bool, bool, bool]:
    """Of equal matches the first wins. That should be a function that moves from nothing."""
    if (source := planned.source) is None:
        return False, False, False
    types = [each.type for each in source.parameters]
    by_rvalue = any(isinstance(type_, Reference) and type_.rvalue for type_ in types)
    braced = any(getattr(referent(each), "template", "") == "initializer_list" for each in types)
    # `operator++` is called `increment`, as a method may be.
    borrows_name = symbol_of(source) is not None and not planned.home.name.startswith("__")
    return borrows_name, braced, by_rvalue or source.ref_qualifier == "&&"


def _describe(name: str, wrapper: Wrapper) -> str:
    listed = ", ".join(str(each) for each in wrapper.arguments if each.name != "self")
    text = f"{name}({listed}) -> {wrapper.returns}"
    for prefix in ("_rt.DEFAULT", "_rt.", "_abc.", "_typing.", "_like_", "_datetime.", "_pathlib."):
        text = text.replace(prefix, "..." if prefix.endswith("DEFAULT") else "")
    return text


class Grouper:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.tables = Names()

    def join(self, home: Home, name: str, overloads: Sequence[Planned]) -> Wrapper:
        """`name` is what the function is defined as: a member's name, or a flat one."""
        path, qualified = self.context.layout.dotted(home)
        first = overloads[0]
        is_method = isinstance(home.scope, str) and not first.static
        decorators: tuple[str, ...] = ("staticmethod",) * first.static
        if isinstance(home.scope, tuple):
            decorators = (public(path, qualified),)
        if len(overloads) == 1 and not first.binary_operator:
            wrapper = replace(first.wrapper, name=name, decorators=decorators)
            if wrapper.plain is None:
                return wrapper
            # A fast entry's signature can hold no types, so the docstring has them.
            doc = "\n\n".join(filter(None, [wrapper.doc, _describe(home.name, wrapper)]))
            signature = text_signature(wrapper.arguments, is_method=is_method)
            return replace(wrapper, doc=doc, signature=signature)
        overloads = sorted(overloads, key=_reluctance)
        stem = "_".join(part.strip("_") for part in (*path, *qualified.split(".")))
        table = self.tables.claim(f"_overloads_{stem}")
        rows = []
        docs: dict[str, str] = {}
        for number, each in enumerate(overloads, 1):
            wrapper = replace(
                each.wrapper, name=f"_overload_{table.removeprefix('_overloads_')}_{number}", doc=""
            )
            self.context.plan.functions.append(wrapper)
            arguments = [argument for argument in wrapper.arguments if argument.codec]
            codecs = ", ".join(f"{argument.name!r}: {argument.codec}" for argument in arguments)
            required = sum(argument.default is None for argument in arguments)
            text = _describe(home.name, wrapper)
            native = f"  # C++: ({each.source.written_parameters})" if each.source else ""
            rows.append(
                f"_rt.Overload({wrapper.name}, {text + native!r}, {required}, {{{codecs}}})"
            )
            docs[text] = docs.get(text) or each.wrapper.doc
        rows += ["operator=True"] * any(each.binary_operator for each in overloads)
        listed = "".join(f"    {row},\n" for row in (repr(qualified), *rows))
        self.context.plan.overload_tables.append(f"{table} = _rt.Overloads(\n{listed})")

        arguments = [Argument("self"), Argument("/")] * is_method + [
            Argument("*args"),
            Argument("**kwargs"),
        ]
        doc = "\n\n".join("\n    ".join([text, *doc.splitlines()]) for text, doc in docs.items())
        faces = {_describe("", each.wrapper): each.wrapper for each in overloads}.values()
        if len(faces) == 1:
            shown = (
                f"{self.context.layout.records[home.scope].python}.{name}"
                if isinstance(home.scope, str)
                else name
            )
            self.context.plan.overload_tables.append(f"{shown}.__wrapped__ = {wrapper.name}")
        overload = ("_typing.overload",) * (len(faces) > 1) + ("staticmethod",) * first.static
        calls = tuple(each.wrapper.plain for each in overloads)
        shown_arguments = wrapper.arguments if len(faces) == 1 else arguments[is_method:]
        return Wrapper(
            name,
            tuple(arguments),
            "",
            (f"return {table}.call({'(self, *args)' if is_method else 'args'}, kwargs)",),
            doc,
            decorators,
            tuple(
                replace(face, name=name, decorators=overload)
                for face in sorted(faces, key=_breadth)
            ),
            dispatch=(table, calls),
            signature=text_signature(shown_arguments, is_method=is_method) if any(calls) else None,
        )


def _breadth(wrapper: Wrapper) -> list[int]:
    """A type checker takes the first overload that fits, and an int fits a float."""
    order = {"bool": 0, "int": 2, "float": 3, "complex": 4}
    return [
        5 if "Array" in each.annotation else order.get(each.annotation, 1)
        for each in wrapper.arguments
    ]
