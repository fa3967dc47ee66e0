"""Instantiates templates, and reads the members that an instance's cursor does not list."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from clang.cindex import AccessSpecifier, Cursor, CursorKind, TypeKind

from .._diagnostics import BindgenError, Problem, error
from .._model.declarations import Alias, Instance, Template, Unreadable, Variable
from .._model.types import EnumType, Scalar, Type
from .._preset.rules import Request
from . import libclang, names
from .functions import bind_parameters, parameter_cursors, role_of
from .limits import MAX_INSTANCES
from .place import Place, scope_name
from .unit import PROBE

if TYPE_CHECKING:
    from .reader import Reader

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
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.unit = reader.unit
        # For each request, the compiler's objection, or None once a template has taken it.
        self._outcomes: dict[Request, str | None] = {}
        self._count = 0

    def read(self, template: Cursor, place: Place) -> None:
        of = _KINDS[template.kind]
        constructor = of == "function" and role_of(template) == "constructor"
        name = place.class_name if constructor else template.spelling
        if name.startswith("<deduction guide"):
            return
        identity = self.reader.identity(template.get_definition() or template, place, name)
        self.reader.declarations.append(Template(of=of, **identity))
        for request in self.reader.rules.requests(identity["qualified"]):
            self._count += 1
            if self._count > MAX_INSTANCES:
                message = f"a preset may ask for at most {MAX_INSTANCES} instances"
                raise error(message, request.rule.location)
            instance = Instance(
                identity["qualified"][0],
                request.arguments,
                tuple(
                    self._argument(text, place) for text in names.split_arguments(request.arguments)
                ),
                request.python_name,
                requested=True,
            )
            reach = place.reach(f"{name}<{_spell(instance)}>")
            if of == "function":
                problem = self._function(template, place, instance, name)
            elif of == "variable":
                problem = self._variable(template, place, reach, instance)
            else:
                problem = self._type(template, place, reach, instance)
            if problem is None or request not in self._outcomes:
                self._outcomes[request] = problem and f"{name}<{request.arguments}>: {problem}"

    def check_requests(self) -> None:
        problems = [
            Problem(f"cannot instantiate {problem}", request.rule.location)
            for request, problem in self._outcomes.items()
            if problem and not request.rule.table.optional
        ]
        if problems:
            raise BindgenError(*problems)

    def _argument(self, text: str, place: Place) -> Type | str:
        """A type, looked up from the template's namespace, or else the text of a value."""
        answer = self.unit.ask(names.in_namespace(place.namespace, f"using {PROBE} = {text};"))
        return self.reader.types.read(answer.underlying_typedef_type) if answer else text

    def _ask(self, probe: str, place: Place) -> tuple[Cursor | None, str | None]:
        probe = names.in_namespace(place.namespace, probe)
        return self.unit.ask(probe), self.unit.failure(probe)

    def _type(self, template: Cursor, place: Place, reach: str, instance: Instance) -> str | None:
        is_class = template.kind == CursorKind.CLASS_TEMPLATE
        check = f" static_assert(sizeof({PROBE}) >= 0);" if is_class else ""
        answer, problem = self._ask(f"using {PROBE} = {reach};{check}", place)
        if answer and is_class:
            tags = self.reader.tags
            key = tags.key(answer.underlying_typedef_type.get_canonical().get_declaration())
            earlier = tags.requested.get(key)
            if earlier is None or instance.python_name:
                tags.requested[key] = instance
        elif answer:
            target = self.reader.types.read(answer.underlying_typedef_type)
            identity = self.reader.identity(template, place)
            self.reader.declarations.append(Alias(target=target, instance=instance, **identity))
        return problem

    def _variable(
        self, written: Cursor, place: Place, reach: str, instance: Instance | None
    ) -> str | None:
        answer, problem = self._ask(f"using {PROBE} = decltype({reach});", place)
        if answer:
            type_ = self.reader.types.stored(answer.underlying_typedef_type)
            constant = None
            if isinstance(type_, Scalar | EnumType):
                constant = self._ask(f"constexpr auto {PROBE} = {reach};", place)[0]
            self.reader.declarations.append(
                Variable(
                    type=type_,
                    expression=reach,
                    value=libclang.evaluate(constant) if constant else None,
                    instance=instance,
                    **self.reader.identity(written, place),
                )
            )
        return problem

    def _function(
        self, template: Cursor, place: Place, instance: Instance, name: str
    ) -> str | None:
        spelled = [str(argument) for argument in instance.arguments]
        bindings = {**dict(place.bindings), **bind_parameters(template, spelled)}
        role = role_of(template)
        callee = f"{name}{' ' * name.endswith('<')}<{_spell(instance)}>"
        reach = place.reach(callee)
        function: Cursor | None = None
        if role != "constructor":
            answer, problem = self._ask(f"auto {PROBE} = &{reach};", place)
            function = _referenced_function(answer) if answer else None
            if function is None and problem is None:
                return None
            if (
                function
                and function.location != template.location
                and not _same(function, template)
            ):
                function, problem = None, "it takes other template arguments"
        if function is None:
            # Overloaded, or a constructor: have a call choose, and declare its like.
            receiver = f"bindgen_value<{'const ' * template.is_const_method()}{place.owner}&>()."
            target = {"constructor": scope_name(place.owner or ""), "method": receiver + callee}
            function, problem = self._declare_like(
                template, place, bindings, target.get(role, reach)
            )
        if function is not None:
            self.reader.add_function(
                function,
                place,
                pattern=template,
                bindings=bindings,
                name=name,
                instance=instance,
                callee=callee if place.owner else f"({reach})",
            )
        return problem

    def _declare_like(
        self, pattern: Cursor, place: Place, bindings: dict[str, str], callee: str
    ) -> tuple[Cursor | None, str | None]:
        """A function with the parameters of `pattern`, substituted, and the result of its call."""
        types = [_substitute(each.type.spelling, bindings) for each in parameter_cursors(pattern)]
        parameters = ", ".join(f"bindgen_same<{type_}>" for type_ in types)
        arguments = ", ".join(f"bindgen_value<{type_}>()" for type_ in types)
        probe = f"auto {PROBE}({parameters}) -> decltype({callee}({arguments}));"
        answer, problem = self._ask(probe, place)
        if problem and place.owner:
            # The types may be members of the class.
            member = probe.replace(PROBE, "like")
            derived = f"struct {PROBE} : {scope_name(place.owner)} {{ static {member} }};"
            answer, still_wrong = self._ask(derived, place)
            if not still_wrong:
                return (list(answer.get_children())[-1] if answer else None), None
        return answer, problem

    def bindings(self, record: Cursor) -> dict[str, str]:
        template = record.specialized_template
        if template is None:
            return {}
        spelling = names.canonical_spelling(record.type)
        bindings = {record.spelling: f"::{spelling}"}
        if template.kind == CursorKind.CLASS_TEMPLATE:
            arguments = names.split_arguments(names.argument_text(spelling))
            # The spelling leaves out arguments that have their default.
            for place in range(len(arguments), record.get_num_template_arguments()):
                type_ = record.get_template_argument_type(place)
                is_value = type_.kind == TypeKind.INVALID
                value = record.get_template_argument_value(place) if is_value else type_.spelling
                arguments.append(str(value))
            bindings |= bind_parameters(template.get_definition() or template, arguments)
        return bindings

    def describe(
        self, record: Cursor, place: Place, requested: Instance | None, foreign: bool
    ) -> Instance:
        written = names.argument_text(names.canonical_spelling(record.type))
        type_, arguments = record.type.get_canonical(), []
        for position, text in enumerate(names.split_arguments(written)):
            argument = type_.get_template_argument_type(position)
            is_type = argument.kind != TypeKind.INVALID and not foreign
            arguments.append(self.reader.types.read(argument) if is_type else text)
        return requested or Instance(place.qualify(record.spelling)[0], written, tuple(arguments))

    def read_instance_members(self, record: Cursor, place: Place) -> None:
        for method in record.type.get_canonical().get_methods():
            # Implicit members have no pattern.
            pattern = method.specialized_template
            if pattern is not None and method.kind != CursorKind.DESTRUCTOR:
                self._instance_method(method, pattern, place)
        template = record.specialized_template
        while template.get_definition() is None and template.specialized_template is not None:
            template = template.specialized_template
        for member in (template.get_definition() or template).get_children():
            if member.kind == CursorKind.FRIEND_DECL:
                self._instance_friend(member, place)
            elif member.access_specifier == AccessSpecifier.PUBLIC:
                self._instance_member(record, member, place)

    def _instance_method(self, method: Cursor, pattern: Cursor, place: Place) -> None:
        if method.result_type.get_canonical().kind == TypeKind.AUTO:
            # Deduced only once the method is used.
            receiver = f"bindgen_value<{'const ' * method.is_const_method()}{place.owner}&>()."
            arguments = ", ".join(
                f"bindgen_value<{each.type.get_canonical().spelling}>()"
                for each in method.get_arguments()
            )
            self._ask(f"using {PROBE} = decltype({receiver}{method.spelling}({arguments}));", place)
        self.reader.tags.add_method(method, pattern, place)

    def _instance_member(self, record: Cursor, member: Cursor, place: Place) -> None:
        reader, reach = self.reader, place.reach(member.spelling)
        if member.kind == CursorKind.VAR_DECL:
            self._variable(member, place, reach, None)
        elif is_template(member):
            self.read(member, place)
        elif member.kind == CursorKind.USING_DECLARATION:
            self._instance_using(record, member, place)
        elif member.kind == CursorKind.ENUM_DECL and names.is_unnamed(member):
            for constant in member.get_children():
                self._variable(constant, place, f"(+{place.reach(constant.spelling)})", None)
        elif member.kind in names.TYPEDEFS or (
            member.kind in names.KEYWORDS and not names.is_unnamed(member)
        ):
            # A scoped enum's members exist only once one of them is named.
            constants = [
                c for c in member.get_children() if c.kind == CursorKind.ENUM_CONSTANT_DECL
            ]
            use = "".join(f" static_assert(sizeof({reach}::{c.spelling}));" for c in constants[:1])
            if answer := self._ask(f"using {PROBE} = {reach};{use}", place)[0]:
                target = reader.types.read(answer.underlying_typedef_type)
                if member.kind in names.TYPEDEFS:
                    reader.declarations.append(
                        Alias(target=target, **reader.identity(member, place))
                    )

    def _instance_using(self, record: Cursor, using: Cursor, place: Place) -> None:
        """`using Base<T>::f`, which the pattern cannot resolve."""
        bases = [base.type.get_canonical() for base in record.type.get_canonical().get_bases()]
        inherits = using.spelling.partition("<")[0] in (
            place.class_name,
            *(base.get_declaration().spelling for base in bases),
        )
        for base in bases:
            for method in base.get_methods():
                constructor = method.kind == CursorKind.CONSTRUCTOR
                special = constructor and (
                    method.is_copy_constructor() or method.is_move_constructor()
                )
                if not special and (constructor if inherits else method.spelling == using.spelling):
                    self.reader.add_function(
                        method,
                        place,
                        pattern=method.specialized_template,
                        bindings=self.bindings(base.get_declaration()),
                        name=place.class_name if constructor else method.spelling,
                    )

    def _instance_friend(self, declaration: Cursor, place: Place) -> None:
        outside = replace(place, owner=None, prefixes=())
        for friend in declaration.get_children():
            if friend.kind == CursorKind.FUNCTION_DECL:
                name = friend.spelling
                function, problem = self._declare_like(friend, place, dict(place.bindings), name)
                if function is not None:
                    self.reader.add_function(
                        function, outside, pattern=friend, name=name, role="friend", callee=name
                    )
                elif problem:
                    identity = self.reader.identity(friend, outside)
                    self.reader.declarations.append(
                        Unreadable(of="function", reason=problem, **identity)
                    )


def _spell(instance: Instance) -> str:
    return ", ".join(map(str, instance.arguments))


def _substitute(type_: str, bindings: dict[str, str]) -> str:
    # `Box` alone is the instance, but `Box<U>` still names the template.
    usable = {name: text for name, text in bindings.items() if f"{name}<" not in type_}
    return names.substitute(type_, usable)


def _referenced_function(probe: Cursor) -> Cursor | None:
    references = [each for each in libclang.walk(probe) if each.kind == CursorKind.DECL_REF_EXPR]
    return references[0].referenced if references else None


def _same(function: Cursor, template: Cursor) -> bool:
    """Whether `function` is an instance of `template`, or of its copy in a class's instance."""
    pattern = function.specialized_template
    while pattern is not None and pattern.canonical != template.canonical:
        pattern = pattern.specialized_template
    return pattern is not None
