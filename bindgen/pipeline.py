"""Runs the stages: preset, frontend, plan, emit and builder."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from . import emit
from .builder import blame, install
from .builder.wheel import DEFAULT_VERSION, write_wheel
from .builder.workspace import Workspace
from .diagnostics import Location, error
from .frontend.reader import read_headers
from .model.declarations import Template
from .plan.context import Refusal
from .plan.output import Plan
from .plan.planner import make_plan
from .preset.rules import Rules
from .preset.settings import Settings
from .preset.starter import starter_text

_SUGGESTED_TEMPLATES = 10


@contextmanager
def _reporting_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        where = Location(str(problem.filename)) if problem.filename else None
        raise error(problem.strerror or str(problem), where) from None


@dataclass(frozen=True)
class Product:
    """One package, ready to be written."""

    plan: Plan
    files: emit.Files
    extension: Path | None


@dataclass
class Job:
    """Produces a package and those that it inherits, parents first."""

    output: Path
    # The interpreter to build for; None for sources only.
    python: str | None = None
    write: bool = True
    progress: Callable[[str], None] = lambda _step: None
    products: dict[str, Product] = field(default_factory=dict)

    def run(self, settings: Settings) -> Product:
        with _reporting_file_errors():
            return self._produce(settings)

    def _produce(self, settings: Settings) -> Product:
        if settings.name not in self.products:
            package = self.output / settings.name
            if self.write:
                install.check_replaceable(package)
            parents = [self._produce(parent).plan for parent in settings.parents]
            with self._folder(package) as folder:
                product = self._compile(settings, parents, folder)
                if self.write:
                    install.install(package, product.files, product.extension)
            self.products[settings.name] = product
        return self.products[settings.name]

    @contextmanager
    def _folder(self, package: Path) -> Iterator[Path]:
        if self.python:
            with install.locked(
                install.cache_folder("build", package.resolve(), self.python)
            ) as folder:
                yield folder
        else:
            with tempfile.TemporaryDirectory(prefix="bindgen-") as scratch:
                yield Path(scratch)

    def _compile(self, settings: Settings, parents: list[Plan], folder: Path) -> Product:
        """Plans again, without the shims that the compiler or linker refused, until none is."""
        self.progress(f"{settings.name}: reading the headers")
        rules = Rules(settings.rules)
        model, source = read_headers(settings, rules)
        workspace = Workspace(folder, settings, source, self.python)
        refused: dict[str, Refusal] = {}
        while True:
            plan = make_plan(model, source, settings, rules, parents, refused)
            files = emit.render(plan)
            self.progress(f"{settings.name}: compiling {len(plan.shims)} functions")
            outcome = workspace.make(files)
            if outcome.succeeded:
                return Product(
                    plan, files, folder / workspace.extension if workspace.extension else None
                )
            found = blame.refusals(workspace, files[workspace.shim], outcome.output)
            if found.keys() <= refused.keys():
                raise blame.explain(workspace, outcome.output)
            refused = found | refused


def outdated_files(job: Job) -> list[Path]:
    return [
        job.output / name / file
        for name, product in job.products.items()
        for file in install.outdated(job.output / name, product.files)
    ]


def load(settings: Settings) -> ModuleType:
    identity = settings.name, settings.headers, settings.module, settings.defines, settings.lines
    job = Job(install.cache_folder("packages", *identity), sys.executable)
    job.run(settings)
    modules = [install.import_package(job.output / name) for name in job.products]
    return modules[-1]


def write_wheels(settings: Settings, job: Job) -> list[Path]:
    """One wheel for the package, and one for each that it inherits. `job` must not write."""
    job.run(settings)
    versions = {name: each.plan.version or DEFAULT_VERSION for name, each in job.products.items()}
    wheels = []
    for name, product in job.products.items():
        if not re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?", versions[name]):
            message = f"a wheel's version cannot be {versions[name]!r}"
            raise error(message, settings.where("version"), "write it as 1.2.0 or 1.2rc1")
        if not (product.extension and ".abi3." in product.extension.name):
            raise error("a wheel can be built only for CPython")
        parents = [f"{each.strip('_')}=={versions[each]}" for each in product.plan.parents]
        with _reporting_file_errors():
            wheels.append(
                write_wheel(
                    job.output, name, versions[name], parents, product.files, product.extension
                )
            )
    return wheels


def write_starter(settings: Settings, folder: Path) -> Path:
    model, _ = read_headers(settings, Rules(()))
    templates = [each.qualified[0] for each in model.declarations if isinstance(each, Template)]
    path = folder / f"{settings.name}.toml"
    text = starter_text(settings, folder, list(dict.fromkeys(templates))[:_SUGGESTED_TEMPLATES])
    with _reporting_file_errors():
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    return path
