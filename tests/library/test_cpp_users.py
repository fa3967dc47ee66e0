"""The library from C++, with no bindings."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

import ringops

PROGRAMS = Path(__file__).parent / "native"
INCLUDE = Path(__file__).parents[2] / "native" / "include"
# What DLPack 0.4 declares: it has no bool, and another name for CUDA.
OLD_DLPACK = """
#ifndef DLPACK_DLPACK_H_
#define DLPACK_DLPACK_H_
#include <stdint.h>
typedef enum { kDLCPU = 1, kDLGPU, kDLCPUPinned } DLDeviceType;
typedef enum { kDLInt, kDLUInt, kDLFloat, kDLOpaqueHandle, kDLBfloat, kDLComplex } DLDataTypeCode;
typedef struct { DLDeviceType device_type; int device_id; } DLDevice;
typedef struct { uint8_t code, bits; uint16_t lanes; } DLDataType;
typedef struct {
  void* data; DLDevice device; int ndim; DLDataType dtype;
  int64_t *shape, *strides; uint64_t byte_offset;
} DLTensor;
typedef struct DLManagedTensor { DLTensor dl_tensor; void *manager_ctx, *deleter; } DLManagedTensor;
#endif
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("theirs", ["new", "old", "old, off the include path"])
def test_the_headers_coexist_with_a_programs_dlpack(require, tmp_path, theirs, order):
    if theirs == "new":
        folder = Path(require.module("torch").__file__).parent / "include"
        header = "<ATen/dlpack.h>"
    else:
        folder = tmp_path
        path = tmp_path / ("dlpack" if theirs == "old" else "vendored") / "dlpack.h"
        path.parent.mkdir()
        path.write_text(OLD_DLPACK)
        header = f'"{path}"'
    includes = ["#include <ringops/ringops.h>\n", f"#include {header}\n"][::order]
    source = "".join(includes) + "void f(DLManagedTensor& t) { ringops::add({}, {}, t.dl_tensor); }"
    flags = ["-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", f"-I{folder}", "-xc++", "-"]
    # So that the search does not find one that the machine has.
    flags += ["-DRINGOPS_BUNDLED_DLPACK"] * theirs.endswith("path")
    run(os.environ.get("CXX", "c++"), *flags, input=source)


def test_the_library_builds_whatever_dlpack_is_installed(require, tmp_path):
    for name in ("dlpack", "ATen"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "dlpack.h").write_text("#error the build used an installed header\n")
    cmake, build = Path(require.module("cmake").CMAKE_BIN_DIR) / "cmake", tmp_path / "build"
    options = [f"-DCMAKE_CXX_FLAGS=-isystem {tmp_path}", "-DRINGOPS_CUDA=OFF"]
    options += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run(cmake, "-S", INCLUDE.parent, "-B", build, *options)
    entries = json.loads((build / "compile_commands.json").read_text())
    # One source of each target, and the one that names the newest DLPack type.
    chosen = [e for e in entries if e["file"].endswith(("/binary_table.cpp", "/dtypes.cpp"))]
    assert len(chosen) >= 2
    for entry in chosen:
        run(*shlex.split(entry["command"]), "-E", cwd=entry["directory"])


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
