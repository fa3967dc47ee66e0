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


def test_the_manuals_example_needs_only_its_header():
    manual = (INCLUDE.parents[1] / "docs" / "ops.md").read_text()
    include, body = manual.split("```cpp\n")[1].split("```")[0].split("\n", 1)
    source = f"{include}\nvoid f() try {{ {body} }} catch (const ringops::DTypeError&) {{}}"
    flags = ["-std=c++17", "-fsyntax-only", "-Wall", "-Werror", f"-I{INCLUDE}", "-xc++", "-"]
    run(os.environ.get("CXX", "c++"), *flags, input=source)


@pytest.mark.slow
@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_the_cpp_checks_pass_under_sanitizers(tmp_path, require, sanitizers):
    cmake = Path(require.module("cmake").CMAKE_BIN_DIR) / "cmake"
    flags = f"-DCMAKE_CXX_FLAGS=-Og -g1 -fsanitize={sanitizers} -fno-sanitize-recover=all"
    run(cmake, "-S", PROGRAMS, "-B", tmp_path, "-DRINGOPS_CUDA=OFF", flags)
    run(cmake, "--build", tmp_path, "--parallel", str(len(os.sched_getaffinity(0))))

    def check(program, *arguments, **variables):
        # The sanitizers' shadow memory can collide with a randomised address space.
        run("setarch", "-R", tmp_path / program, *arguments, env=os.environ | variables)

    check("check_rings")
    check("check_operators")
    check("fuzz_wire", "3000")
    if sanitizers == "thread":  # Every instruction set shares out its work in the same way.
        check("check_ops", "3", "large")
    else:
        for isa in ringops.info()["available_isas"]:
            check("check_ops", "100", RINGOPS_ISA=isa)
