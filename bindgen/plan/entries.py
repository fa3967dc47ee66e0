"""Lists the package's fast entries: a row for Python about each, and its shims for C."""

from __future__ import annotations

import ast
import symtable
from collections.abc import Iterator, Sequence

from .output import Argument, Invoker, PlainCall, Plan, PythonClass, Shim, Wrapper


def text_signature(arguments: Sequence[Argument], *, is_method: bool) -> str | None:
    """What CPython reads from a builtin's docstring: ASCII, with literals and no annotations."""
    listed = [
        each.name if each.default is None else f"{each.name}={_literal(each.default)}"
        for each in arguments[is_method:]
    ]
    text = f"({', '.join(['$self, /'] * is_method + listed)})"
    return text if text.isascii() else None


def _literal(default: str) -> str:
    try:
        return ascii(ast.literal_eval(default))
    except ValueError:
        return "..."


def plan_entries(plan: Plan) -> None:
    numbers: dict[str, int] = {}
    invokers: dict[tuple[str, ...], Invoker] = {}

    def describe(call: PlainCall | None) -> str:
        if call is None:
            return "None"
        shim = call.shim
        if shim.symbol not in numbers:
            numbers[shim.symbol] = len(numbers)
            types = (shim.result, *(type_ for type_, _ in shim.parameters))
            if types not in invokers:
                invokers[types] = _invoker(f"invoke{len(invokers)}", shim)
            plan.entry_shims.append((shim.symbol, invokers[types].name))
        parameters = ", ".join(call.parameters) + "," * (len(call.parameters) == 1)
        options = ", ".join(f"{key!r}: {value}" for key, value in call.options.items())
        listed = [str(numbers[shim.symbol]), call.result, f"({parameters})"]
        return f"({', '.join(listed + [f'{{{options}}}'] * bool(options))})"

    def plan_of(wrapper: Wrapper) -> str:
        if wrapper.dispatch is None:
            return describe(wrapper.plain)
        table, calls = wrapper.dispatch
        return f"({', '.join([table, *map(describe, calls)])})"

    for owner, wrappers in _candidates(plan):
        first = wrappers[0]
        plans = ", ".join(map(plan_of, wrappers))
        if any(decorator in ("property", "_builtins.property") for decorator in first.decorators):
            plans = f"[{plans}]"
        plan.entry_rows.append(f"({owner}, {first.name!r}, {first.signature!r}, {plans})")
        plan.entry_count += len(wrappers)
    plan.invokers = list(invokers.values())


def _candidates(plan: Plan) -> Iterator[tuple[str | None, list[Wrapper]]]:
    """Each function or method that can have an entry, and each field with its setter."""
    yield from ((None, [each]) for each in plan.functions if each.signature)
    for python in plan.classes:
        members: dict[str, list[Wrapper]] = {}
        for method in python.methods:
            members.setdefault(method.name, []).append(method)
        replaced = _defined_by_snippets(python)
        for name, wrappers in members.items():
            mangled = name.startswith("__") and not name.endswith("__")
            usable = wrappers[0].signature and any(w.plain or w.dispatch for w in wrappers)
            # An exception has the storage of one, which entries cannot read.
            if usable and not (python.is_error or mangled or name in replaced):
                yield python.name, wrappers


def _defined_by_snippets(python: PythonClass) -> set[str]:
    tables = (symtable.symtable(text, "<rule>", "exec") for text in python.snippets)
    return {each.get_name() for table in tables for each in table.get_symbols() if each.is_local()}


def _invoker(name: str, shim: Shim) -> Invoker:
    def word(number: int, type_: str) -> str:
        member = "real" if type_ in ("float", "double") else "integer"
        return f"words[{number}].{'pointer' if type_.endswith('*') else member}"

    result, *types = [
        each.replace("BINDGEN_BOOL", "_Bool")
        for each in (shim.result, *(type_ for type_, _ in shim.parameters))
    ]
    arguments = ", ".join(word(number, type_) for number, type_ in enumerate(types, 1))
    call = f"(({result} (*)({', '.join(types) or 'void'}))function)({arguments});"
    if result == "void":
        return Invoker(name, (call, "words[0].integer = 0;"))
    return Invoker(name, (f"{word(0, result)} = {call}",))
