"""Typed cffi packages from C and C++ headers.

Each function takes one preset, or headers, and the command's flags as keywords: `name`,
`include_dirs`, `defines`, `library_dirs`, `libraries`, `language` and `std`.
"""

from ._api import build, generate, load
from ._diagnostics import BindgenError

__all__ = ["BindgenError", "build", "generate", "load"]
