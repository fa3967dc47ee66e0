"""Instantiates templates, and reads the members that an instance's cursor does not list."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from clang.cindex import AccessSpecifier, Cursor, CursorKind, TypeKind

from .._diagnostics import Problem, error
from .._model.declarations import Alias, Instance, Template, Unreadable, Variable
from .._model.types import EnumType, Scalar, Type
from .._preset.rules import Request, Rules
from . import libclang, names
from .bindings import bind_by_name, bind_parameters, class_bindings
from .collector import Collector, identity_of
from .constraints import passed_over
from .functions import is_pack, parameter_cursors, role_of
from .limits import MAX_INSTANCES
from .members import pattern_of
from .scope import Scope, scope_name
from .unit import PROBE, Unit

TEMPLATES = (CursorKind.CLASS_TEMPLATE, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_KINDS = {
    CursorKind.CLASS_TEMPLATE: "class",
    CursorKind.FUNCTION_TEMPLATE: "function",
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL: "alias",
    # libclang has no kind for a variable template.
    CursorKind.UNEXPOSED_DECL: "variable",
}


def is_template(cursor: Cursor) -> bool:
    if cursor.kind == CursorKind.UNEXPOSED_DECL:
        # A specialisation's USR has its arguments.
        return bool(re.fullmatch(r"\w+", cursor.spelling)) and ">#" not in cursor.get_usr()
    return cursor.kind in _KINDS


class TemplateReader:
    def __init__(self, unit: Unit, rules: Rules, collector: Collector) -> None:
        self.unit = unit
        self.rules = rules
        self.collector = collector
        self.types = collector.types
        # For each request, the compiler's error, or None once some template has been instantiated.
        self._outcomes: dict[Request, str | None] = {}
        self._count = 0
        # The function templates that no rule instantiates.
        self.unrequested: list[tuple[Cursor, Scope]] = []

    def read(self, template: Cursor, scope: Scope) -> None:
        of = _KINDS[template.kind]
        constructor = of == "function" and role_of(template) == "constructor"
        name = scope.class_name if constructor else template.spelling
        if name.startswith("<deduction guide"):
            return
        identity = identity_of(template.get_definition() or template, scope, name)
        overloads = _overload_spellings(template) if of == "function" else ()
        self.collector.add(Template(of=of, overloads=overloads, **identity))
        requests = self.rules.requests(identity["qualified"], overloads)
        if of == "function" and not requests:
            self.unrequested.append((template, scope))
        for request in requests:
            self._count += 1
            if self._count > MAX_INSTANCES:
                message = f"a preset may ask for at most {MAX_INSTANCES} instances"
                raise error(message, request.rule.location)
            instance = Instance(
                identity["qualified"][0],
                request.arguments,
                tuple(
                    self._argument(text, scope) for text in names.split_arguments(request.arguments)
                ),
                request.python_name,
                requested=True,
            )
            global_name = scope.global_name(f"{name}<{_spell(instance)}>")
            if of == "function":
                problem = self._function(template, scope, instance, name)
            elif of == "variable":
                problem = self._variable(template, scope, global_name, instance)
            else:
                problem = self._type(template, scope, global_name, instance)
            if problem is None or request not in self._outcomes:
                self._outcomes[request] = problem and f"{name}<{request.arguments}>: {problem}"

    def problems(self) -> list[Problem]:
        return [
            Problem(f"cannot instantiate {problem}", request.rule.location)
            for request, problem in self._outcomes.items()
            if problem and not request.rule.table.optional
        ]

    def _argument(self, text: str, scope: Scope) -> Type | str:
        """A type, looked up from the template's namespace, or else the text of a value."""
        answer = self.unit.ask(names.in_namespace(scope.namespace, f"using {PROBE} = {text};"))
        return self.types.read(answer.underlying_typedef_type) if answer else text

    def _ask(self, probe: str, scope: Scope) -> tuple[Cursor | None, str | None]:
        probe = names.in_namespace(scope.namespace, probe)
        return self.unit.ask(probe), self.unit.failure(probe)

    def _type(
        self, template: Cursor, scope: Scope, global_name: str, instance: Instance
    ) -> str | None:
        is_class = template.kind == CursorKind.CLASS_TEMPLATE
        check = f" static_assert(sizeof({PROBE}) >= 0);" if is_class else ""
        answer, problem = self._ask(f"using {PROBE} = {global_name};{check}", scope)
        if answer and is_class:
            tags = self.collector.tags
            key = tags.request(answer.underlying_typedef_type.get_canonical().get_declaration())
            earlier = tags.requested.get(key)
            if earlier is None or instance.python_name:
                tags.requested[key] = instance
        elif answer:
            target = self.types.read(answer.underlying_typedef_type)
            identity = identity_of(template, scope)
            self.collector.add(Alias(target=target, instance=instance, **identity))
        return problem

    def _variable(
        self, written: Cursor, scope: Scope, global_name: str, instance: Instance | None
    ) -> str | None:
        answer, problem = self._ask(f"using {PROBE} = decltype({global_name});", scope)
        if answer:
            type_ = self.types.stored(answer.underlying_typedef_type)
            constant = None
            if isinstance(type_, Scalar | EnumType):
                constant = self._ask(f"constexpr auto {PROBE} = {global_name};", scope)[0]
            self.collector.add(
                Variable(
                    type=type_,
                    expression=global_name,
                    value=libclang.evaluate(constant) if constant else None,
                    instance=instance,
                    **identity_of(written, scope),
                )
            )
        return problem

    def _function(
        self, template: Cursor, scope: Scope, instance: Instance, name: str
    ) -> str | None:
        spelled = [str(argument) for argument in instance.arguments]
        bindings = {**dict(scope.bindings), **bind_parameters(template, spelled)}
        role = role_of(template)
        callee = f"{name}{' ' * name.endswith('<')}<{_spell(instance)}>"
        global_name = scope.global_name(callee)
        function: Cursor | None = None
        if role != "constructor":
            answer, problem = self._ask(f"auto {PROBE} = &{global_name};", scope)
            function = _referenced_function(answer) if answer else None
            if function is None and problem is None:
                return None
            if (
                function
                and function.location != template.location
                and not _is_instance_of(function, template)
            ):
                function, problem = None, "it takes other template arguments"
        if function is None:
            # A constructor or an overloaded template has no address, so probe a call of it.
            receiver = f"bindgen_value<{'const ' * template.is_const_method()}{scope.owner}&>()."
            target = {"constructor": scope_name(scope.owner or ""), "method": receiver + callee}
            function, problem = self._probe_signature(
                template, scope, bindings, target.get(role, global_name)
            )
        if function is not None:
            self.collector.add_function(
                function,
                scope,
                pattern=template,
                bindings=bindings,
                name=name,
                instance=instance,
                callee=callee if scope.owner else f"({global_name})",
            )
        return problem

    def read_deduced(self, template: Cursor, scope: Scope, deduced: Mapping[str, str]) -> None:
        """Reads the instance that C++ chooses for a call, if there is one."""
        bindings = bind_by_name(template, deduced, dict(scope.bindings))
        role, name, extra = role_of(template), template.spelling, {}
        if role == "constructor":
            name, callee = scope.class_name, scope_name(scope.owner or "")
        elif role == "method":
            const = "const " * template.is_const_method()
            callee = f"bindgen_value<{const}{scope.owner}&>().{name}"
        elif template.lexical_parent.kind in (*names.RECORDS, *TEMPLATES) and not scope.owner:
            callee, extra = name, {"role": "friend", "callee": name}
        else:
            callee = scope.global_name(name)
        if function := self._probe_signature(template, scope, bindings, callee, bare=True)[0]:
            self.collector.add_function(
                function,
                scope,
                pattern=template,
                bindings=bindings,
                name=name,
                has_exact_type=False,
                **extra,
            )

    def _probe_signature(
        self,
        pattern: Cursor,
        scope: Scope,
        bindings: dict[str, str],
        callee: str,
        bare: bool = False,
    ) -> tuple[Cursor | None, str | None]:
        """Declares a function with `pattern`'s parameters, and the result of calling `callee`.

        If `bare`, its pack is empty.
        """
        written = (each.type.spelling for each in parameter_cursors(pattern))
        types = [_substitute(each, bindings) for each in written if not (bare and is_pack(each))]
        parameters = ", ".join(f"bindgen_same<{type_}>" for type_ in types)
        arguments = ", ".join(f"bindgen_value<{type_}>()" for type_ in types)
        probe = f"auto {PROBE}({parameters}) -> decltype({callee}({arguments}));"
        answer, problem = self._ask(probe, scope)
        if problem and scope.owner:
            # The types may be members of the class.
            member = probe.replace(PROBE, "like")
            derived = f"struct {PROBE} : {scope_name(scope.owner)} {{ static {member} }};"
            answer, still_wrong = self._ask(derived, scope)
            if not still_wrong:
                return (list(answer.get_children())[-1] if answer else None), None
        return answer, problem

    def describe(
        self, record: Cursor, scope: Scope, requested: Instance | None, foreign: bool
    ) -> Instance:
        written = names.argument_text(names.canonical_spelling(record.type))
        type_, arguments = record.type.get_canonical(), []
        for position, text in enumerate(names.split_arguments(written)):
            argument = type_.get_template_argument_type(position)
            is_type = argument.kind != TypeKind.INVALID and not foreign
            arguments.append(self.types.read(argument) if is_type else text)
        return requested or Instance(scope.qualify(record.spelling)[0], written, tuple(arguments))

    def read_instance_members(self, record: Cursor, scope: Scope) -> None:
        methods = list(record.type.get_canonical().get_methods())
        unused = passed_over(self.unit, methods, scope.owner or "")
        for method in methods:
            # Implicit members have no pattern.
            pattern = method.specialized_template
            if method in unused:
                reason = "its constraints are not met, or another overload has stricter ones"
                name = scope.class_name if role_of(method) == "constructor" else None
                identity = identity_of(pattern, scope, name)
                self.collector.add(
                    Unreadable(of="method", reason=reason, harmless=True, **identity)
                )
            elif pattern is not None and method.kind != CursorKind.DESTRUCTOR:
                self._instance_method(method, pattern, scope)
        for member in pattern_of(record).get_children():
            if member.kind == CursorKind.FRIEND_DECL:
                self._instance_friend(member, scope)
            elif member.access_specifier == AccessSpecifier.PUBLIC:
                self._instance_member(record, member, scope)

    def _instance_method(self, method: Cursor, pattern: Cursor, scope: Scope) -> None:
        if method.result_type.get_canonical().kind == TypeKind.AUTO:
            # An `auto` result is deduced only once the method is used.
            receiver = f"bindgen_value<{'const ' * method.is_const_method()}{scope.owner}&>()."
            arguments = ", ".join(
                f"bindgen_value<{each.type.get_canonical().spelling}>()"
                for each in method.get_arguments()
            )
            self._ask(f"using {PROBE} = decltype({receiver}{method.spelling}({arguments}));", scope)
        self.collector.add_method(method, pattern, scope)

    def _instance_member(self, record: Cursor, member: Cursor, scope: Scope) -> None:
        global_name = scope.global_name(member.spelling)
        if member.kind == CursorKind.VAR_DECL:
            self._variable(member, scope, global_name, None)
        elif is_template(member):
            self.read(member, scope)
        elif member.kind == CursorKind.USING_DECLARATION:
            self._instance_using(record, member, scope)
        elif member.kind == CursorKind.ENUM_DECL and names.is_unnamed(member):
            for constant in member.get_children():
                self._variable(constant, scope, f"(+{scope.global_name(constant.spelling)})", None)
        elif member.kind in names.TYPEDEFS or (
            member.kind in names.KEYWORDS and not names.is_unnamed(member)
        ):
            # A scoped enum's members exist only once one of them is named.
            constants = [
                c for c in member.get_children() if c.kind == CursorKind.ENUM_CONSTANT_DECL
            ]
            use = "".join(
                f" static_assert(sizeof({global_name}::{c.spelling}));" for c in constants[:1]
            )
            if answer := self._ask(f"using {PROBE} = {global_name};{use}", scope)[0]:
                target = self.types.read(answer.underlying_typedef_type)
                if member.kind in names.TYPEDEFS:
                    self.collector.add(Alias(target=target, **identity_of(member, scope)))

    def _instance_using(self, record: Cursor, using: Cursor, scope: Scope) -> None:
        """Reads `using Base<T>::f`, whose target is known only in an instance."""
        bases = [base.type.get_canonical() for base in record.type.get_canonical().get_bases()]
        inherits = using.spelling.partition("<")[0] in (
            scope.class_name,
            *(base.get_declaration().spelling for base in bases),
        )
        for base in bases:
            methods = list(base.get_methods())
            unused = passed_over(self.unit, methods, f"::{names.canonical_spelling(base)}")
            for method in (each for each in methods if each not in unused):
                constructor = method.kind == CursorKind.CONSTRUCTOR
                special = constructor and (
                    method.is_copy_constructor() or method.is_move_constructor()
                )
                if not special and (constructor if inherits else method.spelling == using.spelling):
                    self.collector.add_function(
                        method,
                        scope,
                        pattern=method.specialized_template,
                        bindings=class_bindings(base.get_declaration()),
                        name=scope.class_name if constructor else method.spelling,
                    )

    def _instance_friend(self, declaration: Cursor, scope: Scope) -> None:
        outside = replace(scope, owner=None, prefixes=())
        for friend in declaration.get_children():
            if friend.kind == CursorKind.FUNCTION_TEMPLATE and friend.is_definition():
                self.unrequested.append((friend, outside))
            elif friend.kind == CursorKind.FUNCTION_DECL:
                name = friend.spelling
                function, problem = self._probe_signature(friend, scope, dict(scope.bindings), name)
                if function is not None:
                    self.collector.add_function(
                        function, outside, pattern=friend, name=name, role="friend", callee=name
                    )
                elif problem:
                    identity = identity_of(friend, outside)
                    self.collector.add(Unreadable(of="function", reason=problem, **identity))


def _overload_spellings(template: Cursor) -> tuple[str, ...]:
    written = ", ".join(names.spelling(each.type) for each in parameter_cursors(template))
    return f"({written})", *[f"({written}) const"] * template.is_const_method()


def _spell(instance: Instance) -> str:
    return ", ".join(map(str, instance.arguments))


def _substitute(type_: str, bindings: dict[str, str]) -> str:
    # `Box` alone is the instance, but `Box<U>` still names the template.
    usable = {name: text for name, text in bindings.items() if f"{name}<" not in type_}
    return names.substitute(type_, usable)


def _referenced_function(probe: Cursor) -> Cursor | None:
    references = [each for each in libclang.walk(probe) if each.kind == CursorKind.DECL_REF_EXPR]
    return references[0].referenced if references else None


def _is_instance_of(function: Cursor, template: Cursor) -> bool:
    """Whether `function` is an instance of `template`, or of its copy in a class's instance."""
    pattern = function.specialized_template
    while pattern is not None and pattern.canonical != template.canonical:
        pattern = pattern.specialized_template
    return pattern is not None
