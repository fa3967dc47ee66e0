"""Real libraries do a job with no rules. With `-s`, this prints what each build took."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from .libraries import LIBRARIES

ROOT = Path(__file__).parents[2]


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command, cwd, **environment):
    options = {"capture_output": True, "text": True, "errors": "replace"}
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARIES)
def test_job(name, require, tmp_path):
    debian, arguments, _, obstacle = LIBRARIES[name]
    status = run(require.program("dpkg-query"), "-Wf", "${Status}", debian, cwd=tmp_path)
    require.that(status.stdout.endswith(" installed"), f"needs the Debian package {debian}")
    before = processor_seconds()
    command = ["-m", "bindgen", "build", *arguments, "-n", f"bound_{name}", "-o", tmp_path]
    built = run(sys.executable, *command, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    print(f"\n{name}: {processor_seconds() - before:.0f} s of processor time")
    for pure in ("0", "1"):
        (folder := tmp_path / pure).mkdir()
        paths = {"PYTHONPATH": f"{ROOT}:{tmp_path}", "BINDGEN_PURE_CFFI": pure}
        ran = run(sys.executable, "-m", "tests.generator.libraries", name, cwd=folder, **paths)
        if obstacle:
            assert "AttributeError" in ran.stderr, "it has no obstacle now, or another"
            pytest.xfail(obstacle)
        assert ran.returncode == 0, ran.stderr
