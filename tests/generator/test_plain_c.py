import array
import copy
import gc
import inspect
import json
import math
import subprocess
import sysconfig
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from .conftest import HEADERS, run_bindgen


class Index:
    def __index__(self):
        return 7


def test_macros(m):
    assert ("a\0b", 120, math.inf, 5) == (m.WITH_NUL, m.LETTER, m.HUGE_NUMBER, m.AFTER_BAD_MACRO)
    assert m.NO_HANDLER is None
    assert int(m.interop.cast("intptr_t", m.SENTINEL)) == -1
    assert m.plus(1, 2) == 3
    assert m.covered(1) == 2


def test_variables_are_live(m):
    m.counter = 8
    assert (m.counter, m.read_counter(), m.banner) == (8, 8, "hello")
    m.weights[1] = 5
    assert m.weights == [1, 5, 3] and m.weights_at()[1] == 5
    with pytest.raises(AttributeError):
        m.banner = "bye"


def test_numbers(m):
    assert m.add_small(Index(), np.uint8(200)) == -49
    assert (m.halve(Fraction(1, 2)), m.halve(Index()), m.triple(1.5)) == (0.25, 3.5, 4.5)
    assert m.negate(np.True_) is False
    assert (m.next_char("a"), m.next_char(98), m.next_char(b"c")) == ("b", "c", "d")


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("add_small", (128, 0), OverflowError),
        ("add_small", (0, -1), OverflowError),
        ("add_small", (np.float32(1), 0), TypeError),
        ("add_small", ("1", 0), TypeError),
        ("halve", (1e300,), OverflowError),
        ("halve", ("1",), TypeError),
        ("triple", (None,), TypeError),
        ("negate", ("yes",), TypeError),
        ("next_char", ("ab",), TypeError),
        ("next_char", (256,), OverflowError),
        ("length", (None, None), TypeError),
        ("length", ("a\0b", None), TypeError),
        ("total", (np.zeros(2, np.float32), 2), TypeError),
        ("total", (np.zeros(4)[::2], 2), ValueError),
        ("total", (np.zeros(2, ">f8"), 2), TypeError),
        ("fill", (bytes(8), 2), TypeError),
        ("fill", (np.broadcast_to(np.int32(0), 1), 1), ValueError),
        ("shout", (b"abc",), TypeError),
        ("trace", (np.zeros(3, np.float32),), ValueError),
        ("descriptor", (2,), TypeError),
        ("first_byte", (np.array([None]),), TypeError),
    ],
)
def test_wrong_arguments(m, name, arguments, error):
    with pytest.raises(error):
        getattr(m, name)(*arguments)


def test_names(m):
    assert m.from_(in_=5, lambda_=1, self=2, len=3) == 10
    assert m.shadow(1, 2, 3, 4) == 10
    assert list(inspect.signature(m.unnamed).parameters) == ["a", "b"]
    assert (m.from_.__name__, m.point.__module__) == ("from_", "plain_c")


def test_buffers_are_not_copied(m):
    values = np.zeros(3, np.int32)
    m.fill(values, 3)
    assert values.tolist() == [0, 1, 2]
    assert m.total(array.array("d", [1, 2]), 2) == m.total([1, 2], 2) == 3
    assert (m.first_byte(b"\x07"), m.first_byte(np.ones(1, np.int16)), m.first_byte(None)) == (
        7,
        1,
        -1,
    )
    m.shout(text := bytearray(b"abc"))
    assert text == b"Abc"
    assert m.trace(np.array([[1, 2], [3, 4]], np.float32)) == 5
    assert m.trace(m.identity()) == 2


def test_dlpack_buffers(m, require):
    torch = require.module("torch")
    values = torch.zeros(4, dtype=torch.int32)
    m.fill(values[1:], 3)
    assert values.tolist() == [0, 0, 1, 2]
    with pytest.raises(ValueError, match="contiguous"):
        m.fill(values[::2], 2)


def test_refs(m):
    quotient, ratio, text, last = (m.interop.Ref(100), *(m.interop.Ref() for _ in range(3)))
    m.divide(7, 2, quotient, ratio)
    m.greeting(text)
    m.last_node(m.node(value=1, next=m.node(value=2)), last)
    gc.collect()
    assert (quotient.value, ratio.value, text.value, last.value.value) == (103, 3.5, "hi", 2)
    assert m.count_words(["a", "b"]) == 2


def test_pointer_fields_keep_their_targets(m):
    head = m.node(value=1, next=m.node(value=2), label="x" * 50, on_visit=lambda n: n + 40)
    gc.collect()
    assert (m.sum_list(head), head.label, m.visit_node(head)) == (3, "x" * 50, 41)
    second = head.next
    head.next = None
    gc.collect()
    assert (second.value, m.sum_list(head), head.on_visit(1)) == (2, 1, 41)


def test_layouts(m):
    packed = m.packed(tag="t", big=2**62, at=m.point(1, 2))
    assert (packed.tag, packed.big, packed.at.y) == ("t", 2**62, 2)
    assert {m.misalignment(each) for each in [m.aligned() for _ in range(20)]} == {0}
    bits = m.bits(small=-4, flag=1, wide=2**40 - 1)
    assert (bits.small, bits.flag, bits.wide) == (-4, 1, 2**40 - 1)
    with pytest.raises(OverflowError):
        bits.small = 4
    assert m.flexible(count=1).count == 1


def test_nested_members(m):
    shape = m.shape(sides=0x20001, name="abcd", grid=[[1], [4, 5, 6]], fixed=4)
    shape.size.h = 2.5
    shape.corners[1].y = 3
    assert (shape.low, shape.high, shape.size.h, shape.name) == (1, 2, 2.5, "abcd")
    assert shape.grid == [[1, 0, 0], [4, 5, 6]] and (m.shape_code(shape), shape.fixed) == (306, 4)
    for field, value, error in [
        ("name", "abcde", ValueError),
        ("fixed", 1, AttributeError),
        ("typo", 1, AttributeError),
    ]:
        with pytest.raises(error):
            setattr(shape, field, value)
    with pytest.raises(IndexError):
        shape.corners[2]
    with pytest.raises(TypeError):
        shape.grid = [[9], ["x"]]
    assert copy.copy(shape).grid[0][0] == 1


def test_list_of_structs_is_an_array(m):
    points = [m.point(1, 0), m.point(2, 0)]
    m.shift_all(points, 2)
    assert [each.x for each in points] == [11, 12]


def test_function_pointers(m):
    native = m.pick_handler()
    assert (native(4), m.apply(native, 5), m.apply(m.twice, 6)) == (8, 10, 12)
    assert m.through_union(lambda e: m.either(real=e.real * 2)) == 3


def test_rarer_types(m):
    assert (m.ORIGIN.y, m.WIDE, m.second("aé"), hasattr(m, "A_LIST")) == (4, "wide", "é", False)
    values = np.array([1 + 1j], np.complex64)
    assert (m.turn(1j, values), values[0], m.square(-(2**60))) == (-1, 2 + 2j, 2**120)
    assert m.pick(x_=2, y=3, x=1, arg2=0) == 7
    assert m.trace(np.array([[1, 2], [3, 4]], np.float32)) == 5


def test_char_pointer_field_takes_text_or_a_buffer(m):
    stream = m.stream(self=1, next=(room := bytearray(3)), users=2)
    m.put(stream)
    assert (stream.self, stream.users, room) == (1, 2, b"!\0\0")
    stream.next = "ab"
    m.put(stream)
    assert stream.next == "b"


def test_variadic(m):
    out = bytearray(40)
    size = m.format(out, 40, "%d %s %.1f %llu", -5, "é", 2.5, m.interop.cast("uint64_t", 2**63))
    assert out[:size].decode() == f"-5 é 2.5 {2**63}"
    assert out[: m.format(out, 40, "%.1f %d", np.float32(0.5), np.int8(3))] == b"0.5 3"


def test_foreign_types_are_handles(m):
    assert (m.descriptor(m.error_stream()), m.has_place(None)) == (2, 0)
    assert (m.size_of(None), m.size_of(m.stat(st_size=3))) == (-1, 3)


def test_report_accounts_for_what_is_not_bound():
    report = json.loads(run_bindgen("report", HEADERS / "plain_c.h", "--json").stdout)
    by_name = {entry["name"]: entry for entry in report}
    assert set(report[0]) == {"name", "facts", "kind", "location", "reason", "status"}
    assert [name for name, entry in by_name.items() if entry["status"] == "unsupported"] == [
        "has_place",
    ]
    for name in ("never_defined", "calls_missing"):
        assert by_name[name]["status"] == "skipped"
        assert "not exported: no library defines never_defined" in by_name[name]["reason"]
    assert by_name["OPEN_BLOCK"]["status"] == "skipped"
    assert any("counted by" in fact for fact in by_name["total"]["facts"])
    assert by_name["halve"]["location"].endswith("plain_c.h:25")


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_the_support_code_has_no_pointer_that_gcc_14_refuses(m):
    strict = ("incompatible-pointer-types", "int-conversion", "implicit-function-declaration")
    command = ["cc", "-fsyntax-only", *(f"-Werror={each}" for each in strict)]
    command += ["-DPy_LIMITED_API=0x030B0000", f"-I{sysconfig.get_paths()['include']}"]
    native = Path(m.__file__).parent / "_native"
    subprocess.run([*command, native / "bindgen_module.c", native / "entries.c"], check=True)
