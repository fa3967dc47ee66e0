"""One package's way through the stages. It skips what the folder's record shows to be done."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .._builder import blame, constants, record
from .._builder.extension import ExtensionBuilder
from .._builder.header import Header, finds_private_state
from .._builder.install import Extension
from .._builder.linking import Linker
from .._builder.record import Reading, Store
from .._builder.shim import Assignment, ShimBuilder
from .._builder.stamps import stamps, stamps_as_of
from .._builder.workspace import ToolError, Workspace, label
from .._diagnostics import BindgenError, error, internal_error
from .._emit.checks import print_checks, standard_includes
from .._emit.files import Files, ShimText, support_files
from .._emit.render import Printer, fingerprint
from .._emit.shim import likely_opening, print_shim
from .._frontend.reader import read_headers
from .._model.declarations import Function, Model
from .._plan.analysis import uses_streams
from .._plan.calls.functions import Planned
from .._plan.checks import corrected, plan_checks
from .._plan.faults import without_faults
from .._plan.nodes.package import Plan, Refusal
from .._plan.package.planner import make_plan
from .._preset.headers import Source
from .._preset.rules import Rule, Rules
from .._preset.search import find_sources
from .._preset.settings import Settings

# The frontend gets only the rules with one of these keys, so the model outlasts any other rule.
_KEYS_READ = {"instantiate", "signature", "as_", "array", "when"}
# Up to this many functions, it is cheap to print the other files for a plan that is then refused.
_FEW_FUNCTIONS = 300

# It is told the stage, and how many of how many things are done. The total is 0 if it has none.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Product:
    """One package, ready to be written."""

    plan: Plan
    files: Files
    extension: Extension | None
    # Changes whenever the plan may have.
    revision: str
    # Of each class, by its key.
    sizes: dict[str, int]


def _describe(rules: list[Rule]) -> str:
    return label([(r.table.model_dump(exclude_unset=True), r.location, r.inherited) for r in rules])


class Build:
    def __init__(
        self,
        settings: Settings,
        parents: list[Product],
        folder: Path,
        python: str | None,
        progress: Progress,
    ) -> None:
        self.settings, self.parents, self._progress = settings, parents, progress
        tools = record.describe_tools()
        self.store, self.workspace = Store(folder, tools), Workspace(folder)
        self.record, self.header = self.store.record(), Header(self.workspace, settings)
        self.extension = (
            ExtensionBuilder(self.workspace, settings, python, tools) if python else None
        )
        self._linker: Linker | None = None

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        self._progress(f"{self.settings.name}: {stage}", done, total)

    def run(self) -> Product:
        try:
            with self.workspace:
                has_changed = self._update()
        except (BindgenError, ToolError) as failure:
            # The model and the objects will serve once the cause is mended.
            self.record.product = None
            self.store.save(self.record)
            if isinstance(failure, ToolError):
                raise blame.explain(self.settings, failure.output) from None
            raise
        if has_changed:
            self.store.save(self.record)
        state = self.record
        assert state.product
        extension = self.extension.read(state.product[1]) if self.extension else None
        revision = label(state.product_inputs, state.reading, sorted(state.refused))
        return Product(*state.product, extension, revision, state.sizes)

    def _update(self) -> bool:
        """Says whether there was anything to do."""
        state, settings, extension = self.record, self.settings, self.extension
        source = next(find_sources(settings))
        read = [each for each in settings.rules if each.table.model_fields_set & _KEYS_READ]
        model_inputs = label(record.describe_reading(settings, source), _describe(read))
        revisions = [parent.revision for parent in self.parents]
        inputs = label(model_inputs, settings.module, _describe([*settings.rules]), revisions)
        if not (state.reading and state.reading.holds()):
            self._forget_headers()
        elif state.model_inputs == model_inputs:
            self._check_libraries()
        is_planned = state.product is not None and state.product_inputs == inputs
        if is_planned and not (extension and extension.identity != state.extension_inputs):
            return False
        for name, text in support_files().items():
            if name.startswith("_native/"):
                self.workspace.write(name, text)
        if extension:
            extension.start_support()
        if not is_planned:
            was_built, state.product, state.extension_inputs = bool(state.product), None, ""
            if state.model_inputs == model_inputs:
                model = self.store.model()
            else:
                model = self._read(source, Rules(read), model_inputs)
            state.product = self._compile_whatever_faults(model, was_built)
            state.product_inputs = inputs
        if extension and state.product:
            self.progress("linking")
            state.extension_inputs = ""
            flags = self.linker.trimming(state.compiled.units, state.compiled.unexported)
            extension.link(state.product[1], self.linker, state.compiled.objects, flags)
            state.extension_inputs = extension.identity
        state.linked |= stamps(self.linker.inputs())
        self._tidy()
        return True

    @property
    def source(self) -> Source:
        assert self.record.reading
        return self.record.reading.source

    @property
    def linker(self) -> Linker:
        if not (self._linker and self._linker.source == self.source):
            self._linker = Linker(self.workspace, self.settings, self.source)
        return self._linker

    def _forget_headers(self) -> None:
        self.header.discard()
        self.record.forget_headers()

    def _check_libraries(self) -> None:
        state = self.record
        inputs = label(record.describe_linking(self.settings), self.linker.source_objects)
        if state.link_inputs != inputs or stamps(state.linked) != state.linked:
            state.forget_libraries()
        state.link_inputs = inputs

    def _read(self, likely: Source, rules: Rules, inputs: str) -> Model:
        self.progress("reading the headers")
        settings, preamble, started = self.settings, standard_includes(), time.time_ns()
        if not self.record.reading:
            self.header.start_if_large(likely, likely_opening(likely, True), likely.text(preamble))
        model, source = read_headers(settings, find_sources(settings), rules, preamble)
        files = stamps_as_of(model.files, started)
        reading = Reading(source, source.text(preamble), files, model.preprocessed)
        if self.record.reading not in (None, reading):
            self._forget_headers()
        self.store.save_model(model)
        self.record.reading, self.record.model_inputs = reading, inputs
        self._check_libraries()
        return model

    def _compile_whatever_faults(self, model: Model, was_built: bool) -> tuple[Plan, Files]:
        self.record.sizes = {key: each.size for key, each in model.records.items() if each.size}
        self._check_parents(self.source.language, self.record.sizes)
        if self.linker.checks_symbols:
            self.linker.start_sources(self.settings.module.sources)
        try:
            return self._compile(model, was_built)
        except ToolError:
            raise
        except Exception as fault:
            internal_error(fault)
        self.progress("looking for the declarations that cause an internal error")
        self.workspace.wait()
        return self._compile(without_faults(model, self._rehearse), was_built=False)

    def _compile(self, model: Model, was_built: bool) -> tuple[Plan, Files]:
        """Plans again, without the shims that the compiler or linker refused, until none is."""
        state, source = self.record, self.source
        counting = partial(self.progress, "compiling functions")
        builder = ShimBuilder(self.header, self.linker, state.compiled, counting)
        refused: dict[str, tuple[str, Refusal]] = {}
        is_first = True
        planned: Planned = {}
        if sum(isinstance(each, Function) for each in model.declarations) > 2 * _FEW_FUNCTIONS:
            self.header.start(source, likely_opening(source, uses_streams(model)), is_wanted=True)
        while True:
            self.progress("planning")
            plan = self._plan(model, {s: each for s, (_, each) in refused.items()}, planned)
            shim = print_shim(plan)
            checks, places = print_checks(plan_checks(model, plan), source.language == "c++")
            is_divisible = not model.has_private_state or (
                finds_private_state(source) and not model.has_private_effects
            )
            headers = label(state.reading)
            work = Assignment(shim, checks, places, headers, model.has_private_state, is_divisible)
            identify = partial(_identify, work.context(), shim)
            known = {s: each for s, each in state.refused.items() if each[0] == identify(s)}
            if known.keys() - refused.keys():
                refused |= known
                continue
            builder.start(work)
            files = None
            if is_first and (was_built or len(shim.functions) <= _FEW_FUNCTIONS):
                files = self._render(plan, shim, checks)
            outcome, is_first = builder.finish(), False
            if not (outcome.refused or outcome.failed_checks):
                state.refused = refused
                return _summary(plan), files or self._render(plan, shim, checks)
            if self.extension:
                self.extension.stop_glue()
            found = {s: (identify(s), each) for s, each in outcome.refused.items()}
            state.refused |= found
            if outcome.failed_checks:
                evaluate = partial(constants.evaluate, source, source.text(standard_includes()))
                failed = [places[each] for each in sorted(outcome.failed_checks)]
                model, planned = corrected(model, failed, evaluate), {}
            elif outcome.refused.keys() <= refused.keys():
                raise error(
                    f"the bindings do not compile: {min(outcome.refused.items())[1].reason}"
                )
            else:
                refused |= found

    def _plan(self, model: Model, refused: Mapping[str, Refusal], earlier: Planned) -> Plan:
        rules, parents = Rules(self.settings.rules), [parent.plan for parent in self.parents]
        return make_plan(model, self.source, self.settings, rules, parents, refused, earlier)

    def _render(self, plan: Plan, shim: ShimText, checks: Files) -> Files:
        self.progress("writing the package")
        printer = Printer(plan)
        if self.extension:
            self.extension.stop_glue()
            self.extension.start_bytecode(printer.wrappers)
        native = printer.native_files(shim, checks)
        if self.extension:
            self.extension.start_glue(native)
        inherited = {parent.plan.package: fingerprint(parent.files) for parent in self.parents}
        files = printer.all_files(native, inherited)
        if self.extension:
            self.extension.start_bytecode(files)
        return files

    def _rehearse(self, model: Model) -> None:
        """Every step from the model to the files."""
        plan = self._plan(model, {}, {})
        checks, _ = print_checks(plan_checks(model, plan), self.source.language == "c++")
        native = (printer := Printer(plan)).native_files(print_shim(plan), checks)
        printer.all_files(native, {parent.plan.package: 0 for parent in self.parents})

    def _tidy(self) -> None:
        """Deletes the outputs that no later build would use."""
        compiled, workspace = self.record.compiled, self.workspace
        workspace.discard("shim-*", compiled.objects)
        workspace.discard("_native/shim-*", [compiled.header, f"{compiled.header}.gch"])
        workspace.discard("source-*", self.linker.source_objects)
        if self.extension:
            for pattern in ("entries-*", "ffi-*"):
                workspace.discard(pattern, self.extension.objects)

    def _check_parents(self, language: str, sizes: Mapping[str, int]) -> None:
        """The child reads their headers again, with its own macros and flags."""
        where = self.settings.where("inherit")
        for parent in self.parents:
            name = parent.plan.package
            if parent.plan.language != language:
                message = f"this package is {language.upper()}, but {name} is not"
                raise error(message, where, 'set language = "c++" here, which holds for both')
            for key, size in parent.sizes.items():
                if sizes.get(key, size) != size:
                    message = f"{key} has {sizes[key]} bytes here, but {size} in {name}"
                    raise error(message, where, "give both the same macros and flags")


def _identify(context: str, shim: ShimText, symbol: str) -> str:
    """A refusal holds for as long as this stays the same."""
    return context + shim.functions.get(symbol, shim.regions.get(symbol, ""))


def _summary(plan: Plan) -> Plan:
    """Without its calls, which only printing needs, and which are slow to save and to load."""
    return replace(plan, helpers={}, forms={}, classes=[], functions=[], addresses=[])
