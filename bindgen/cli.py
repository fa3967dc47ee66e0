"""The `bindgen` command."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console

from . import pipeline
from .diagnostics import BindgenError, error
from .plan.output import Entry
from .preset import settings

app = typer.Typer(
    help="Typed cffi packages from C and C++ headers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Sources = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE...", help="One .toml preset, or headers by path or by name."),
]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="DIR", help="Where the package goes.")
]
Name = Annotated[str | None, typer.Option("-n", "--name", help="The package's name.")]
Includes = Annotated[
    list[str] | None, typer.Option("-I", metavar="DIR", help="Look for headers here.")
]
Defines = Annotated[
    list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
]
LibraryDirs = Annotated[
    list[str] | None, typer.Option("-L", metavar="DIR", help="Look for libraries here.")
]
Libraries = Annotated[
    list[str] | None, typer.Option("-l", metavar="NAME", help="Link this library.")
]
LanguageName = Annotated[
    Literal["c", "c++"] | None, typer.Option("-x", help="The headers' language.")
]
Standard = Annotated[
    str | None, typer.Option("--std", help="The language standard, such as c++20.")
]
Python = Annotated[
    str | None, typer.Option("--python", metavar="INTERPRETER", help="Build for this Python.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bindgen {metadata.version('cffi-bindgen')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except BindgenError as failure:
        for problem in failure.problems:
            print(f"bindgen: error: {problem}", file=sys.stderr)
        raise typer.Exit(1) from None


def _flags(context: typer.Context) -> settings.Flags:
    given = context.params
    return settings.Flags(
        **{key: given[key] for key in settings.Flags.__annotations__ if given[key]}
    )


@contextmanager
def _running(job: pipeline.Job) -> Iterator[None]:
    with _reporting_errors(), Console(stderr=True).status("reading the preset") as status:
        job.progress = status.update
        yield


def _run(job: pipeline.Job, sources: Sequence[str], context: typer.Context) -> pipeline.Product:
    with _running(job):
        return job.run(settings.load(sources, _flags(context)))


def _counts(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.status for entry in entries)
    return ", ".join(
        f"{counts[each]} {each}" for each in ("bound", "skipped", "template", "unsupported")
    )


def _summarise(job: pipeline.Job) -> None:
    for name, product in job.products.items():
        entries = product.plan.entries
        if missing := sum(entry.reason.startswith("not exported") for entry in entries):
            note = f"skipped because no library exports them: {missing}; -l names a library"
            print(f"bindgen: note: {note}", file=sys.stderr)
        print(f"{job.output / name}: {_counts(entries)}")


@app.command(epilog="Example: bindgen build zlib.h -l z -n zlib_c")
def build(
    context: typer.Context,
    sources: Sources,
    output: Output = Path(),
    name: Name = None,
    include_dirs: Includes = None,
    defines: Defines = None,
    library_dirs: LibraryDirs = None,
    libraries: Libraries = None,
    language: LanguageName = None,
    std: Standard = None,
    python: Python = None,
) -> None:
    """Generate and compile the package DIR/NAME."""
    job = pipeline.Job(output, python or sys.executable)
    _run(job, sources, context)
    _summarise(job)


@app.command(epilog="Example: bindgen generate preset.toml -o generated --check")
def generate(
    context: typer.Context,
    sources: Sources,
    output: Output = Path(),
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if out of date.")
    ] = False,
    name: Name = None,
    include_dirs: Includes = None,
    defines: Defines = None,
    library_dirs: LibraryDirs = None,
    libraries: Libraries = None,
    language: LanguageName = None,
    std: Standard = None,
    python: Python = None,
) -> None:
    """Write the package's sources, without an extension."""
    job = pipeline.Job(output, write=not check)
    _run(job, sources, context)
    if check and (stale := pipeline.outdated_files(job)):
        more = f" and {len(stale) - 1} more" * (len(stale) > 1)
        with _reporting_errors():
            raise error(f"out of date: {stale[0]}{more}", hint="run the command without --check")
    _summarise(job)


@app.command(epilog="Example: bindgen report sqlite3.h -l sqlite3 --json")
def report(
    context: typer.Context,
    sources: Sources,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
    name: Name = None,
    include_dirs: Includes = None,
    defines: Defines = None,
    library_dirs: LibraryDirs = None,
    libraries: Libraries = None,
    language: LanguageName = None,
    std: Standard = None,
    python: Python = None,
) -> None:
    """Say what became of every public declaration."""
    entries = _run(pipeline.Job(Path(), write=False), sources, context).plan.entries
    if as_json:
        print(
            json.dumps(
                [{**vars(each), "location": str(each.location)} for each in entries], indent=2
            )
        )
        return
    for each in entries:
        line = f"{each.status:<12}{each.kind} {each.name} ({each.location})"
        print(f"{line}: {each.reason}" if each.reason else line)
    print(_counts(entries))


@app.command(epilog="Example: bindgen init sqlite3.h -l sqlite3")
def init(
    context: typer.Context,
    headers: Annotated[
        list[str], typer.Argument(metavar="HEADER...", help="Headers, by path or by name.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where NAME.toml goes.")
    ] = Path(),
    name: Name = None,
    include_dirs: Includes = None,
    defines: Defines = None,
    library_dirs: LibraryDirs = None,
    libraries: Libraries = None,
    language: LanguageName = None,
    std: Standard = None,
) -> None:
    """Write a commented starter preset."""
    with _reporting_errors():
        print(pipeline.write_starter(settings.load(headers, _flags(context)), output))


@app.command(epilog="Example: bindgen wheel preset.toml -o dist")
def wheel(
    context: typer.Context,
    sources: Sources,
    output: Output = Path(),
    name: Name = None,
    include_dirs: Includes = None,
    defines: Defines = None,
    library_dirs: LibraryDirs = None,
    libraries: Libraries = None,
    language: LanguageName = None,
    std: Standard = None,
    python: Python = None,
) -> None:
    """Build an abi3 wheel that needs only cffi and the bound library."""
    job = pipeline.Job(output, python or sys.executable, write=False)
    with _running(job):
        wheels = pipeline.write_wheels(settings.load(sources, _flags(context)), job)
    for path, product in zip(wheels, job.products.values(), strict=True):
        print(f"{path}: {_counts(product.plan.entries)}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="bindgen")
