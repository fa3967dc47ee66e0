"""Traces a failed compile or link to the shims that caused it.

A header can declare what its library does not export, and a template's method can be wrong
for one instance. Only the compiler and the linker know, and neither may fail the whole build.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from typing import TypeGuard

from .. import _toolchain as toolchain
from .._diagnostics import BindgenError, Location, Problem, error
from .._emit.files import ShimText
from .._plan.nodes.package import Refusal
from .units import REGION_FOLDER
from .workspace import Workspace

_DIAGNOSTIC = re.compile(
    r"(?P<file>[^:\n]+):(?P<line>\d+):(?:\d+:)? +"
    r"(?:(?P<level>(?:fatal )?error|note|warning): )?(?P<text>.*)"
)
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\s]+)")
_HANDLERS = ".gcc_except_table."
_MAX_PROBLEMS = 5


def refusals(workspace: Workspace, shim: ShimText, output: str) -> dict[str, Refusal]:
    return (
        _compile_errors(output)
        or _missing_symbols(workspace, output)
        or _search(workspace, shim, output)
    )


def failed_lines(output: str) -> set[tuple[str, int]]:
    """Each file and line that an error is at, or that led to one."""
    lines, in_error = set(), False
    for found in filter(None, map(_DIAGNOSTIC.fullmatch, output.splitlines())):
        if found["level"] not in (None, "note"):
            in_error = _is_error(found)
        if in_error or "required from here" in found["text"]:
            lines.add((os.path.normpath(found["file"]), int(found["line"])))
    return lines


def _search(workspace: Workspace, shim: ShimText, output: str) -> dict[str, Refusal]:
    """An error in an implicit member may name no shim. Finds the first that cannot be compiled."""
    errors = [
        found for found in map(_DIAGNOSTIC.fullmatch, output.splitlines()) if _is_error(found)
    ]
    if not errors or not re.search(r"^FAILED: .*shim\d+\.o", output, re.MULTILINE):
        return {}
    symbols = list(shim.regions)
    counts = range(len(symbols) + 1)
    first = bisect_left(counts, True, key=lambda n: not workspace.accepts(shim, set(symbols[:n])))
    if not 0 < first < len(counts) or not symbols[first - 1]:
        return {}
    # Several units may have failed, each for a reason of its own.
    culprit = symbols[first - 1]
    unit = f"shim{workspace.units.get(shim.users.get(culprit) or culprit, 0)}.o"
    own = re.split(rf"^FAILED: .*{unit}", output, flags=re.MULTILINE)[-1].splitlines()
    reason = next(filter(_is_error, map(_DIAGNOSTIC.fullmatch, own)), errors[0])
    return {culprit: Refusal(f"the compiler says: {reason['text']}", False)}


def _is_error(found: re.Match[str] | None) -> TypeGuard[re.Match[str]]:
    return found is not None and found["level"] not in (None, "note", "warning")


def _compile_errors(output: str) -> dict[str, Refusal]:
    refused: dict[str, Refusal] = {}
    # GCC names the shim before an error in a template ("required from here"), and clang after it.
    suspect, unclaimed = "", ""
    for found in filter(None, map(_DIAGNOSTIC.fullmatch, output.splitlines())):
        symbol = found["file"].partition(REGION_FOLDER)[2]
        if found["level"] is None:
            suspect = symbol or suspect
        elif _is_error(found):
            culprit, unclaimed, suspect = symbol or suspect, found["text"], ""
            if culprit:
                refused.setdefault(culprit, Refusal(f"the compiler says: {unclaimed}", False))
                unclaimed = ""
        elif symbol and unclaimed:
            refused.setdefault(symbol, Refusal(f"the compiler says: {unclaimed}", False))
            unclaimed = ""
    return refused


def _missing_symbols(workspace: Workspace, output: str) -> dict[str, Refusal]:
    missing = sorted(set(_UNDEFINED.findall(output)))
    if not missing:
        return {}
    # Each function has its own section, so relocations give the graph of who uses whom.
    listing = toolchain.run(["objdump", "-rtw", *workspace.shim_objects], workspace.folder).stdout
    defined: dict[str, list[str]] = defaultdict(list)
    users: dict[str, set[str]] = defaultdict(set)
    section = ""
    for line in listing.splitlines():
        if found := re.fullmatch(r"RELOCATION RECORDS FOR \[(.*)\]:", line):
            section = found[1]
            # A function's table of handlers belongs to it, though nothing in it refers to that.
            if section.startswith(_HANDLERS):
                defined[section].append(section.removeprefix(_HANDLERS))
        elif found := re.fullmatch(r"[0-9a-f]+ R_\w+ +(\S+?)([-+]0x[0-9a-f]+)?", line):
            # Unwinding and debugging tables mention every function, but are not run.
            if not section.startswith((".eh_frame", ".debug")):
                users[found[1]].add(section)
        elif found := re.fullmatch(r"[0-9a-f]+ .{7} (\S+)\t[0-9a-f]+ +(?:\.\w+ )?(\S+)", line):
            defined[found[1]].append(found[2])
    readable = toolchain.run(["c++filt", *missing]).stdout.splitlines()
    refused: dict[str, Refusal] = {}
    for symbol, name in zip(missing, readable, strict=True):
        reason = Refusal(f"not exported: no library defines {name}", True)
        seen, waiting = {symbol}, [symbol]
        while waiting:
            current = waiting.pop()
            if current.startswith(("bg_", "bindgen_")):
                refused.setdefault(current.partition(".")[0], reason)
                continue
            fresh = {each for user in users[current] for each in (user, *defined[user])} - seen
            seen |= fresh
            waiting += fresh
    return refused


def explain(workspace: Workspace, output: str) -> BindgenError:
    """For a failure that leaving shims out cannot mend."""
    settings = workspace.settings
    if libraries := re.findall(r"(?:cannot find|unable to find library) -l([^\s:]+)", output):
        hint = "install its development files, or add its folder with -L or library_dirs"
        if re.search(r"^lib|^-l|/|\.(so|a)\b", libraries[0]):
            hint = "name libz.so as z, with its folder in -L or library_dirs"
        return error(
            f"the library {libraries[0]!r} was not found", settings.where("libraries"), hint
        )
    if missing := _UNDEFINED.findall(output):
        name = toolchain.run(["c++filt", missing[0]]).stdout.strip()
        hint = "name the library that has it with -l or libraries"
        return error(f"no library defines {name}", settings.where("libraries"), hint)
    errors = [
        Problem(found["text"], Location(found["file"], int(found["line"])))
        for found in map(_DIAGNOSTIC.fullmatch, output.splitlines())
        if _is_error(found)
    ]
    if errors:
        # Every unit repeats what is wrong with the headers.
        return BindgenError(*list(dict.fromkeys(errors))[:_MAX_PROBLEMS])
    lines = [
        line
        for line in output.splitlines()
        if not re.match(r"\[\d|FAILED:|ninja:", line) and " -o " not in line
    ]
    return error(
        "the build failed:\n" + "\n".join(lines[-_MAX_PROBLEMS:] or output.splitlines()[-1:])
    )
