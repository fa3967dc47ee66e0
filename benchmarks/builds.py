"""Times the way from a header of 200 classes and 500 functions to an import, beside nanobind,
pybind11 and SWIG, and how `generate` grows with ten times that header."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rival_builds as rivals

CLASSES, FUNCTIONS = 200, 500
TYPES = ("int", "double", "long", "float", "unsigned")
METHODS = ("get", "set", "scaled", "name", "merge")
_IMPORT = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"


def header(scale: int) -> str:
    lines = ["#pragma once", "#include <string>"]
    for n in range(CLASSES * scale):
        number = TYPES[n % len(TYPES)]
        lines.append(f"""class C{n} {{
 public:
  explicit C{n}({number} value) : value_(value) {{}}
  {number} get() const {{ return value_; }}
  void set({number} value) {{ value_ = value; }}
  double scaled(double factor) const {{ return value_ * factor + {n}; }}
  std::string name(const std::string& prefix) const {{ return prefix + "{n}"; }}
  void merge(const C{n}& other) {{ value_ += other.value_; }}
 private:
  {number} value_;
}};""")
    for n in range(FUNCTIONS * scale):
        first, second = TYPES[n % len(TYPES)], TYPES[n // len(TYPES) % len(TYPES)]
        lines.append(f"inline {first} f{n}({first} a, {second} b) {{ return a * {n} + b; }}")
    return "\n".join(lines) + "\n"


def binding_sources(folder: Path, tool: str) -> list[Path]:
    """One file for each job, so that the rival is as parallel as we are."""
    includes, macro, module = {
        "nanobind": (("nanobind.h", "stl/string.h"), "NB_MODULE", "nanobind::module_"),
        "pybind11": (("pybind11.h",), "PYBIND11_MODULE", "pybind11::module_"),
    }[tool]
    statements = [
        f'{tool}::class_<C{n}>(m, "C{n}").def({tool}::init<{TYPES[n % len(TYPES)]}>())'
        + "".join(f'.def("{name}", &C{n}::{name})' for name in METHODS)
        for n in range(CLASSES)
    ] + [f'm.def("f{n}", &f{n})' for n in range(FUNCTIONS)]
    parts, paths = range(rivals.JOBS), []
    for part in parts:
        lines = [*(f"#include <{tool}/{each}>" for each in includes), '#include "large.hpp"']
        body = "".join(f"  {each};\n" for each in statements[part :: rivals.JOBS])
        lines.append(f"void part{part}({module}& m) {{\n{body}}}")
        if part == 0:
            lines += [f"void part{each}({module}& m);" for each in parts]
            lines.append(f"{macro}(with_{tool}, m) {{ {' '.join(f'part{n}(m);' for n in parts)} }}")
        paths.append(folder / f"{tool}{part}.cpp")
        paths[-1].write_text("\n".join(lines) + "\n")
    return paths


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def bindgen(command: str, source: Path) -> int:
    """Returns the peak memory of its largest process, in KiB."""
    arguments = [command, str(source), "-n", "with_bindgen", "-o", str(source.parent)]
    cache = {"XDG_CACHE_HOME": str(source.parent / "cache")}
    with subprocess.Popen(
        [sys.executable, "-m", "bindgen", *arguments],
        env=os.environ | cache,
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"bindgen {command} failed")
    return usage.ru_maxrss


def import_ms(folder: Path, name: str) -> float:
    """The best of ten fresh processes. The first also writes the bytecode cache."""
    command = [sys.executable, "-c", _IMPORT.format(name)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    runs = (subprocess.check_output(command, cwd=folder, env=environment) for _ in range(10))
    return 1e3 * min(map(float, runs))


def compare_builds(folder: Path, tools: list[str]) -> None:
    (source := folder / "large.hpp").write_text(header(1))
    interface = folder / "large.i"
    interface.write_text(
        '%module with_swig\n%{\n#include "large.hpp"\n%}\n'
        '%include <std_string.i>\n%include "large.hpp"\n'
    )
    builds: dict[str, Callable[[], object]] = {
        "bindgen": lambda: bindgen("build", source),
        "nanobind": lambda: rivals.build_nanobind(
            folder, "with_nanobind", binding_sources(folder, "nanobind")
        ),
        "pybind11": lambda: rivals.build_pybind11(
            folder, "with_pybind11", binding_sources(folder, "pybind11")
        ),
        "swig": lambda: rivals.build_swig(folder, "with_swig", interface),
    }
    times = {tool: seconds(builds[tool]) for tool in ("bindgen", *tools)}
    print(f"| {rivals.JOBS} jobs | build, s | ours / theirs | import, ms |\n|---|---|---|---|")
    for tool, taken in times.items():
        loading = import_ms(folder, f"with_{tool}")
        print(f"| {tool} | {taken:.1f} | {times['bindgen'] / taken:.2f} | {loading:.1f} |")
    again = min(seconds(builds["bindgen"]) for _ in range(3))
    print(f"\nAn unchanged rebuild takes {again:.2f} s.", flush=True)


def measure_growth(folder: Path) -> None:
    costs = []
    for scale in (1, 10):
        (source := folder / f"times{scale}" / "large.hpp").parent.mkdir()
        source.write_text(header(scale))
        start = time.perf_counter()
        memory = bindgen("generate", source)
        costs.append((time.perf_counter() - start, memory / 1024))
        print(f"generate, {scale}x: {costs[-1][0]:.1f} s, {costs[-1][1]:.0f} MiB", flush=True)
    print(f"Time grows {costs[1][0] / costs[0][0]:.1f}x, memory {costs[1][1] / costs[0][1]:.1f}x.")


def main() -> None:
    """Arguments choose among nanobind, pybind11, swig and growth."""
    chosen = sys.argv[1:] or ["nanobind", "pybind11", "swig", "growth"]
    with tempfile.TemporaryDirectory() as scratch:
        if tools := [each for each in chosen if each != "growth"]:
            compare_builds(Path(scratch), tools)
        if "growth" in chosen:
            measure_growth(Path(scratch))


if __name__ == "__main__":
    main()
