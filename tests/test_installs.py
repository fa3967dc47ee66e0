"""Each way to install gives a product on which the README's examples run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import ROOT, blocks, follow

pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(autouse=True)
def without_cuda(monkeypatch):
    monkeypatch.setenv("RINGOPS_CUDA", "OFF")


@pytest.fixture
def clone(tmp_path, require):
    """The files that a commit of this checkout would have."""
    require.program("git")
    folder = tmp_path / "a clone"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (name for name in names.split("\0") if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture
def python(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    return tmp_path / "env/bin/python"


def check(python, clone):
    shutil.rmtree(clone)
    clone.mkdir()
    follow("README.md", clone, python)
    assert "preset:sqlite" in run(python, "-m", "bindgen", "presets", cwd=clone)
    cmake = Path(run(python, "-m", "bindgen", "--cmake-dir", cwd=clone).strip())
    assert (cmake / "BindgenConfig.cmake").is_file()
    assert (cmake.parent / "presets/automatic/eigen.toml").is_file()


def test_the_readmes_commands(clone, python):
    (commands,) = (text for language, text in blocks("README.md") if language == "sh")
    env = os.environ | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    # The variables of an outer `make` would overrule this one.
    env |= {"PYTEST_ADDOPTS": "-k test_version", "MAKEFLAGS": ""}
    output = run("sh", "-ec", commands, cwd=clone, env=env)
    assert "= 24.0" in output and " 2 passed" in output
    assert run("git", "status", "--short", cwd=clone) == ""
    check(python, clone)


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_from_a_distribution(clone, python, tmp_path, kind):
    run(sys.executable, "-m", "build", f"--{kind}", "--outdir", tmp_path / "dist", clone)
    (built,) = (tmp_path / "dist").iterdir()
    run(python, "-m", "pip", "install", built)
    check(python, clone)


def test_from_a_git_url(clone, python):
    """Unoptimised, as a CMake project that names no type of build has it."""
    run(python, "-m", "pip", "install", "-Ccmake.build-type=None", f"git+{clone.as_uri()}")
    check(python, clone)
