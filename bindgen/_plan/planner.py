"""Walks the model in dependency order, and fills in the plan."""

from __future__ import annotations

import ast
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._converters.base import ADDRESS, slug
from .._model.declarations import (
    Alias,
    Declaration,
    Enum,
    Field,
    Function,
    Model,
    Parameter,
    Record,
    Template,
    Trait,
    Unreadable,
    Variable,
)
from .._model.types import Pointer, Scalar, Signature, Type
from .._preset.headers import Source
from .._preset.rules import Rules
from .._preset.settings import Settings
from . import values
from .calls import plan_call
from .context import Context
from .effects import RuleBook
from .entries import plan_entries
from .functions import FunctionPlanner, Planned
from .groups import Grouper, public
from .hierarchy import Hierarchy, builtin_error
from .layout import Home, Layout, Scope, identity
from .lookup import index_entry, index_expression
from .naming import Names
from .output import ExportedRecord, Plan, PythonClass, Refusal
from .overrides import plan_subclass
from .protocols import InitialField, ProtocolPlanner
from .scopes import Scopes
from .spec import Call, Invoke
from .survey import converts_implicitly, idle_macros, key_records
from .variables import plan_accessors


def make_plan(
    model: Model,
    source: Source,
    settings: Settings,
    rules: Rules,
    parents: Sequence[Plan],
    refused: Mapping[str, Refusal],
) -> Plan:
    book = RuleBook(model, rules)
    layout = Layout(model, book, settings, parents)
    lineage = dict.fromkeys(
        name for parent in parents for name in (*parent.parents, parent.package)
    )
    plan = Plan(
        settings.name,
        settings.module.version,
        model.language,
        source.defines,
        source.includes,
        list(lineage),
    )
    plan.uses_streams = any(
        key.startswith(("::std::basic_istream<", "::std::basic_ostream<")) for key in model.records
    )
    for parent in parents:
        plan.exported_records |= parent.exported_records
        plan.exported_enums |= parent.exported_enums
        plan.settled |= parent.settled
    _Planner(Context(model, book, layout, plan, refused), parents).run()
    book.check_all_used()
    plan_entries(plan)
    plan.idle_macros = idle_macros(model, plan)
    plan.entries.sort(key=lambda entry: (entry.location.file, entry.location.line))
    return plan


class _Planner:
    def __init__(self, context: Context, parents: Sequence[Plan]) -> None:
        self.context = context
        self.layout = context.layout
        self.plan = context.plan
        self.scopes = Scopes(context, parents)
        self.hierarchy = Hierarchy(context)
        self.instantiated = {each.location for each in context.model.declarations if each.instance}
        self.keys = key_records(context.model)
        self.grouper = Grouper(context)
        self.members: dict[str, list[Declaration]] = defaultdict(list)
        for each in context.model.declarations:
            self.members[each.owner or ""].append(each)
        symbols = Names()
        self.symbols = {
            id(each): symbols.claim(f"bg_{slug(each.qualified[0])[-80:]}_fn")
            for each in self.layout.own
        }
        self.groups: dict[Scope, dict[str, list[Planned]]] = defaultdict(dict)
        self.settable: dict[str, list[InitialField]] = defaultdict(list)
        self.global_functions: dict[str, str] = {}
        # For each template's name, the entries of its index.
        self.instances: dict[str, list[str]] = defaultdict(list)

    def run(self) -> None:
        context, layout = self.context, self.layout
        records = [
            each for each in layout.own if isinstance(each, Record) and layout.has_class(each)
        ]
        for record in records:
            self._open_class(record)
        wanted = self._sort_out()
        for each in wanted:
            if isinstance(each, Enum):
                values.name_enum(context, each)
        subclasses = {
            record.key: plan_subclass(context, record, self.members)
            for record in records
            if context.book.of(record).overridable and self._may_override(record)
        }
        self.functions = FunctionPlanner(context, subclasses)
        self._index_inherited_instances()
        late = [each for each in wanted if isinstance(each, Alias | Template)]
        for each in wanted:
            if not isinstance(each, Alias | Template):
                self._plan(each)
        for record in self.hierarchy.bases_first([record.key for record in records]):
            if layout.has_class(record):
                self._add_protocols(record)
        self._join_groups()
        for each in sorted(late, key=lambda late: (not late.name, isinstance(late, Template))):
            self._plan(each)
        self._plan_callers()
        self._close_classes(records)

    def _index_inherited_instances(self) -> None:
        for record in self.context.model.records.values():
            if (
                record.instance
                and not self.layout.has_class(record)
                and not self.layout.is_opaque(record)
            ):
                python = self.layout.records[record.key].python
                entry = index_entry(self.context, record.instance, python)
                self.instances[record.instance.template].append(entry)

    def _may_override(self, record: Record) -> bool:
        """A wildcard may take in classes that have nothing to override."""
        possible = Trait.POLYMORPHIC in record.traits and Trait.FINAL not in record.traits
        return possible or not any(
            "*" in p for p in self.context.book.rule(record, "overridable").patterns
        )

    def _sort_out(self) -> list[Declaration]:
        """Reports what the rules have dealt with, and returns the rest."""
        context, wanted = self.context, []
        for each in self.layout.own:
            effects = context.book.of(each)
            if getattr(each, "access", "public") != "public":
                if id(each) in self.layout.homes and getattr(each, "access", "") == "protected":
                    wanted.append(each)
                continue
            self.plan.settled.add(identity(each))
            if id(each) in self.layout.skipped:
                context.report(each, "skipped", self.layout.skipped[id(each)])
            elif effects.python is not None:
                self._replace(each, effects.python)
            elif isinstance(each, Record) and effects.as_:
                context.book.check_layout(each)
                context.report(each, "bound", "mapped by an `as` rule")
            elif isinstance(each, Unreadable):
                context.report(each, "skipped" if each.harmless else "unsupported", each.reason)
            else:
                wanted.append(each)
        return wanted

    def _replace(self, declaration: Declaration, text: str) -> None:
        try:
            ast.parse(textwrap.dedent(text))
        except (SyntaxError, ValueError) as problem:
            raise self.context.book.complain(
                declaration, "python", f"not Python: {problem}"
            ) from None
        fallback = Home(self.layout.scope_of(declaration), self.layout.speller.stem(declaration))
        self.scopes.snippet(self.layout.homes.get(id(declaration), fallback), text)
        self.context.report(declaration, "bound", "replaced by a `python` rule")

    def _open_class(self, record: Record) -> None:
        bound, home = self.layout.records[record.key], self.layout.homes.get(id(record))
        name = (
            self.layout.dotted(home)
            if home and self.layout.has_class(record)
            else ((), record.qualified[0])
        )
        decorators = (bound.runtime, public(*name))
        bases, is_error = self.hierarchy.python_bases(record), bool(builtin_error(record))
        python = PythonClass(bound.python, decorators, bases, record.doc, is_error)
        python.statements += ["__slots__ = ()"] * (not is_error)
        self.scopes.classes[record.key] = python

    def _plan(self, declaration: Declaration) -> None:
        context = self.context
        hidden = getattr(declaration, "access", "public") != "public"
        with context.attempt(None if hidden else declaration):
            if isinstance(declaration, Template):
                self._template(declaration)
                return
            note = self._bind(declaration, self.symbols[id(declaration)])
            if not hidden:
                context.report(declaration, "bound", note)

    def _bind(self, declaration: Declaration, symbol: str) -> str:
        """Returns anything that the report should point out."""
        context, scopes, value = self.context, self.scopes, ""
        home = self.layout.homes[id(declaration)]
        match declaration:
            case Function():
                for planned in self.functions.plan(declaration, symbol):
                    self.groups[planned.home.scope].setdefault(planned.home.name, []).append(
                        planned
                    )
                return self.functions.caveat(declaration)
            case Field():
                accessors = plan_accessors(context, declaration, symbol)
                scopes.field(home, accessors)
                if setter := accessors.setter or accessors.initialiser:
                    argument = replace(setter.arguments[-1], name=home.name)
                    field = InitialField(argument, const=accessors.setter is None)
                    self.settable[declaration.owner or ""].append(field)
            case Variable():
                value = values.plan_variable(context, scopes, declaration, symbol)
            case Enum():
                values.plan_enum(context, scopes, declaration)
            case Alias():
                value = values.plan_alias(context, scopes, declaration, self.global_functions)
            case Record():
                value = self.layout.records[declaration.key].python
                scopes.export(home, value)
        if declaration.instance:
            entry = index_entry(context, declaration.instance, value)
            self.instances[declaration.instance.template].append(entry)
        return ""

    def _template(self, template: Template) -> None:
        context, name = self.context, template.qualified[0]
        if template.of != "function" and self.instances[name]:
            home = self.layout.homes[id(template)]
            self.scopes.define(
                home, index_expression("Template", repr(home.name), self.instances[name])
            )
        # A rule for an overloaded name need not fit each of its templates.
        passed_over = template.of == "function" and template.location not in self.instantiated
        if passed_over or not context.book.of(template).instantiate:
            context.report(
                template, "template", "an `instantiate` rule names the instances to bind"
            )

    def _add_protocols(self, record: Record) -> None:
        if Trait.COMPLETE not in record.traits:
            return
        members = self.groups[record.key]
        ancestors = self.context.model.ancestors(record)
        inherited = [member for each in ancestors for member in self.members[each.key]]
        protocols = ProtocolPlanner(
            self.context, self.functions, record, self.members[record.key], inherited
        )
        lineage = [*reversed(ancestors), record]
        lineage.sort(key=lambda each: len(self.context.model.ancestors(each)))
        fields = {
            field.argument.name: field for each in lineage for field in self.settable[each.key]
        }
        protocols.add_constructor(members, list(fields.values()))
        protocols.add_copy(members)
        if "__eq__" in members and record.key in self.keys:
            protocols.add_hash(members)
        statements = self.scopes.classes[record.key].statements
        sized = any("__len__" in self.groups.get(each.key, ()) for each in ancestors)
        statements += protocols.add_sequence_methods(members, inherits_length=sized)
        if record.bases:
            # C++ inherits neither.
            statements += ["__init__ = _rt.refuse_construction"] * (not members.get("__init__"))
            statements += ["__copy__ = None"] * ("__copy__" not in members)
        sources = {
            planned.wrapper.arguments[1]: None
            for planned in members.get("__init__", ())
            if planned.source
            and converts_implicitly(planned.source)
            and len(planned.wrapper.arguments) > 1
        }
        bound = self.layout.records[record.key]
        if bound.has_implicit:
            accepted = [bound.python, *(each.annotation for each in sources)]
            self.plan.type_aliases[f"_like_{bound.python}"] = " | ".join(dict.fromkeys(accepted))
            self.plan.assignments.append(
                f"{bound.runtime}.implicit = [{', '.join(s.codec for s in sources)}]"
            )

    def _join_groups(self) -> None:
        for scope, groups in self.groups.items():
            for name, overloads in groups.items():
                if overloads:
                    self._join(Home(scope, name), overloads)

    def _join(self, home: Home, overloads: list[Planned]) -> None:
        """Each instance of a function template also gets a name of its own."""
        instances: dict[str, list[Planned]] = defaultdict(list)
        for each in overloads:
            if each.source and each.source.instance and not home.name.startswith("__"):
                instances[self.layout.speller.instance(each.source, home.name)].append(each)
        entries = []
        for name, group in instances.items():
            if name != home.name and group[0].source and group[0].source.instance:
                value = self._define(Home(home.scope, self.layout.claim(home.scope, name)), group)
                entries.append(index_entry(self.context, group[0].source.instance, value))
        value = self._define(home, overloads)
        if entries:
            target = self.scopes.reach(home) if isinstance(home.scope, str) else value
            self.plan.assignments.append(
                f"{target} = {index_expression('FunctionTemplate', value, entries)}"
            )
        for each in overloads:
            if (
                each.source
                and not each.source.namespace
                and not each.source.owner
                and home.scope == ()
            ):
                self.global_functions[each.source.name] = value

    def _define(self, home: Home, overloads: list[Planned]) -> str:
        if isinstance(home.scope, str):
            python = self.scopes.classes[home.scope]
            python.methods.append(self.grouper.join(home, home.name, overloads))
            return f"vars({python.name})[{home.name!r}]"
        flat = self.layout.flat_name(home)
        self.plan.functions.append(self.grouper.join(home, flat, overloads))
        self.scopes.export(home, flat)
        return flat

    def _plan_callers(self) -> None:
        """Wrappers that call the function pointers and `std::function`s that Python was given."""
        context, done = self.context, set[str]()
        while waiting := [name for name in context.callers if name not in done]:
            done.update(waiting)
            for name in waiting:
                self._plan_caller(name, *context.callers[name])

    def _plan_caller(self, name: str, type_: Type, signature: Signature) -> None:
        cast = f"({type_})" if isinstance(type_, Pointer) else f"*({type_}*)"
        address = Parameter("function", Scalar(ADDRESS, "unsigned long", "unsigned", 8))
        spec = Call(
            f"bindgen{name}",
            (address, *(Parameter("", each) for each in signature.parameters)),
            signature.result,
            _calling_first(cast),
        )
        wrapper = None
        with self.context.attempt(None):
            wrapper = plan_call(self.context, spec)
            self.plan.functions.append(replace(wrapper, name=name))
        self.plan.assignments += [f"{name} = None"] * (wrapper is None)

    def _close_classes(self, records: list[Record]) -> None:
        self.plan.caught = self.hierarchy.caught()
        keys = [*(record.key for record in records), *self.context.used_records]
        for record in self.hierarchy.bases_first(keys):
            if record.key not in self.scopes.classes:
                self._open_class(record)
            for key in self.hierarchy.bases_left_out(record) & self.scopes.classes.keys():
                self.scopes.classes[key].serves_others = True
            abstract = "is abstract: an `overridable` rule lets Python subclass it"
            self.hierarchy.describe(record, abstract if Trait.ABSTRACT in record.traits else None)
            self.scopes.finish_class(record.key)
            self.plan.classes.append(self.scopes.classes[record.key])
            bound = self.layout.records[record.key]
            self.plan.exported_records[record.key] = ExportedRecord(
                self.plan.package, bound.python, self.layout.is_opaque(record), bound.has_implicit
            )


def _calling_first(cast: str) -> Invoke:
    return lambda arguments: f"({cast}{arguments[0]})({', '.join(arguments[1:])})"
