"""Describes where in an object its pointers are. `_native/cffi/layouts.h` reads them from there."""

from __future__ import annotations

from dataclasses import replace

from clang.cindex import Type, TypeKind

from .._model.contents import Layout, Part, Shape, TypeName
from . import names
from .types import STANDARD_ARITY

# Beyond this many parts, an object is described as one.
_MOST_PARTS = 32
# For each container of libstdc++: its size with the default allocator, and that of a node's links.
_CONTAINERS = {
    "vector": (Shape.VECTOR, 24, 0),
    "deque": (Shape.DEQUE, 80, 0),
    "list": (Shape.LIST, 24, 16),
    **dict.fromkeys(("set", "map", "multiset", "multimap"), (Shape.TREE, 48, 32)),
    **{f"unordered_{each}": (Shape.HASH, 56, 8) for each in ("set", "map", "multiset", "multimap")},
}
# The sizes of templates that clang has had no reason to instantiate, as for a vector's elements.
_SIZES = {name: size for name, (_, size, _) in _CONTAINERS.items()}
_SIZES |= {"unique_ptr": 8, "shared_ptr": 16, "weak_ptr": 16, "basic_string_view": 16}
_SIZES |= {"function": 32}
_STATELESS = ("allocator", "char_traits", "default_delete", "equal_to", "hash", "less")
_WORD = 8


def is_libstdcxx(type_: Type) -> bool:
    return type_.get_declaration().semantic_parent.spelling in ("std", "__cxx11")


def size_of(type_: Type) -> int:
    """Negative if it is unknown."""
    size = int(type_.get_size())
    name = names.standard_name(type_.get_declaration()) if size < 0 else ""
    if name == "pair":
        first, second = _pair(type_)
        # The size of a reference is given as that of its target.
        if TypeKind.LVALUEREFERENCE in (first.kind, second.kind):
            return size
        end = _aligned(size_of(first), _alignment(second)) + size_of(second)
        return _aligned(end, _alignment(type_)) if min(map(size_of, (first, second))) > 0 else size
    if name not in _SIZES or not is_libstdcxx(type_):
        return size
    # An allocator, a deleter or a comparison of the library's own may have state.
    places = range(STANDARD_ARITY[name] or 0, type_.get_num_template_arguments())
    others = (type_.get_template_argument_type(place).get_declaration() for place in places)
    are_usual = all(names.standard_name(each) in _STATELESS for each in others)
    return _SIZES[name] if are_usual else size


def _pair(type_: Type) -> list[Type]:
    return [type_.get_template_argument_type(place).get_canonical() for place in range(2)]


def _alignment(type_: Type) -> int:
    if type_.get_size() >= 0:
        return int(type_.get_align())
    is_pair = names.standard_name(type_.get_declaration()) == "pair"
    return max(map(_alignment, _pair(type_))) if is_pair else _WORD


def _targets(layout: Layout) -> frozenset[TypeName]:
    return frozenset().union(*(each.targets for each in layout))


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


def moved(layout: Layout, offset: int) -> Layout:
    return tuple(replace(each, offset=each.offset + offset) for each in layout)


def joined(layout: Layout, size: int) -> Layout:
    """One part for several that are somewhere in `size` bytes, or with none, anywhere."""
    is_flat = size > 0 and all(each.shape == Shape.WORDS for each in layout)
    shape = Shape.WORDS if is_flat else Shape.UNKNOWN
    return (Part(shape, 0, size, _targets(layout)),) if layout else ()


def bounded(layout: Layout, type_: Type) -> Layout:
    is_large = sum(len(each.rows()) for each in layout) > _MOST_PARTS
    return joined(layout, size_of(type_)) if is_large else layout


def around(part: Part, inner: Layout) -> Layout:
    """The layout of a container or a smart pointer, whose elements have the `inner` one."""
    return (replace(part, targets=_targets(inner), inner=inner),) if inner else ()


def container_part(type_: Type, name: str, arguments: list[Type]) -> tuple[Part, list[int]]:
    """A part with no inner ones, and if known, each argument's offset in an element or a node."""
    shape, size, links = _CONTAINERS.get(name, (Shape.UNKNOWN, 0, 0))
    if size != size_of(type_) or not is_libstdcxx(type_):
        return Part(Shape.UNKNOWN, 0, max(0, size_of(type_))), []
    if min(map(size_of, arguments)) <= 0:
        return Part(shape if links else Shape.UNKNOWN, 0, size), []
    first, *others = arguments
    start = _aligned(links, max(map(_alignment, arguments)))
    offsets = [start, *(start + _aligned(size_of(first), _alignment(each)) for each in others)]
    return Part(shape, 0, size, stride=0 if links else size_of(first)), offsets
