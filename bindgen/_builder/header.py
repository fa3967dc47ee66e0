"""The command that compiles the shim's units, and the header that is precompiled for them."""

from __future__ import annotations

from contextlib import suppress

from .. import _preprocessor as preprocessor
from .. import _toolchain as toolchain
from .._emit.files import FURTHER_UNIT
from .._preset.headers import Source
from .._preset.settings import Settings
from .linking import OWN_FIRST
from .workspace import Task, ToolError, Workspace, label, stop

# Or GCC would fold a static variable away in the units that only read it, or only write it.
_KEEP_STATICS = ("-fno-ipa-reference", "-fno-ipa-reference-addressable")
# Missing symbols and private state are traced in real object code, function by function.
_TRACEABLE = ("-fno-lto", "-ffunction-sections", "-fdata-sections", "-fdiagnostics-color=never")
_TRACEABLE_IN_GCC = ("-fno-ipa-icf", "-fno-reorder-blocks-and-partition", *_KEEP_STATICS)


def finds_private_state(source: Source) -> bool:
    """Whether its object code shows which functions use a header's static variables."""
    return toolchain.compiler(source.language).gcc_version >= 9


class Header:
    """What every unit starts with, precompiled."""

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._workspace, self._settings = workspace, settings
        self._tasks: dict[str, Task[None]] = {}

    def command(self, source: Source, header: str = "") -> list[str]:
        flags = [*["-include", header] * bool(header), "-fno-plt", *_TRACEABLE]
        flags += [*_TRACEABLE_IN_GCC * finds_private_state(source)]
        flags += toolchain.LENIENCY[source.language]
        flags += [OWN_FIRST] * (source.language == "c" and not self._settings.parents)
        return toolchain.compile_command(source.language, [*flags, *source.flags])

    def _name(self, source: Source, opening: str) -> str:
        """Empty if it cannot be precompiled: a header that a flag includes would come after it."""
        is_forced = any("-include" in flag or "-imacros" in flag for flag in self.command(source))
        name = f"_native/shim-{label(opening, self.command(source))}.hpp"
        return "" if source.language == "c" or is_forced else name

    def start_if_large(self, source: Source, opening: str, text: str) -> None:
        """Uses a core that reading the headers would leave idle. `text` includes them."""

        def work() -> None:
            live = preprocessor.live_text(source.language, source.flags, text)
            if len(live) > preprocessor.LARGE_TEXT:
                self._precompile(source, opening, name)

        if name := self._name(source, opening):
            self._tasks[name] = self._workspace.start(work)

    def start(self, source: Source, opening: str, *, is_wanted: bool) -> str:
        """Gives the name to include, or nothing if the units are to have `opening` themselves."""
        name = self._name(source, opening)
        stop(self._tasks.pop(each) for each in list(self._tasks) if each != name)
        earlier = self._tasks.get(name)
        is_begun = (self._workspace.folder / name).is_file()
        if not (name and (is_wanted or is_begun)):
            return ""

        def work() -> None:
            if earlier:
                earlier.result()
            self._precompile(source, opening, name)

        self._tasks[name] = self._workspace.start(work)
        return name

    def _precompile(self, source: Source, opening: str, name: str) -> None:
        self._workspace.write(name, f"#define {FURTHER_UNIT}\n{opening}")
        # If this fails, the units read the header's text, and report what is wrong with it.
        with suppress(ToolError):
            command = [*self.command(source), "-x", "c++-header", name, "-o"]
            self._workspace.make(f"{name}.gch", command)

    def wait(self, name: str) -> None:
        if name:
            self._tasks[name].result()

    def discard(self) -> None:
        stop(self._tasks.values())
        self._tasks.clear()
        self._workspace.discard("_native/shim-*.hpp*")
