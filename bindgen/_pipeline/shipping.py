"""Turns built packages into what another machine can install."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .._builder import portable
from .._builder.own_files import with_own_files
from .._emit.files import encode
from .._preset.search import find_sources, source_folders
from .._preset.settings import Settings
from .build import Product

# The files of each package, by its name.
Shipment = dict[str, dict[str, bytes]]


def family(settings: Settings) -> dict[str, Settings]:
    """Parents first."""
    found: dict[str, Settings] = {}

    def add(each: Settings) -> None:
        if each.name not in found:
            for parent in each.parents:
                add(parent)
            found[each.name] = each

    add(settings)
    return found


def prepared(settings: Settings) -> Settings:
    """With the flags that let the extensions find their libraries on another machine."""
    done: dict[str, Settings] = {}
    for name, each in family(settings).items():
        ancestors = list(family(each))[:-1]
        changed = portable.for_shipping(each, ancestors)
        done[name] = replace(changed, parents=tuple(done[e.name] for e in each.parents))
    return done[settings.name]


def _source_folders(settings: Settings) -> list[str]:
    source = next(find_sources(settings))
    return source_folders(settings, source.paths, source.search_path)


def run_paths(words: Sequence[str]) -> Iterator[str]:
    """The absolute folders that a linker's arguments have the dynamic loader search."""
    for listed in re.findall(r"-rpath(?:[=,]|\0(?:-Wl,|-Xlinker\0))([^\0]+)", "\0".join(words)):
        yield from (each for each in listed.partition(",-")[0].split(":") if each.startswith("/"))


def shipment(
    settings: Settings, products: Mapping[str, Product], folders: Sequence[str] = ()
) -> Shipment:
    """Libraries come along from the preset's own run-time folders, and from `folders`."""
    packages: Shipment = {}
    for name, each in family(settings).items():
        product, searched = products[name], [*run_paths(each.link_flags()), *folders]
        assert product.extension
        texts = with_own_files(product.files, each, Path("/"))
        files = {path: encode(t) for path, t in texts.items() if not path.startswith("_native/")}
        inherited = {path for parent in product.plan.parents for path in packages[parent]}
        extension = product.extension
        files |= portable.relocated(extension.name, extension.data, searched, inherited)
        portable.note_paths_left(name, files, [*_source_folders(each), *searched])
        packages[name] = files
    return packages
