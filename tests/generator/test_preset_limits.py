"""Past a limit a preset is refused, and below it handled, with little memory and time."""

import json
import sys

import pytest

from .test_rejected import assert_refused

MODULE = '[module]\nheaders = ["a.h"]\n'


@pytest.fixture
def report(tmp_path, capped):
    def run(preset, header="#pragma once\n#define ONE 1\n"):
        (tmp_path / "a.h").write_text(header)
        (tmp_path / "p.toml").write_text(preset)
        return capped(sys.executable, "-m", "bindgen", "report", "p.toml", cwd=tmp_path)

    return run


TOO_MUCH = {
    "at most 4,000,000 characters": MODULE + "#" * 4_000_000,
    "values are nested too deeply": "x = " + "[" * 100_000,
    "tables are nested too deeply": "a." * 500_000 + "a = 1",
    "not valid TOML": "x = " + "1" * 100_000,
    "match = ['aaa": MODULE + f"[[rule]]\nmatch = [['{'a' * 1_000_000}'], [{' ' * 1_000_000}\n]]",
}


@pytest.mark.parametrize("message", TOO_MUCH)
def test_refused(report, message):
    result = report(TOO_MUCH[message])
    assert_refused(result, "p.toml", message)
    assert len(result.stderr) < 400


def test_a_preset_with_no_end(tmp_path, capped):
    (tmp_path / "p.toml").symlink_to("/dev/zero")
    assert_refused(capped(sys.executable, "-m", "bindgen", "report", tmp_path / "p.toml"), "binary")


@pytest.mark.parametrize("line", ["key{} = 1", '[[rule]]\nmatch = "g{}"'])
def test_only_the_first_problems_are_listed(report, line):
    header = "".join(f"#define M{n} 1\n" for n in range(1000))
    result = report(MODULE + "\n".join(map(line.format, range(30_000))), header)
    assert result.stderr.count("error: p.toml:") == 20
    assert result.stderr.endswith("there are more problems\n")


def test_rules_and_declarations_add_up_and_do_not_multiply(report):
    header = "".join(f"#define M{n}_X 1\n" for n in range(4000))
    patterns = (each.format(n) for n in range(10_000) for each in ("M{}_X", "M{}_*", "*M{}_X"))
    rules = (f'[[rule]]\nmatch = "{each}"\nskip = true\noptional = true\n' for each in patterns)
    assert "0 bound, 4000 skipped" in report(MODULE + "".join(rules), header).stdout


def family(folder, parents_of, count):
    for n in range(count):
        parents = [f"p{each}.toml" for each in parents_of(n) if each < count]
        text = f'{MODULE}name = "p{n}"\ncompile_args = ["-DP{n}"]\ninherit = {json.dumps(parents)}'
        (folder / f"p{n}.toml").write_text(text)


def test_too_many_ancestors(tmp_path, report):
    family(tmp_path, lambda n: [n + 1], 2000)
    assert_refused(report(MODULE + 'inherit = "p0.toml"'), "at most 100 others")


def test_an_ancestor_counts_once_however_many_ways_lead_to_it(tmp_path, capped):
    family(tmp_path, lambda n: [n + 1, n + 2], 100)
    code = "from bindgen._pipeline import Request as R; print(*R(['p0.toml'], {}).settings()"
    result = capped(sys.executable, "-c", f"{code}.module.compile_args)", cwd=tmp_path)
    assert result.stdout.split() == [f"-DP{n}" for n in reversed(range(100))]


def test_a_circle_of_presets(tmp_path, report):
    family(tmp_path, lambda n: [(n + 1) % 3], 3)
    assert_refused(report(MODULE + 'inherit = "p0.toml"'), "p2.toml:5", "p0.toml inherits itself")


def test_two_ancestors_with_one_name(tmp_path, report):
    family(tmp_path, lambda n: [n + 1], 2)
    assert_refused(report(MODULE + 'name = "p1"\ninherit = "p0.toml"'), "also called 'p1'")
