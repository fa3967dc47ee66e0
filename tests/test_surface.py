"""Programs written against a release keep working, and nothing becomes public by accident."""

import pkgutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import surface

import bindgen
import ringops

COMMANDS = [name[2:] for name in surface.recorded() if name[0] == "$" and "--" not in name]


def test_nothing_released_has_gone():
    assert surface.breaks(surface.recorded(), surface.offered()) == []


def test_everything_public_is_on_record():
    assert surface.offered() == surface.recorded(), "if it is meant, run `python tests/surface.py`"


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda a, b=1, c=2: 0, False),
        (lambda a=0, b=1: 0, False),
        (lambda a: 0, True),
        (lambda x, b=1: 0, True),
        (lambda a, b=2: 0, True),
        (lambda a, *, b=1: 0, True),
        (lambda a, b=1, *, c: 0, True),
    ],
)
def test_what_counts_as_a_break(changed, breaks):
    before, now = ({"f": set(surface._arguments(each))} for each in (lambda a, b=1: 0, changed))
    assert bool(surface.breaks(before, now)) == breaks


@pytest.mark.parametrize(("package", "modules"), [(bindgen, set()), (ringops, {"torch"})])
def test_all_else_is_marked_private(package, modules):
    found = [each.name for each in pkgutil.iter_modules(package.__path__)]
    public = {name for name in (*dir(package), *found) if not name.startswith("_")}
    assert public == {*package.__all__, *modules}
    assert all(getattr(package, name).__doc__ for name in package.__all__)


def run(command, flag):
    program, *words = command.split()
    return subprocess.check_output(
        [Path(sys.executable).with_name(program), *words, flag], text=True
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert command in run(command, "--help").lower().partition("example")[2]


@pytest.mark.parametrize("program", ["bindgen", "ringops"])
def test_version(program):
    assert run(program, "--version") == f"{program} {metadata.version('cffi-bindgen')}\n"
