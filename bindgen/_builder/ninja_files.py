"""Writes ninja's steps, and runs it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import ninja

from .. import _toolchain as toolchain
from .._diagnostics import error

JOBS = len(os.sched_getaffinity(0))
# A path cannot escape a |, but it can take one from a variable.
RULES = """bar = |
rule run
  command = $line
  description = $out
rule compile
  command = $line -MD -MF $out.d
  description = $out
  depfile = $out.d
  deps = gcc
rule link
  command = $line -Wl,--trace > $out.inputs
  description = $out
"""
_NINJA = os.path.join(ninja.BIN_DIR, "ninja")


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    output: str


def _escape(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:").replace("|", "${bar}")


def step(rule: str, output: str, inputs: Sequence[str], command: Sequence[str]) -> str:
    if re.search(r"[\r\n]", "".join([*inputs, *command])):
        raise error("a path or a flag holds a line break, which ninja cannot pass on")
    lines = [
        f"build {output}: {rule} {' '.join(map(_escape, inputs))}",
        f"  line = {shlex.join(command).replace('$', '$$')}",
    ]
    return "\n".join(lines) + "\n"


def make(folder: Path, targets: Sequence[str], progress: Callable[[str], None]) -> Outcome:
    def watch(line: str) -> None:
        if found := re.match(r"\[(\d+)/(\d+)\] ", line):
            progress(f"step {found[1]} of {found[2]} done")

    # It goes on after a failure, so that one round finds the faults of every unit.
    command = [_NINJA, "-j", str(JOBS), "-k", "0", *targets]
    result = toolchain.run(command, folder, watch=watch, NINJA_STATUS="[%f/%t] ")
    return Outcome(result.returncode == 0, result.stdout)


def is_up_to_date(folder: Path) -> bool:
    return "no work to do" in toolchain.run([_NINJA, "-n"], folder).stdout


def included_files(folder: Path, output: str) -> list[str]:
    lines = toolchain.run([_NINJA, "-t", "deps", output], folder).stdout.splitlines()
    return [line[4:] for line in lines if line.startswith("    /")]
