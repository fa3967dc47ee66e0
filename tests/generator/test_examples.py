"""Each example's preset builds, its script runs and type-checks, and its library needs no rules."""

import json
import os
import subprocess
import sys
import tomllib
import zlib
from collections import Counter
from pathlib import Path

import pytest

from .conftest import run_bindgen

EXAMPLES = Path(__file__).parents[2] / "examples"
LIBRARIES = ["box2d", "gloo", "leveldb", "sqlite", "tinyxml2", "yaml_cpp", "zlib"]
LARGE = ("box2d", "eigen", "gloo", "yaml_cpp")
EXPECTED = {
    "box2d": "step 40: height 3.7\ncontact, touching: True\nstep 80: height 1.5\nstep 120: height 1.5\n",
    "demo": "Polygon([3, 4, 5]).perimeter(scale=2) = 24.0\nPolygon([1]) raises ValueError: too few sides\n",
    "eigen": "weights: [1. 2.]\npredicted: [ 1. 11. 21.]\ncentred: [-2. -1.  3.]\nnormal: [0. 0. 1.]\n"
    "minimum: [1. 2.]\na wrong size is refused\n",
    "gloo": "".join(
        f"allgather {dtype}: [1, 2, 11, 12, 21, 22]\n"
        for dtype in ("float32", "int32", "int64", "float16")
    )
    + "allreduce sum: [6.0, -3.0]\nallreduce custom: [3.0, -2.0]\n"
    "all ranks agree: True\na timeout raises IoException\n",
    "leveldb": "b'\\x00\\xff'\nb'apple' b'red'\nb'pear' b'\\x00\\xff'\nNotFound:\n",
    "sqlite": "{'cubed': '8', 'word': 'two'}\n{'cubed': '27', 'word': None}\nb'two'\n"
    "no such table: missing (1)\nmemory in use after closing: 0\n",
    "tinyxml2": "shelf -\nbook 7\n  Dune\nprivate -\nXML_ERROR_MISMATCHED_ELEMENT\n",
    "yaml_cpp": "ring 0.5 443\n[80, 443] [80, 443]\n['name', 'ratio', 'ports'] 3\nnot a number, at column 7\n",
    "zlib": "compress agrees: True\nuncompress agrees: True\ncrc32 agrees: True\n"
    "stream agrees: True\nbad data raises: data error (-3)\n",
}


def library_of(name, require):
    """The example's headers and libraries, as arguments that carry no rule."""
    modules = [
        tomllib.loads(path.read_text())["module"]
        for path in sorted((EXAMPLES / name).glob("*.toml"))
    ]
    headers = [header for module in modules for header in module["headers"]]
    require.header(headers[0], " ".join(modules[0]["debian"]))
    return [*headers, *(f"-l{each}" for module in modules for each in module.get("libraries", []))]


def mypy(script, packages):
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", str(script)]
    return subprocess.run(command, cwd=packages, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * (each in LARGE)) for each in EXPECTED]
)
def test_example(name, require, packages):
    if name in LIBRARIES:
        library_of(name, require)
    source = [f"preset:{name}" if name == "gloo" else EXAMPLES / name / "preset.toml"]
    if name == "eigen":
        require.header("eigen3/Eigen/Core", "libeigen3-dev")
        source = [EXAMPLES / name / "fitting.hpp", "--pkg-config", "eigen3"]
    built = run_bindgen("build", *source, "-o", packages)
    assert built.returncode == 0, built.stderr
    script, env = EXAMPLES / name / "example.py", {**os.environ, "PYTHONPATH": str(packages)}
    ran = subprocess.run(
        [sys.executable, script], env=env, capture_output=True, text=True, timeout=120
    )
    assert (ran.stdout, ran.stderr) == (EXPECTED[name], "")
    checked = mypy(script, packages)
    assert checked.returncode == 0, checked.stdout


def test_mypy_rejects_wrong_arguments(bind, packages, tmp_path):
    bind(EXAMPLES / "demo" / "preset.toml")
    script = tmp_path / "wrong.py"
    script.write_text(
        "import shapes\ntext: str = shapes.Polygon([1]).perimeter()\nshapes.Polygon(['a'])\n"
    )
    errors = [line for line in mypy(script, packages).stdout.splitlines() if ": error:" in line]
    assert [line.split(":")[1] for line in errors] == ["2", "3"]


def test_zlib_with_no_rules(bind, require):
    z = bind(*library_of("zlib", require), "-n", "zlib_c")
    data = bytes(range(256)) * 50
    packed, size = bytearray(z.compressBound(len(data))), z.interop.Ref(z.compressBound(len(data)))
    assert z.compress(packed, size, data, len(data)) == z.Z_OK
    assert packed[: size.value] == zlib.compress(data)
    unpacked, size = bytearray(len(data)), z.interop.Ref(len(data))
    source = zlib.compress(data, 1)
    assert z.uncompress(unpacked, size, source, len(source)) == z.Z_OK
    assert (unpacked, size.value) == (data, len(data))


def test_tinyxml2_with_no_rules(bind, require):
    xml = bind(*library_of("tinyxml2", require)).tinyxml2
    document = xml.XMLDocument()
    assert document.Parse('<a><b n="1">x</b><b n="2"/></a>') is xml.XML_SUCCESS
    first = document.RootElement().FirstChild()
    del document
    xml.XMLDocument().Parse("<c>" + "z" * 100 + "</c>")
    assert (type(first), first.GetText()) == (xml.XMLElement, "x")
    assert first.NextSiblingElement("b").IntAttribute("n") == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARIES)
def test_library_binds_with_no_rules(name, require, bind):
    arguments = [*library_of(name, require), "-n", f"plain_{name}"]
    counts = Counter(
        each["status"] for each in json.loads(run_bindgen("report", *arguments, "--json").stdout)
    )
    assert counts["bound"] >= 0.95 * (counts["bound"] + counts["unsupported"])
    assert bind(*arguments).__all__
