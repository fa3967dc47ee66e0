"""CUDA with no GPU: the kernels on an emulator, and what a machine without them says."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from device import header_of

import ringops

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "native"
CXX = os.environ.get("CXX", "g++")
OP_TESTS = [f"test_ops_{name}.py" for name in ("forward", "backward", "reduce")]

# Each is a header, a piece of it, the fault to put there, and what must then be reported.
FAULTS = {
    "no barrier before reading": ("fold.cuh", "__syncthreads();  // Every", "//", "AssertionError"),
    "no barrier after reading": (
        "fold.cuh",
        "__syncthreads();  // No warp",
        "//",
        "AssertionError",
    ),
    "a lane too many": (
        "elements.cuh",
        "int(end - first)",
        "int(end - first) + 1",
        "heap-buffer-overflow",
    ),
    "too little shared memory": (
        "fold.cuh",
        "shared[kThreads]",
        "shared[kThreads - 1]",
        "global-buffer-overflow",
    ),
}


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def build(folder, *variables):
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    output_of("make", jobs, "-C", HERE / "emulator", f"OUT={folder}", f"CXX={CXX}", *variables)
    return folder


def run_python(folder, *arguments, share=1.0):
    runtimes = [
        output_of(CXX, f"-print-file-name=lib{name}.so").strip() for name in ("asan", "stdc++")
    ]
    variables = {
        "LD_PRELOAD": " ".join([*runtimes, str(folder / "emulator.so")]),
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
        "RINGOPS_TEST_DEVICE": "emulator",
        "RINGOPS_TEST_SHARE": str(share),
    }
    # The sanitizer's shadow memory can collide with a randomised address space.
    command = ["setarch", "-R", sys.executable, *arguments]
    return subprocess.run(
        command, cwd=HERE, env=os.environ | variables, capture_output=True, text=True
    )


def run_tests(folder, *arguments, share=1.0):
    pytest_arguments = "-m", "pytest", "-qx", "--capture=sys", "-p", "no:cacheprovider"
    return run_python(folder, *pytest_arguments, *arguments, share=share)


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    return build(tmp_path_factory.mktemp("emulator"))


def test_the_op_tests_pass_on_the_emulator(emulator):
    result = run_tests(emulator, *OP_TESTS, share=0.2)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_every_draw_passes_on_the_emulator(emulator):
    result = run_tests(emulator, *OP_TESTS)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_the_benchmark_runs_and_checks_its_results(emulator):
    script = HERE.parents[1] / "benchmarks" / "cuda.py"
    result = run_python(emulator, script, "--mib=0.1", "--rounds=1", "--repeats=1")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("| float16 | mul backward |") == 4


def test_the_device_tests_pass_on_the_emulator(emulator):
    result = run_tests(emulator, "test_device.py")
    assert result.returncode == 0, result.stdout + result.stderr
    assert ", 2 skipped" in result.stdout


@pytest.mark.parametrize(
    "fault",
    [pytest.param(name, marks=[pytest.mark.slow] * (i % 2)) for i, name in enumerate(FAULTS)],
)
def test_the_emulator_catches(emulator, tmp_path, fault):
    header, right, wrong, report = FAULTS[fault]
    source = (NATIVE / "src" / "cuda" / header).read_text()
    assert source.count(right) == 1
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda" / header).write_text(source.replace(right, wrong))
    for built in emulator.glob("*.o"):
        if built.name != "kernels_float.o":
            shutil.copy(built, tmp_path)
    result = run_tests(build(tmp_path, f"CHANGED={tmp_path}"), "test_device.py", "-k", "limits")
    assert result.returncode != 0
    assert report in result.stdout + result.stderr


@pytest.mark.slow
def test_no_kernel_spills_registers(require, tmp_path):
    """On sm_80. The build in .ci/run checks sm_90."""

    def report(element):
        flags = ["-std=c++17", "-fmad=false", "-arch=sm_80", "-Xptxas", "-v", "-cubin"]
        flags += ["-DRINGOPS_BUNDLED_DLPACK"]
        flags += [f"-I{NATIVE}/include", f"-I{NATIVE}/src", f"-DRINGOPS_ELEMENT={element}"]
        return output_of(nvcc, *flags, NATIVE / "src/cuda/kernels.cu", "-o", tmp_path / element)

    nvcc = require.program("nvcc")
    elements = ["float16", "bfloat16", "float", "double", "uint8_t"]
    elements += [f"int{bits}_t" for bits in (8, 16, 32, 64)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        lines = [line for text in pool.map(report, elements) for line in text.splitlines()]
    spills = [line.split(", ", 1)[1] for line in lines if "spill" in line]
    assert len(spills) > 50
    assert set(spills) == {"0 bytes spill stores, 0 bytes spill loads"}


class ClaimsToBeOnADevice:
    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, **_):
        capsule = np.ones(3, np.float32).__dlpack__(max_version=(1, 0))
        header_of(capsule).device_type = 2
        return capsule


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="this machine has a driver")
def test_a_device_array_is_told_what_is_missing():
    x, info = ClaimsToBeOnADevice(), ringops.info()
    missing = "no NVIDIA driver is installed" if info["cuda_built"] else "built without CUDA"
    assert info["cuda_devices"] == 0
    for call in (
        lambda: ringops.add(x, 1, out=x, stream=0),
        lambda: ringops.reduce_workspace_bytes(x, "sum"),
        lambda: ringops.init().allreduce(x),
    ):
        with pytest.raises(RuntimeError, match=f"is on CUDA device 0, but .*{missing}"):
            call()


@pytest.mark.parametrize(
    ("setting", "status", "message"), [("", 0, "CUDA is OFF"), ("ON", 1, "the kernels need 11.8")]
)
def test_an_old_nvcc_fails_only_an_install_that_asks_for_cuda(
    require, tmp_path, setting, status, message
):
    outputs = {"nvcc": "Cuda compilation tools, release 11.5, V11.5.119", "nvidia-smi": "GPU 0: A"}
    for name, output in outputs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    variables = {"PATH": path, "CUDACXX": "nvcc", "RINGOPS_CUDA": setting}
    cmake = Path(require.module("cmake").CMAKE_BIN_DIR) / "cmake"
    command = [cmake, "-S", NATIVE, "-B", tmp_path / "build"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    assert message in " ".join((result.stdout + result.stderr).split())
