"""Overloads, lengths, changes to containers, and lent pointers, in each of their forms."""

import array
import gzip
import io
import json
import os

import numpy as np
import pytest

from .conftest import run_bindgen
from .test_containers import OnlyDLPack

TEXT = "long enough to live on the heap, not inline"


def test_rvalue_members_leave_a_named_object_whole(m):
    draft = m.Draft()
    assert draft.dereference() == draft.dereference() == TEXT
    assert draft.add("!") == draft.text == TEXT + "!"
    assert (draft.signed_by("me").text, draft.text) == ("me", TEXT + "!")
    ticket = m.Ticket()
    assert (ticket.look(), ticket.look()) == (7, 7)
    # What cannot be copied is moved from, as it is when passed by value.
    assert (ticket.take(), ticket.take()) == (7, 0)


def test_constraints_select_constructors_statics_and_operators(m):
    assert (m.WholeScale(1).made, m.WholeScale(1, 2).made, m.RealScale(1.0).made) == (2, 3, 1)
    assert (m.WholeScale.width(), m.RealScale.width()) == (1, 0.5)
    assert m.WholeScale(1, 2) % 2 == 1
    assert not m.WholeScale(1) and m.RealScale(1.0)
    for unmet in (lambda: m.RealScale(1.0, 2.0), lambda: m.RealScale(1.0) % 2.0):
        with pytest.raises(TypeError):
            unmet()


def test_an_enum_class_is_a_number_only_as_a_last_resort(m):
    foot = m.Unit.foot
    assert (m.Quantity(foot).made, m.Ruler(foot).made, m.Ruler(1).read(foot)) == (2, 2, 2)
    assert (m.each_of([foot]), m.alternative(foot)) == (2, 1)
    assert (m.Ruler(m.plain).made, m.each_of([m.plain]), m.alternative(m.plain)) == (1, 1, 0)
    assert m.only_number(foot) == 1


@pytest.mark.parametrize(
    "number", [np.complex64(1 + 2j), np.complex128(1 + 2j), np.clongdouble(2j), np.array(1 + 2j)]
)
def test_a_complex_is_no_real_number(m, number):
    for call in (m.real, m.single, m.Level, lambda x: m.reals([x]), lambda x: m.reals(x.ravel())):
        with pytest.raises(TypeError, match="expected float"):
            call(number)
    assert (m.domain(number), m.domain(number.real), m.real(number.imag)) == (2, 1, 2)


def test_initialisers_see_the_fields_given(m):
    plan = m.plans.Plan(5)
    assert (plan.each, plan.shares, plan.ends, plan.is_odd) == (20, [20] * 5, [20, 100], 1)
    given = m.plans.Plan(2, each=7, id=-1)
    assert (given.name, given.shares, given.ends, given.id) == ("plan", [7, 7], [7, 14], -1)
    # An initialiser runs once, and only for a field that is not given.
    assert m.plans.Plan(1).id == plan.id + 1
    assert (m.RealExtent().high, m.RealExtent(low=0.5).high) == (3, 2.5)
    assert (m.Padded().margin, m.Padded(low=4).margin, m.Padded(high=1).margin) == (6, 12, 2)


def test_text_with_a_length_takes_any_bytes(m):
    data = b"a\0b\0"
    kinds = (bytes, bytearray, memoryview, bytes.decode, lambda it: array.array("h", it))
    for kind in (*kinds, lambda it: OnlyDLPack(np.frombuffer(bytearray(it), np.uint8))):
        assert m.Packet(kind(data), 4).bytes == "a\0b\0"
        with pytest.raises(ValueError, match=r"'data': size is 6, but this has only [45] bytes"):
            m.Packet(kind(data), 6)
    packet = m.Packet("\N{EURO SIGN}", 3)
    packet.append("to the end")
    packet.append(memoryview(b"!?")[:1])
    assert packet.bytes == "\N{EURO SIGN}to the end!"
    with pytest.raises(ValueError, match="has a NUL in it"):
        packet.append(data)
    with pytest.raises(ValueError, match="NUL"):
        m.font("a\0b", 1)


def test_a_length_beyond_its_buffer_is_refused(m):
    ones, ref = np.ones(3), m.interop.Ref
    for call, most, expected in [
        (lambda n: m.dot(ones, np.ones(9), n), 3, 1),
        (lambda n: m.dot(np.ones(9), [1, 2, 3], n=n), 3, 3),
        (lambda n: m.dot(OnlyDLPack(ones), np.ones(9), np.int8(n)), 3, 1),
        (lambda n: m.dot(ref(2.0), ones, n), 1, 2),
        (lambda n: m.clear(n, np.ones(2, np.int32)), 8, None),
        (lambda n: m.last_x([m.Spot(1), m.Spot(2)], n), 2, 2),
        (lambda n: m.last_argument(n, ["a", "b"]), 2, "b"),
        (lambda n: m.last_wide("ab", n), 3, 0),
        (lambda n: m.declared([4, 5], n), 2, 5),
        (lambda n: m.Packet("abcdef", 6).copy_to(bytearray(4), ref(n)), 4, None),
    ]:
        assert call(most) == expected
        with pytest.raises(ValueError, match=f"is {most + 1}, but this has only {most} "):
            call(most + 1)
    with pytest.raises(ValueError, match="has only 3 elements"):
        m.dot(ones, ones, 2**64 - 1)


def test_a_doubtful_length_is_not_checked(m):
    result = m.interop.Ref(0)
    assert (m.font("Mono", 12), m.prefix("a", "a", 99), m.count_to(result, 9)) == (12, 0, None)
    m.add_up([1, 2, 3], result, 3)
    assert result.value == 6
    ones = np.ones(4)
    assert m.dot(m.interop.ffi.from_buffer("double[]", ones)[0:1], ones, 4) == 1


def test_the_report_gives_each_evident_length(tmp_path):
    preset = tmp_path / "counted.toml"
    preset.write_text('[module]\nheaders = ["counted.h"]\ncheck_symbols = false\n')
    (tmp_path / "counted.h").write_text(
        """#include <stddef.h>
        #define ACCESS(mode, p, n) __attribute__((access(mode, p, n)))
        void rows(int h, int w, const double cells[h][w]);
        void store(char *to, int room) ACCESS(write_only, 1, 2); /* As in read_only, 1, 2) */
        void plain(char *to, int room);
        void pack(unsigned char *dest, size_t *destLen, const void *source, long sourceLen);
        /** The size is in bytes. */
        void load(const float *code, size_t size);
        void create(const char *file, size_t file_size);
        void *allocate(void *user_data, size_t size);
        void copy(void *dst, const void *src, size_t n);
        void append(char *dst, const char *src, size_t n);
        void names(int n, unsigned *buffers);
        """
    )
    rows = json.loads(run_bindgen("report", preset, "--json").stdout)
    facts = {row["name"]: [it for it in row["facts"] if "counted" in it] for row in rows}
    assert [row["name"] for row in rows if "`buffer`" in row["reason"]] == [
        "create",
        "allocate",
        "append",
    ]
    assert {name: listed for name, listed in facts.items() if listed} == {
        "rows": ["cells: counted by h (attribute)"],
        "store": ["to: counted by room (attribute)"],
        "pack": ["dest: counted by destLen (names)", "source: counted by sourceLen (names)"],
        "load": ["code: counted by size in bytes (names)"],
        "copy": ["dst: counted by n (names)", "src: counted by n (names)"],
        "names": ["buffers: counted by n (names)"],
    }


@pytest.mark.parametrize("wrap", [lambda it: it, memoryview, OnlyDLPack])
def test_a_transposed_array_is_refused(m, wrap):
    rows, grid = np.arange(6.0).reshape(2, 3), m.Grid()
    calls = [m.second, grid.second_byte, m.Grid, lambda it: m.second_of_each([it])]
    for call in (*calls, lambda it: m.dot(it, it, 1), lambda it: setattr(grid, "cells", it)):
        with pytest.raises(ValueError, match=r"column-major.*ascontiguousarray"):
            call(wrap(rows.T))
    assert (m.second(wrap(rows)), m.second(wrap(rows[:1].T))) == (1, 1)


def pipe_of(data, *mode, **options):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return open(reading, *mode, **options)


FILES = {
    "bytes": io.BytesIO,
    "text": lambda data: io.StringIO(data.decode()),
    "utf-16": lambda data: io.TextIOWrapper(io.BytesIO(data.decode().encode("utf-16")), "utf-16"),
    "gzip": lambda data: gzip.open(io.BytesIO(gzip.compress(data))),  # noqa: SIM115
    "pipe": lambda data: pipe_of(data, "rb"),
    "raw pipe": lambda data: pipe_of(data, "rb", buffering=0),
    "text pipe": lambda data: pipe_of(data, encoding="utf-8"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_stream_gives_back_what_it_read_ahead(m, kind):
    long, euro = "\N{EURO SIGN}" * 700, "\N{EURO SIGN}".encode()
    with FILES[kind](f"1 22 333\n{long}\n\N{EURO SIGN}!\nrest".encode()) as file:
        assert [m.next_int(file) for _ in range(3)] == [1, 22, 333]
        assert (m.next_line(file), m.next_line(file)) == ("", long)
        assert bytes(m.next_byte(file) for _ in euro) == euro
        assert m.next_line(file) == "!"
        assert file.read() in ("rest", b"rest")
    with FILES[kind](b"a" * 255 + b"bc") as file:
        assert m.skip_and_unget(file, 256)
        assert m.next_line(file) == "bc"


@pytest.mark.parametrize("kind", ["bytes", "text", "gzip"])
def test_a_kept_stream_gives_back_when_it_ends(m, kind):
    file = FILES[kind](b"1 2 3")
    with m.Scanner(file) as scanner:
        assert (scanner.next(), scanner.next()) == (1, 2)
    assert file.read() in (" 3", b" 3")
    file.seek(0)
    with m.Scanner(file) as scanner:
        scanner.next()
        file.seek(2)
    assert m.next_int(file) == 2
    file.seek(0)
    with m.Scanner(file) as scanner, file:
        assert scanner.next() == 1


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
