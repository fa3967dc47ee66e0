"""Overloads, lengths, changes to containers, and lent pointers, in each of their forms."""

import array
import gc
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
    assert (m.Sealed(5).next, m.Secretive(5).twice, m.Secretive().twice) == (6, 10, 2)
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
        (lambda n: m.scale(np.ones(2), 2, n), 2, None),
        (lambda n: m.declared([4, 5], n), 2, 5),
        (lambda n: m.Packet("abcdef", 6).copy_to(bytearray(4), ref(n)), 4, None),
    ]:
        assert call(most) == expected
        with pytest.raises(ValueError, match=f"is {most + 1}, but this has only {most} "):
            call(most + 1)
    with pytest.raises(ValueError, match="has only 3 elements"):
        m.dot(ones, ones, 2**64 - 1)
    m.wipe(ones, 8, 3)
    for count in (4, 2**61):
        with pytest.raises(ValueError, match=rf"size is 8 \(times {count}\), but this has only 24"):
            m.wipe(ones, 8, count)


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
        void receive(void *b, void *buf, int len);
        void decode(char *str, int str_size, int *str_len);
        void begin(const unsigned char *chunk_name, unsigned length);
        void prepare(const char *zSql, int nByte);
        void names(int n, unsigned *buffers);
        """
    )
    rows = json.loads(run_bindgen("report", preset, "--json").stdout)
    facts = {row["name"]: [it for it in row["facts"] if "counted" in it] for row in rows}
    cautioned = {row["name"] for row in rows if "`buffer`" in row["reason"]}
    assert cautioned == {"create", "allocate", "append", "begin"}
    assert {name: listed for name, listed in facts.items() if listed} == {
        "rows": ["cells: counted by h (attribute)"],
        "store": ["to: counted by room (attribute)"],
        "pack": ["dest: counted by destLen (names)", "source: counted by sourceLen (names)"],
        "load": ["code: counted by size in bytes (names)"],
        "copy": ["dst: counted by n (names)", "src: counted by n (names)"],
        "receive": ["buf: counted by len (names)"],
        "decode": ["str: counted by str_size (names)"],
        "prepare": ["zSql: counted by nByte (names)"],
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


def test_a_container_reference_refuses_changes(m):
    store = m.Store(named={"a": 1})
    for change in [
        lambda: store[0].append(2),
        lambda: next(iter(store)).clear(),
        lambda: store.all_named().pop("a"),
        lambda: setattr(store.all_named()["a"], "n", 2),
        lambda: m.shared_ids().add(2),
    ]:
        with pytest.raises(m.interop.ConstError):
            change()
    assert json.dumps(store[0]) == "[1]" and m.shared_ids() == {1}
    # C++ could not change the original through a const reference either.
    assert type(store.first_row()) is list


def test_augmented_assignment_reaches_a_field_or_raises(m):
    store = m.Store(numbers=[1], ids={1, 2})
    before = store.numbers
    store.numbers += (2,)
    store.numbers *= 2
    store.tallies += [m.Tally(3)]
    store.named |= {"a": m.Tally(4)}
    store.ids -= {1}
    store[0] += [5]
    assert (store.numbers, before, store.ids, store.rows) == ([1, 2, 1, 2], [1], {2}, [[1, 5]])
    assert (store.tallies[0].n, store.named["a"].n) == (3, 4)
    with pytest.raises(m.interop.ConstError):
        before += [3]
    with pytest.raises(m.interop.ConstError):
        store.rows[0] += [3]


def test_indexing_a_field_copies_one_element(m):
    store = m.Store(tallies=range(1000), named={str(n): n for n in range(1000)})
    place, before = 5, m.Tally.copies
    # These stay out of `assert`, which pytest rewrites to keep each part's value.
    found = [
        store.tallies[place].n,
        store.tallies[-1].n,
        store.tallies[np.int64(place * 2) + 1].n,
        store.tallies[len(store.tallies) - 2].n,
        [each.n for each in store.tallies[1:3]],
        store.named[f"{place}"].n,
        store.named.get("7").n,
        store.named.get("none", 0),
        "8" in store.named,
        "none" not in store.named,
    ]
    assert found == [5, 999, 11, 998, [1, 2], 5, 7, 0, True, True]
    assert m.Tally.copies - before == 9


def test_an_indexed_field_acts_as_its_snapshot(m):
    store = m.Store(range(200), range(9), {str(n): n for n in range(9)}, bits=[0, 1] * 100)
    store.add_boxes(9)
    found = store.numbers[::-50], store.bits[1], store.boxes[0].x, 7 in store.numbers
    assert found == ([199, 149, 99, 49], True, 8, True)
    for error, read in [
        (IndexError, lambda: store.numbers[200]),
        (IndexError, lambda: store.numbers[-201]),
        (TypeError, lambda: store.numbers["1"]),
        (KeyError, lambda: store.named["none"]),
        (KeyError, lambda: store.named[b"1"]),
        (KeyError, lambda: store.named[1]),
        (m.interop.ConstError, lambda: setattr(store.tallies[0], "n", 1)),
    ]:
        with pytest.raises(error):
            read()
    with pytest.raises(m.interop.ConstError):
        store.numbers[0] += 1
    # Any other use gets the real list.
    kept = (store.numbers, 0)[0], [store.numbers][0], (lambda len: len(store.numbers))(lambda x: x)
    store.numbers = []
    assert all(isinstance(each, list) and each == [*range(200)] for each in kept)
    m.interop.close(store)
    with pytest.raises(ValueError, match="closed"):
        store.tallies[0]


def test_bit_proxies_are_bools(m):
    flags = m.Flags()
    flags[2] = True
    assert [flags[n] for n in range(4)] == [False, False, True, False]
    assert m.first_bit(m.Store(bits=[False])) is False


def test_keys_without_std_hash_are_not_quadratic(m):
    count = 1000
    for make, key in [
        (m.sorted_labels, m.Sorted),
        (m.reversed_labels, m.Reversed),
        (m.hashed_labels, m.Hashed),
        (m.paired_labels, lambda *fields: (m.Paired(*fields), 0)),
    ]:
        m.comparisons = 0
        first, second = make(count), make(count)
        assert len(first) == count and first == second
        assert m.comparisons < 100 * count
        del second
        assert key(7, 1) in first and key(count, 0) not in first
    changed = m.Sorted(1, 0)
    table = {changed: 1, m.Sorted(2, 0): 2}
    changed.id = 2
    assert table[m.Sorted(2, 5)] == 2 and hash(changed) == hash(m.Sorted(2, 0))


def test_writes_through_a_span_take_effect(m):
    signal = m.Signal()
    signal.view()[0] = 4
    signal.window[-1] = 6
    signal.halves()[1][0] = 5
    signal.as_const().view()[0] += 3
    signal.spot_view()[0].x = 9
    assert (signal.samples, signal.spots[0].x, m.second(signal.view())) == ([7, 5, 6], 9, 5)
    numbers = np.arange(3, dtype=np.int32)
    m.tail(numbers)[:] = 8, 9
    assert numbers.tolist() == [0, 8, 9]
    rest = m.tail(array.array("i", [1, 2]))
    gc.collect()
    assert rest == [2] and type(signal.const_view()) is list
    with pytest.raises(IndexError):
        rest[1] = 0


def test_a_span_that_cannot_be_live_refuses_writes(m):
    ref = m.interop.Ref(array.array("i", [1, 2]))
    m.skip_one(ref)
    copies = m.Signal().word_view(), m.view_of(m.interop.Ref([1])), ref.value
    assert copies == (["a"], [1], [2])
    for copy in copies:
        with pytest.raises(m.interop.ConstError):
            copy[0] = copy[0]


def test_lent_memory_raises_once_its_owner_is_closed(m):
    ffi, cast = m.interop.ffi, m.interop.cast
    with m.Signal() as signal:
        data, raw, address = signal.data(), signal.raw(), signal.address()
        things = [data, m.data_of(signal), signal.start, signal.each()[0], address[0], data[0:2]]
        things += [data + 1 - 1, cast("double *", data), ffi.cast("double *", data)]
        things += [signal.view(), signal.window, signal.halves()[0], signal.square[0]]
        uses = [lambda each=each: each[0] for each in things]
        uses += [
            lambda: data.__setitem__(0, 1) or 1,
            lambda: ffi.unpack(data, 1)[0],
            lambda: np.frombuffer(ffi.buffer(data, 8))[0],
            lambda: ffi.string(cast("char *", raw)) == b"hi",
            lambda: m.dot(data, things[9], 1),
            lambda: m.second_of_each([data]) - 1,
            lambda: m.text_length(raw) - 1,
            lambda: m.Grid().second_byte(raw) == ord("i"),
            lambda: m.first_of(address),
            lambda: m.first_of([data]),
        ]
        assert [use() for use in uses] == [1] * len(uses)
    for use in uses:
        with pytest.raises(ValueError, match="closed"):
            use()
    assert "closed" in repr(data) and "closed" in repr(things[9])


def test_a_lent_pointer_acts_as_cffis(m):
    ffi, signal = m.interop.ffi, m.Signal()
    data = signal.data()
    assert isinstance(data, ffi.CData) and ffi.typeof(data) is ffi.typeof("double *")
    assert data == signal.start != ffi.NULL and {data: 1}[signal.start] and data < data + 1
    assert ((2 + data) - data, list(data[1:3])) == (2, [2, 3])
    assert ffi.cast("double *", int(m.interop.cast("uintptr_t", data))) == data
    ffi.memmove(data, np.array([9.0]), 8)
    # A buffer cannot raise, so it keeps the memory.
    memory = ffi.buffer(data, 16)
    m.interop.close(signal)
    assert np.frombuffer(memory).tolist() == [9, 2]


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
