"""Puts planned definitions into their classes and modules."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .context import Context
from .layout import Home, Scope
from .naming import unshadow
from .output import Module, Plan, PythonClass, Wrapper
from .variables import Accessors


class Scopes:
    def __init__(self, context: Context, parents: Sequence[Plan]) -> None:
        self.context = context
        self.layout = context.layout
        self.plan = context.plan
        self.classes: dict[str, PythonClass] = {}
        self._exports: dict[Scope, dict[str, str]] = defaultdict(dict)
        self.module(())
        for parent in parents:
            self._reexport(parent)

    def module(self, path: tuple[str, ...]) -> Module:
        if path not in self.plan.modules:
            self.plan.modules[path] = Module(path)
            if path:
                self.module(path[:-1]).add_import(".", path[-1], path[-1])
        return self.plan.modules[path]

    def _reexport(self, parent: Plan) -> None:
        for path, theirs in parent.modules.items():
            module, source = self.module(path), ".".join((parent.package, *path))
            live = {name for name, _, _ in theirs.variables}
            for name in theirs.names:
                shown = (*path, name) not in parent.modules and name not in live
                if shown and self.layout.is_free(path, name):
                    module.add_import(source, name, self.layout.claim(path, name))

    def reach(self, home: Home) -> str:
        """An expression for a class's member that is valid in `_bindings`."""
        assert isinstance(home.scope, str)
        return f"{self.layout.records[home.scope].python}.{home.name}"

    def has(self, home: Home) -> bool:
        return home.name in self._exports[home.scope]

    def export(self, home: Home, flat: str) -> None:
        """Makes a top-level name of `_bindings` available at `home`."""
        self._exports[home.scope][home.name] = flat
        if isinstance(home.scope, str):
            self.classes[home.scope].declarations.append(f"{home.name} = {flat}")
            self.plan.assignments.append(f"{self.reach(home)} = {flat}")
            return
        module = self.module(home.scope)
        source, _, name = flat.rpartition(".")
        origin = (
            f"{source.removeprefix('_from_')}._bindings"
            if source
            else f"{'.' * len(home.scope)}._bindings"
        )
        module.add_import(origin, name, home.name)

    def use_namespace(self, user: tuple[str, ...], used: tuple[str, ...]) -> None:
        for name, flat in list(self._exports[used].items()):
            if self.layout.is_free(user, name):
                self.export(Home(user, self.layout.claim(user, name)), flat)

    def define(self, home: Home, expression: str) -> None:
        """Gives `home` a value that is worked out once all classes exist."""
        flat = self.layout.flat_name(home)
        self.plan.assignments.append(f"{flat} = {expression}")
        self.export(home, flat)

    def constant(self, home: Home, expression: str) -> None:
        if isinstance(home.scope, str):
            self.classes[home.scope].statements.append(f"{home.name}: _typing.Final = {expression}")
        else:
            flat = self.layout.flat_name(home)
            self.plan.assignments.append(f"{flat}: _typing.Final = {expression}")
            self.export(home, flat)

    def variable(self, home: Home, accessors: Accessors) -> str:
        """Returns the name of its getter."""
        stem = self.layout.flat_name(home).rstrip("_")
        names = []
        for verb, wrapper in (("get", accessors.getter), ("set", accessors.setter)):
            if wrapper:
                names.append(self.layout.flat.claim(f"_{verb}_{stem}"))
                self.plan.functions.append(replace(wrapper, name=names[-1]))
        annotation = accessors.getter.returns
        if isinstance(home.scope, str):
            self.classes[home.scope].declarations.append(
                f"{home.name}: _typing.ClassVar[{annotation}]"
            )
            self.plan.assignments.append(f"{self.reach(home)} = _rt.Variable({', '.join(names)})")
        else:
            module = self.module(home.scope)
            module.variables.append(
                (home.name, names[0], ", ".join(f"_bindings.{n}" for n in names))
            )
            module.names.append(home.name)
        return names[0]

    def module_alias(self, home: Home, path: tuple[str, ...]) -> None:
        assert isinstance(home.scope, tuple)
        self.module(path)
        module = self.module(home.scope)
        dotted = "".join(f".{part}" for part in path)
        names = f"_bindings.__package__ + {dotted!r}, __name__ + '.{home.name}'"
        module.statements.append(f"{home.name} = _rt.alias_module({names})")
        module.names.append(home.name)

    def field(self, home: Home, accessors: Accessors) -> None:
        assert isinstance(home.scope, str)
        methods = self.classes[home.scope].methods
        methods.append(replace(accessors.getter, name=home.name, decorators=("property",)))
        if accessors.setter:
            methods.append(
                replace(accessors.setter, name=home.name, decorators=(f"{home.name}.setter",))
            )
        if accessors.initialiser:
            methods.append(replace(accessors.initialiser, name=f"_set_{home.name}"))

    def snippet(self, home: Home, text: str) -> None:
        holder = (
            self.classes[home.scope] if isinstance(home.scope, str) else self.module(home.scope)
        )
        if (text := textwrap.dedent(text).strip("\n")) not in holder.snippets:
            holder.snippets.append(text)
            if isinstance(holder, Module) and home.name not in holder.names:
                holder.names.append(home.name)

    def finish_class(self, key: str) -> None:
        """A member may have the name of a type that annotations use, such as `list`."""
        members, python = self.layout.members(key), self.classes[key]

        def clear(wrapper: Wrapper) -> Wrapper:
            arguments = [
                replace(
                    each,
                    annotation=unshadow(each.annotation, members),
                    default=each.default and unshadow(each.default, members),
                )
                for each in wrapper.arguments
            ]
            return replace(
                wrapper,
                arguments=tuple(arguments),
                returns=unshadow(wrapper.returns, members),
                decorators=tuple(
                    d if d.endswith(".setter") else unshadow(d, members) for d in wrapper.decorators
                ),
                overloads=tuple(map(clear, wrapper.overloads)),
            )

        def clear_statement(statement: str) -> str:
            name, space, rest = statement.partition(" ")
            return name + space + unshadow(rest, members)

        python.methods = list(map(clear, python.methods))
        python.statements = list(map(clear_statement, python.statements))
        python.declarations = list(map(clear_statement, python.declarations))
