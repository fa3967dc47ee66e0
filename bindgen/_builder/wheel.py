"""Packs a built package as a wheel."""

from __future__ import annotations

import base64
import hashlib
import sysconfig
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._emit.files import encode
from .install import Extension

DEFAULT_VERSION = "0.1.0"
_CFFI = "cffi>=2.0"


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def write_wheel(
    folder: Path,
    name: str,
    version: str,
    requirements: Sequence[str],
    files: Mapping[str, str],
    extension: Extension,
) -> Path:
    tag = f"cp311-abi3-{sysconfig.get_platform().replace('-', '_')}"
    stem = f"{name.strip('_').lower()}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name.strip('_')}", f"Version: {version}"]
    metadata += [
        "Requires-Python: >=3.11",
        *(f"Requires-Dist: {each}" for each in (_CFFI, *requirements)),
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: bindgen", "Root-Is-Purelib: false", f"Tag: {tag}"]
    contents = {
        f"{name}/{path}": encode(text)
        for path, text in files.items()
        if not path.startswith("_native/")
    }
    contents[f"{name}/{extension.name}"] = extension.data
    for file, lines in (("METADATA", metadata), ("WHEEL", wheel)):
        contents[f"{stem}.dist-info/{file}"] = "".join(f"{line}\n" for line in lines).encode()
    record = f"{stem}.dist-info/RECORD"
    listing = "".join(_record_line(path, data) for path, data in contents.items())
    contents[record] = f"{listing}{record},,\n".encode()

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        staged = Path(scratch, f"{stem}-{tag}.whl")
        with zipfile.ZipFile(staged, "w") as archive:
            for path, data in contents.items():
                # A ZipInfo's date is fixed, so the same sources give the same wheel.
                entry = zipfile.ZipInfo(path)
                entry.external_attr = 0o100644 << 16
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        return staged.replace(folder / staged.name)
