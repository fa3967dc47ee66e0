"""Fills in the templates, which print a plan and decide nothing."""

from __future__ import annotations

from .._converters.annotations import FlatName
from .._plan.nodes.calls import CallPlan, Capacity
from .._plan.nodes.package import Plan
from .environment import environment
from .files import Files, ShimText, digest, shim_name, support_files, support_version


class _Numbers:
    """The numbers by which generated files know each C type of shim, and each class."""

    def __init__(self, plan: Plan) -> None:
        called = (each.words for each in plan.shims if isinstance(each, CallPlan | Capacity))
        self.invokers = {words: number for number, words in enumerate(dict.fromkeys(called))}
        names = (*(each.name for each in plan.classes), *plan.inherited_classes)
        self._classes = {(each.package, each.name): number for number, each in enumerate(names)}

    def of_class(self, name: FlatName) -> int:
        return self._classes[name.package, name.name]


def fingerprint(plan: Plan, files: Files) -> int:
    """Of what the Python files assume of the extension. The wrappers mirror the entries."""
    own = files[shim_name(plan.language)], files["_wrappers.py"]
    checks = (text for name, text in sorted(files.items()) if name.endswith("checks.h"))
    return digest([support_version(), *own, *checks])


def render(plan: Plan, shim: ShimText, checks: Files, parents: dict[str, int]) -> Files:
    """`parents` has the fingerprint of each package that this one inherits."""
    support, numbers = support_files(), _Numbers(plan)

    def print_(template: str, **values: object) -> str:
        found = environment().get_template(f"{template}.j2")
        return found.render(plan=plan, numbers=numbers, **values)

    files = {
        name: text
        for name, text in support.items()
        if plan.language == "c++" or not name.endswith(".hpp")
    }
    files |= {shim_name(plan.language): str(shim), **checks}
    for name in ("wrappers.py", "bindings.py", "bindings.pyi"):
        files[f"_{name}"] = print_(f"python/{name}")
    own = fingerprint(plan, files)
    for name in ("cdef.h", "invokers.h", "entries.c"):
        files[f"_native/{name}"] = print_(f"native/{name}", fingerprint=own, support=support)
    files["_loader.py"] = print_(
        "python/loader.py", fingerprint=own, parents=parents, runtime_version=support_version()
    )
    for path, module in plan.modules.items():
        for name in ("__init__.py", "__init__.pyi"):
            text = print_("python/module.py", module=module, is_stub=name.endswith(".pyi"))
            files["/".join((*path, name))] = text
    return dict(sorted(files.items()))
