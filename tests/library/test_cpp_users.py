"""The library from C++, with no bindings."""

import os
import subprocess
from pathlib import Path

import pytest

import ringops

PROGRAMS = Path(__file__).parent / "native"
INCLUDE = Path(__file__).parents[2] / "native" / "include"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("order", [1, -1])
def test_the_headers_coexist_with_a_real_dlpack_header(require, order):
    theirs = Path(require.module("torch").__file__).parent / "include"
    includes = ["#include <ringops/ringops.h>\n", "#include <ATen/dlpack.h>\n"][::order]
    source = "".join(includes) + "void f(DLManagedTensor& t) { ringops::add({}, {}, t.dl_tensor); }"
    flags = ["-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", f"-I{theirs}", "-xc++", "-"]
    run(os.environ.get("CXX", "c++"), *flags, input=source)


def test_operator_traits_and_a_users_operator_compile():
    flags = ["-std=c++17", "-fsyntax-only", "-Wall", "-Werror", f"-I{INCLUDE}"]
    run(os.environ.get("CXX", "c++"), *flags, PROGRAMS / "check_operators.cpp")


@pytest.mark.slow
@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_the_cpp_checks_pass_under_sanitizers(tmp_path, require, sanitizers):
    cmake = Path(require.module("cmake").CMAKE_BIN_DIR) / "cmake"
    flags = f"-O1 -g1 -fsanitize={sanitizers} -fno-sanitize-recover=all"
    run(cmake, "-S", PROGRAMS, "-B", tmp_path, f"-DCMAKE_CXX_FLAGS={flags}")
    run(cmake, "--build", tmp_path, "--parallel", str(len(os.sched_getaffinity(0))))
    # The sanitizers' shadow memory can collide with a randomised address space.
    run("setarch", "-R", tmp_path / "check_rings")
    run("setarch", "-R", tmp_path / "check_operators")
    for isa in ringops.info()["available_isas"]:
        run("setarch", "-R", tmp_path / "check_ops", "200", env=os.environ | {"RINGOPS_ISA": isa})
