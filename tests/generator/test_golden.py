"""The reviewed output for a few small headers. `make golden` rewrites it."""

import re
import tempfile
from pathlib import Path

import pytest

import bindgen

GOLDEN = Path(__file__).parent / "golden"
SOURCES = ["c_types.h", "cpp_classes.hpp", "ruled.toml", "overrides.toml", "inheriting.toml"]
SHOWN = [
    "__init__.py", "_bindings.py", "_bindings.pyi", "_wrappers.py", "_native/shim.c*",
    "_native/entries.c",
]  # fmt: skip


def output_for(source, folder):
    package = bindgen.generate(GOLDEN / source, output=folder)
    files = (path for pattern in SHOWN for path in package.glob(pattern))
    text = "\n".join(f"==> {path.relative_to(package)} <==\n{path.read_text()}" for path in files)
    # The fingerprint changes with any support file.
    return re.sub(r"(bindgen_fingerprint\(void\) \{ return )\d+", r"\1...", text)


def expected_path(source):
    return (GOLDEN / source).with_suffix(".expected")


@pytest.mark.parametrize("source", SOURCES)
def test_the_output_is_as_reviewed(source, tmp_path):
    expected = expected_path(source).read_text()
    assert output_for(source, tmp_path) == expected, "if it is meant, run `make golden`"


if __name__ == "__main__":
    for each in SOURCES:
        with tempfile.TemporaryDirectory() as scratch:
            expected_path(each).write_text(output_for(each, scratch))
