"""Compiles the package's Python files, as pip does.

An import that cannot write bytecode would otherwise compile them every time.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from pathlib import PurePosixPath

from .. import _toolchain as toolchain
from .._emit.files import support_files, support_version
from . import cache
from .workspace import ToolError, Workspace

_FOLDER = "python"


def _name(source: str, python: str) -> str:
    path, tag = PurePosixPath(source), toolchain.interpreter(python).cache_tag
    return str(path.parent / "__pycache__" / f"{path.stem}.{tag}.pyc")


def read(workspace: Workspace, files: Mapping[str, str], python: str) -> dict[str, bytes]:
    """What there is for `files`, by its place in the package."""
    names = (_name(each, python) for each in files if each.endswith(".py"))
    paths = {name: workspace.folder / _FOLDER / name for name in names}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def update(workspace: Workspace, files: Mapping[str, str], python: str) -> None:
    """The run-time support's is the same for every package, so the cache keeps it."""
    root, target = workspace.folder / _FOLDER, toolchain.interpreter(python)
    shared = cache.folder_for(
        "support", target.include_dir, target.cache_tag, support_version()
    ).with_suffix(".bytecode")
    ready = pickle.loads(shared.read_bytes()) if shared.exists() else {}
    wanted = []
    for source in (each for each in files if each.endswith(".py")):
        path = root / (name := _name(source, python))
        if workspace.write(f"{_FOLDER}/{source}", files[source]):
            for outdated in path.parent.glob(f"{PurePosixPath(source).stem}.*"):
                outdated.unlink()
        if name in ready and not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(ready[name])
        wanted += [f"{_FOLDER}/{source}"] * (not path.exists())
    if wanted:
        options = ["-q", "--invalidation-mode", "checked-hash", "-s", _FOLDER]
        try:
            workspace.run([target.executable, "-I", "-m", "compileall", *options, *wanted])
        except ToolError:
            # The import compiles what is left, and reports what is wrong with it.
            return
    if not ready and files.keys() & support_files().keys():
        (made := root / shared.name).write_bytes(
            pickle.dumps(read(workspace, support_files(), python))
        )
        cache.share(made, shared)
