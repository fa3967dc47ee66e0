"""Fills in the templates, which print a plan and decide nothing."""

from __future__ import annotations

from functools import cached_property

from .._converters.annotations import FlatName
from .._plan.nodes.calls import CallPlan, Capacity
from .._plan.nodes.package import Plan
from .environment import environment
from .files import Files, ShimText, digest, shim_name, support_files, support_version

_ENTRIES = "_native/entries.c"
_FINGERPRINT = "bindgen_fingerprint(void) { return "


class _Numbers:
    """The numbers by which generated files know each C type of shim, and each class."""

    def __init__(self, plan: Plan) -> None:
        called = (each.words for each in plan.shims if isinstance(each, CallPlan | Capacity))
        # Sorted, so that cffi's glue is made again only if a C type comes or goes.
        self.invokers = {words: number for number, words in enumerate(sorted(set(called)))}
        names = (*(each.name for each in plan.classes), *plan.inherited_classes)
        self._classes = {(each.package, each.name): number for number, each in enumerate(names)}

    def of_class(self, name: FlatName) -> int:
        return self._classes[name.package, name.name]


def fingerprint(files: Files) -> int:
    """Of what the Python files assume of the extension. The wrappers mirror the entries."""
    return int(files[_ENTRIES].partition(_FINGERPRINT)[2].partition(";")[0])


class Printer:
    """The wrappers and the native files come first, so that they compile while the rest prints."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._numbers = plan, _Numbers(plan)

    def _print(self, template: str, **values: object) -> str:
        found = environment().get_template(f"{template}.j2")
        return found.render(plan=self._plan, numbers=self._numbers, **values)

    @cached_property
    def wrappers(self) -> Files:
        return {"_wrappers.py": self._print("python/wrappers.py")}

    def native_files(self, shim: ShimText, checks: Files) -> Files:
        files = {shim_name(self._plan.language): str(shim), **checks}
        for name in ("cdef.h", "invokers.h", "entries.c"):
            text = self._print(f"native/{name}", fingerprint=0, support=support_files())
            files[f"_native/{name}"] = text
        own = digest([support_version(), *files.values()])
        files[_ENTRIES] = files[_ENTRIES].replace(f"{_FINGERPRINT}0", f"{_FINGERPRINT}{own}", 1)
        return files

    def all_files(self, native: Files, parents: dict[str, int]) -> Files:
        """`parents` has the fingerprint of each package that this one inherits."""
        files = (
            native
            | self.wrappers
            | {
                name: text
                for name, text in support_files().items()
                if self._plan.language == "c++" or not name.endswith(".hpp")
            }
        )
        for name in ("bindings.py", "bindings.pyi"):
            files[f"_{name}"] = self._print(f"python/{name}")
        files["_loader.py"] = self._print(
            "python/loader.py",
            fingerprint=fingerprint(native),
            parents=parents,
            runtime_version=support_version(),
        )
        for path, module in self._plan.modules.items():
            for name in ("__init__.py", "__init__.pyi"):
                text = self._print("python/module.py", module=module, is_stub=name.endswith(".pyi"))
                files["/".join((*path, name))] = text
        return dict(sorted(files.items()))
