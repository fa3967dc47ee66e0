"""What a workspace remembers of its last build, so that the next can skip what has not changed."""

from __future__ import annotations

import hashlib
import os
import pickle
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .. import _preprocessor as preprocessor
from .. import _toolchain as toolchain
from .._emit.files import TEMPLATES, Files
from .._plan.nodes.package import Plan, Refusal
from .._preset.headers import Source
from .._preset.settings import Settings
from .._toolchain import Language
from .ninja_files import is_up_to_date
from .workspace import discard

Stamps = dict[str, tuple[int, ...] | None]


def stamps(paths: Iterable[str | Path]) -> Stamps:
    """A package manager gives new files old dates, but it cannot set the time of change."""
    found: Stamps = {}
    for path in map(str, paths):
        status = os.stat(path) if os.path.exists(path) else None
        found[path] = status and (status.st_ctime_ns, status.st_size, status.st_ino)
    return found


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@cache
def _generator() -> str:
    roots = Path(__file__).resolve().parent.parent, TEMPLATES
    files = (path for root in roots for path in sorted(root.rglob("*.*")))
    return digest(stamps(path for path in files if "__pycache__" not in path.parts))


@dataclass(frozen=True)
class Reading:
    """A digest of what the preprocessor made of a text.

    No file that was read changes when a new header hides it, or answers `__has_include`.
    """

    language: Language
    flags: tuple[str, ...]
    text: str
    digest: str

    @classmethod
    def now(cls, language: Language, flags: tuple[str, ...], text: str) -> Reading:
        live = preprocessor.live_text(language, flags, text)
        return cls(language, flags, text, preprocessor.digest(live))

    def holds(self) -> bool:
        return self == self.now(self.language, self.flags, self.text)


@dataclass
class Record:
    # Digests of the compilers, of how they read the headers, and of what decides what is bound.
    tools: str = ""
    setup: str = ""
    rules: str = ""
    # For each pattern of outputs, the files that they were made from.
    inputs: dict[str, Stamps] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)
    # Each refusal, with the text that was refused.
    refused: dict[str, tuple[str, Refusal]] = field(default_factory=dict)
    # Of each class, by its key.
    sizes: dict[str, int] = field(default_factory=dict)
    units: dict[str, int] = field(default_factory=dict)
    # Set once the linker has found that the headers define what only one unit may.
    indivisible: bool = False
    product: tuple[Plan, Files] | None = None

    @classmethod
    def load(cls, folder: Path) -> Record:
        # Another version of the generator may have other classes, so it has another file.
        path = folder / f"record-{_generator()[:16]}"
        record: Record = pickle.loads(path.read_bytes()) if path.is_file() else cls()
        return record

    def save(self, folder: Path) -> None:
        discard(folder, "record-*")
        (partial := folder / "record-partial").write_bytes(pickle.dumps(self))
        partial.rename(folder / f"record-{_generator()[:16]}")


def describe_tools() -> str:
    """What decides how a file compiles and links, besides the command that ninja compares."""
    languages: tuple[Language, ...] = ("c", "c++")
    commands = [toolchain.compiler_command(language)[0] for language in languages]
    programs = stamps(os.path.realpath(shutil.which(each) or each) for each in commands)
    return digest(programs, toolchain.search_paths())


def describe_setup(settings: Settings, source: Source) -> str:
    variables = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
    environment = [*map(toolchain.environment_flags, variables), os.getenv("LIBCLANG_LIBRARY_FILE")]
    places = settings.own_sources, settings.scope_roots
    return digest(
        settings.name, settings.module, source, places, settings.link_flags(), environment
    )


def still_holds(record: Record, tools: str, setup: str, folder: Path) -> bool:
    """Whether the last build's inputs are as they were. Discards what ninja would wrongly keep."""
    stale = [outputs for outputs, inputs in record.inputs.items() if stamps(inputs) != inputs]
    if record.tools != tools:
        stale += ["*.o", "*.so"]
    for outputs in stale:
        discard(folder, outputs)
    if stale or record.setup != setup or not is_up_to_date(folder):
        return False
    return all(each.holds() for each in record.readings.values())
