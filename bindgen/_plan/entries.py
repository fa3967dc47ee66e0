"""Lists the package's fast entries: a row for Python about each, and its shims for C."""

from __future__ import annotations

import ast
import re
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
    """An enum's member is shown as its number, which equals it."""
    try:
        return ascii(ast.literal_eval(re.sub(r"^[\w.]+\((-?\d+)\)$", r"\1", default)))
    except ValueError:
        return "..."


def plan_entries(plan: Plan) -> None:
    numbers: dict[str, int] = {}
    invokers: dict[tuple[str, ...], Invoker] = {}

    def describe(call: PlainCall | None) -> object:
        if call is None:
            return None
        shim = call.shim
        if shim.symbol not in numbers:
            numbers[shim.symbol] = len(numbers)
            types = (shim.result, *(type_ for type_, _ in shim.parameters))
            if types not in invokers:
                invokers[types] = _invoker(f"invoke{len(invokers)}", shim)
            plan.entry_shims.append((shim.symbol, invokers[types].name))
        return numbers[shim.symbol], call.result, call.parameters, *call.options.items()

    def plan_of(wrapper: Wrapper) -> object:
        if wrapper.dispatch is None:
            return describe(wrapper.plain)
        table, calls = wrapper.dispatch
        return table, *map(describe, calls)

    for owner, wrappers in _candidates(plan):
        first, plans = wrappers[0], tuple(map(plan_of, wrappers))
        is_field = any(each in ("property", "_builtins.property") for each in first.decorators)
        plan.entry_rows.append(
            (owner, first.name, first.signature, plans if is_field else plans[0])
        )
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
            if usable and not (python.serves_others or mangled or name in replaced):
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
