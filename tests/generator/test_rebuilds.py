"""A large shim compiles as several units, and a second build repeats only what changed."""

import os
import pty
import re
import subprocess
import sys

import pytest

from bindgen._builder import cache

from .conftest import run_bindgen
from .test_commands import run_python, write

MANY = "".join(f"static inline int f{n}(void) {{ return {n}; }}\n" for n in range(320))
PRESET = '[module]\nheaders = ["many.h"]\n'
JOBS = len(os.sched_getaffinity(0))
SPY = '#!/bin/sh\necho "$@" >> "$SPY_LOG"\nexec cc "$@"\n'


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    """One for all, since each compiler has to compile the support code."""
    (path := tmp_path_factory.mktemp("spy") / "cc").write_text(SPY)
    path.chmod(0o755)
    return path


@pytest.fixture
def build(tmp_path, spy):
    """Builds p.toml, and returns the files that the compiler was asked to compile."""

    def run(**files):
        write(tmp_path, **files)
        (log := tmp_path / "commands").write_text("")
        result = run_bindgen("build", "p.toml", cwd=tmp_path, CC=spy, SPY_LOG=log)
        assert result.returncode == 0, result.stderr
        commands = [line.split() for line in log.read_text().splitlines() if " -c " in line]
        names = (os.path.basename(words[words.index("-c") + 1]) for words in commands)
        return sorted(re.sub(r"-\w+", "", name) for name in names)

    return run


def test_only_what_changed_is_compiled(build, tmp_path):
    header = MANY + 'int missing(void);\nstatic const char* const names[] = {"a"};\n'
    # The function that is missing costs no second round.
    assert build(many_h=header, p_toml=PRESET).count("shim.c") == 1 + min(2, JOBS)
    written = (tmp_path / "many" / "_bindings.py").stat().st_ctime_ns
    assert build() == []
    assert (tmp_path / "many" / "_bindings.py").stat().st_ctime_ns == written
    skipping = PRESET + '[[rule]]\nmatch = "f3"\nskip = true\n'
    assert build(p_toml=skipping) == ["entries.c", "shim.c"]
    assert build(p_toml=skipping + '[[rule]]\nmatch = "f300"\nblocking = true\n') == ["entries.c"]
    assert (
        run_python(tmp_path, "import many; print(many.f319(), hasattr(many, 'f3'))") == "319 False"
    )


def test_the_other_commands_reuse_a_build(build, tmp_path, spy):
    build(p_toml='[module]\nname = "many"\nheaders = ["libgen.h"]\n')
    (model,) = cache.folder_for("build", ("many", str(tmp_path / "p.toml"))).glob("*/resting/model")
    written, log = model.stat().st_mtime_ns, tmp_path / "later"
    for words in (["report"], ["generate", "-o", "sources"], ["wheel", "-o", "wheels"]):
        result = run_bindgen(*words, "p.toml", cwd=tmp_path, CC=spy, SPY_LOG=log)
        assert result.returncode == 0, result.stderr
    assert " -E " in log.read_text() and " -c " not in log.read_text()
    assert model.stat().st_mtime_ns == written


def test_a_wheel_reuses_a_build_of_ones_own_headers(tmp_path, spy):
    (tmp_path / "own.h").write_text("static inline const char* where(void) { return __FILE__; }\n")
    for words, log in ((["build"], "first"), (["wheel", "-o", "wheels"], "later")):
        result = run_bindgen(*words, "own.h", cwd=tmp_path, CC=spy, SPY_LOG=tmp_path / log)
        assert result.returncode == 0, result.stderr
    assert " -c " in (tmp_path / "first").read_text()
    assert " -c " not in (tmp_path / "later").read_text()
    assert run_python(tmp_path, "import own; print(own.where())") == "own.h"


def test_a_header_replaced_by_an_older_file_is_read_again(build, tmp_path):
    build(many_h='#include "inner.h"\n', inner_h="static int f(void) { return 1; }", p_toml=PRESET)
    write(tmp_path, inner_h="static int f(void) { return 2; }")
    os.utime(tmp_path / "inner.h", (1, 1))
    build()
    assert run_python(tmp_path, "import many; print(many.f())") == "2"


def test_a_library_that_gains_a_symbol_is_linked_again(build, tmp_path):
    def library(source):
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "liblate.so"]
        subprocess.run(command, input=source, text=True, check=True)

    library("int early(void) { return 1; }")
    linking = f'link_args = ["{tmp_path}/liblate.so"]\n'
    build(many_h="int early(void); int late(void);", p_toml=PRESET + linking)
    library("int early(void) { return 1; } int late(void) { return 2; }")
    build()
    assert run_python(tmp_path, "import many; print(many.late())") == "2"


@pytest.mark.parametrize(
    "state",
    [
        "static int count;\n#define COUNT count",
        "static int* cell(void) { static int count; return &count; }\n#define COUNT (*cell())",
        "int count = 0;\n#define COUNT count",
        "static int* const cell = (int[]){0};\n#define COUNT (*cell)",
    ],
    ids=["static variable", "static local", "definition", "const pointer"],
)
def test_a_header_with_state_keeps_one_copy_of_it(build, tmp_path, state):
    bump, read = "void bump(void) { COUNT++; }", "int seen(void) { return COUNT; }"
    build(many_h=f"{state}\nstatic inline {bump}\n{MANY}static inline {read}\n", p_toml=PRESET)
    assert run_python(tmp_path, "import many; many.bump(); print(many.seen())") == "1"


@pytest.mark.parametrize(
    "thing", ["static const struct { int n; } it = {1};", "static void it(void) {}"]
)
def test_a_static_thing_has_one_address(build, tmp_path, thing):
    first, last = (f"static inline long {name}(void) {{ return (long)&it; }}\n" for name in "ab")
    build(many_h=f"{thing}\n{first}{MANY}{last}", p_toml=PRESET)
    assert run_python(tmp_path, "import many; print(many.a() == many.b())") == "True"


def test_a_constant_of_a_class_leaves_the_shim_divisible(tmp_path):
    constant = "template <int N> struct Fix { int n; Fix() : n(N) {} };\nstatic const Fix<1> one;\n"
    write(tmp_path, many_hpp=f"namespace {{ struct Tag {{}}; }}\n{constant}{MANY}")
    result = run_bindgen("report", "many.hpp", cwd=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert result.returncode == 0, result.stderr
    assert len([*tmp_path.rglob("*.gch")]) == 1
    # The checks and the exports have an object each.
    assert len([*tmp_path.rglob("shim-*.o")]) >= 2 + min(2, JOBS)


@pytest.mark.slow
def test_older_sources_and_another_search_path(build, tmp_path, monkeypatch):
    write(tmp_path, one__n_h="#define N 1", two__n_h="#define N 2", s_c="int g(void) { return 1; }")
    monkeypatch.setenv("CPATH", str(tmp_path / "one"))
    header = "#include <n.h>\nint g(void);\nstatic int f(void) { return N; }"
    build(many_h=header, p_toml=PRESET + 'sources = ["s.c"]')
    write(tmp_path, s_c="int g(void) { return 2; }")
    os.utime(tmp_path / "s.c", (1, 1))
    assert build() == ["s.c"]
    monkeypatch.setenv("CPATH", str(tmp_path / "two"))
    build()
    assert run_python(tmp_path, "import many; print(many.f(), many.g())") == "2 2"


def test_progress_shows_on_a_terminal_only(tmp_path):
    write(tmp_path, many_h=MANY)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "bindgen", "build", "many.h"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=theirs, stderr=theirs):
        while b"unsupported" not in shown and b"error" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert re.search(rb"many: compiling functions, \d+ of 320, about \d+ s left", shown)
    assert run_bindgen("build", "many.h", "-n", "quiet", cwd=tmp_path).stderr == ""


def test_a_child_refuses_a_parent_that_was_rebuilt_alone(build, tmp_path):
    child = '[module]\nheaders = ["many.h"]\ninherit = ["base.toml"]\n'
    write(
        tmp_path,
        base_h="#pragma once\nstruct p { int x; };",
        base_toml=PRESET.replace("many", "base"),
    )
    build(many_h='#include "base.h"\nstatic int x_of(struct p* p) { return p->x; }', p_toml=child)
    write(tmp_path, base_h="#pragma once\nstruct p { int w, x; };")
    run_bindgen("build", "base.toml", cwd=tmp_path)
    assert "many was built for another base" in run_python(tmp_path, "import many")
    build()
    assert run_python(tmp_path, "import many; print(many.x_of(many.p(x=5)))") == "5"


def test_a_link_that_is_pointed_elsewhere(build, tmp_path):
    header = '#include "current/n.h"\nstatic int f(void) { return N; }'
    write(tmp_path, one__n_h="#define N 1", two__n_h="#define N 2", many_h=header, p_toml=PRESET)
    for version in ("one", "two"):
        (tmp_path / "current").unlink(missing_ok=True)
        (tmp_path / "current").symlink_to(version)
        build()
    assert run_python(tmp_path, "import many; print(many.f())") == "2"
