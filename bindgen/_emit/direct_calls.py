"""Makes templates call macros and read attributes directly, since Jinja's dispatch is slow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame, MacroRef
from jinja2.runtime import Macro
from jinja2.utils import missing


class _Generator(CodeGenerator):
    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if forward_caller or node.kwargs or node.dyn_args or node.dyn_kwargs:
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        self.visit(node.node, frame)
        self.write("(")
        for each in node.args:
            self.visit(each, frame)
            self.write(", ")
        self.write(")")

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        self.write("getattr(")
        self.visit(node.node, frame)
        self.write(f", {node.attr!r}, environment.no_attribute)")

    def macro_def(self, macro_ref: MacroRef, frame: Frame) -> None:
        self.write("environment.direct(macro, ")
        super().macro_def(macro_ref, frame)
        self.write(")")


class Environment(jinja2.Environment):
    """Its templates cannot call a function that asks for the context, and nothing is escaped.

    A dot reads only an attribute, and never an item.
    """

    code_generator_class = _Generator
    no_attribute = jinja2.StrictUndefined("a node has no such attribute")

    @staticmethod
    def direct(body: Callable[..., str], macro: Macro) -> Callable[..., str]:
        if macro.caller or macro.catch_kwargs or macro.catch_varargs:
            return macro
        count = len(macro.arguments)

        def call(*arguments: Any, **keywords: Any) -> str:
            if keywords:
                return macro(*arguments, **keywords)
            if len(arguments) < count:
                arguments += (missing,) * (count - len(arguments))
            return body(*arguments)

        return call
