"""The headers, once they are found."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .._toolchain import Language


@dataclass(frozen=True)
class Source:
    """How the parser and the compiler alike are to read the library."""

    language: Language
    paths: tuple[Path, ...]
    defines: str
    # The includes, then the preset's helpers. No path in it is absolute.
    includes: str
    flags: tuple[str, ...]
    search_path: tuple[Path, ...]

    def text(self, preamble: str) -> str:
        """What the compiler reads. `preamble` has the includes that a C++ shim puts first."""
        return self.defines + preamble * (self.language == "c++") + self.includes
