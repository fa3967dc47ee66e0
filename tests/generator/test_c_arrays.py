"""Pointers to several structs, trailing arrays, `buffer` on results and fields, and literals."""

import array
import copy
import gc

import numpy
import pytest

from .conftest import HEADERS


@pytest.fixture(scope="module", params=["c", pytest.param("c++", marks=pytest.mark.slow)])
def m(request, bind):
    name = "c_arrays" if request.param == "c" else "c_arrays_in_cpp"
    return bind(HEADERS / "c_arrays.toml", "-x", request.param, "--name", name)


@pytest.fixture
def macros(m):
    if m.__name__ != "c_arrays":
        pytest.skip("C++ has no compound literals")
    return m


def pairs(corners):
    return [(each.x, each.y) for each in corners]


def test_a_pointer_to_structs_is_indexed(m):
    first = m.corners()
    assert first[0] is first and first[numpy.int8(2)].y == 3
    assert pairs(first[1:3]) == [(4, 0), (0, 3)]
    assert m.with_corners(lambda corners, count: corners[count - 1].y) == 3


def test_an_element_is_written_in_place_unless_it_is_const(m):
    m.corners()[1] = m.corner(5, 6)
    assert pairs([m.fixed_corners()[1]]) == [(5, 6)]
    m.corners()[1].x, m.corners()[1].y = 4, 0
    with pytest.raises(m.interop.ConstError):
        m.fixed_corners()[1].x = 9
    with pytest.raises(m.interop.ConstError):
        m.fixed_corners()[1] = m.corner()
    assert m.corners()[1].x == 4


def test_what_needs_the_unknown_length_is_refused(m):
    with pytest.raises(IndexError, match="cannot be negative"):
        m.corners()[-1]
    with pytest.raises(ValueError, match="needs an end"):
        m.corners()[1:]
    with pytest.raises(TypeError, match="not iterable"):
        list(m.corners())
    with pytest.raises(IndexError, match="one struct"):
        m.corner()[1]


def test_an_element_ends_with_the_callback(m):
    seen = []
    m.with_corners(lambda corners, count: seen.append(corners[1]) or 0)
    with pytest.raises(ValueError, match="callback"):
        pairs(seen)


def test_a_trailing_array_with_no_rule(m):
    trace = m.trace_new()
    trace.samples[1] = 5
    assert m.interop.ffi.unpack(trace.samples, 3) == [10, 5, 12]
    with pytest.raises(IndexError, match="cannot be negative"):
        trace.samples[-1]
    with pytest.raises(IndexError, match="cannot be negative"):
        trace.samples[-1] = 0


def test_a_struct_that_python_made_has_no_room_after_it(m):
    assert (m.trace(3).samples, m.note(5).text) == ((), "")
    assert len(m.counted_trace(3).samples) == len(copy.copy(m.counted_trace_new()).samples) == 0
    assert len(m.board(3).pegs) == 1


def test_fields_have_lengths_bounds_and_iteration(m):
    shape = m.triangle()
    assert pairs(shape.corners) == [(0, 0), (4, 0), (0, 3)] and shape.corners[-1].y == 3
    assert (shape.names, shape.label, shape.recent) == (["a", "b"], "x\0y", [7, 8])
    assert shape.weights == [1, 2, 3, 4, 5, 6]
    assert m.counted_trace_new().samples == [10, 11, 12]
    assert m.board_new().pegs[2].y == 3
    with pytest.raises(IndexError):
        shape.corners[3]


def test_a_length_is_never_negative_or_beyond_an_array(m):
    shape = m.outline(recent_count=9, name_count=5, label_size=4)
    assert (len(shape.recent), shape.names, shape.label) == (4, [], "")
    shape.recent_count = -1
    assert shape.recent == []


def test_assigning_a_pointer_sets_its_length(m):
    shape = m.outline(corners=[m.corner(1, 2), m.corner(3, 4)], names=["one"], label="tag")
    gc.collect()
    assert (shape.count, shape.name_count, shape.label_size) == (2, 1, 3)
    assert (pairs(shape.corners), shape.names, shape.label) == ([(1, 2), (3, 4)], ["one"], "tag")
    with pytest.raises(OverflowError):
        shape.corners = [m.corner()] * 256
    shape.corners = m.corners_copy(3)
    assert pairs(shape.corners) == pairs(m.triangle().corners)
    shape.corners = None
    assert shape.count == 0


def test_a_view_is_passed_back(m):
    shape = m.triangle()
    assert m.sum_of_x(shape.corners, 3) == 4
    assert m.total_length(shape.names) == m.total_length(["", "ab"]) == 2
    with pytest.raises(ValueError, match="count is 4"):
        m.sum_of_x(shape.corners, 4)


def test_results_have_lengths(m):
    image = m.image([1, 2, 3, 4])
    pixels = m.image_pixels(image)
    pixels[-1], numpy.asarray(pixels)[0] = 9, 7
    assert m.image_bytes(image) == bytes(pixels) == b"\7\2\3\11"
    assert (m.word(1), m.word(0)) == ("a\0b", None)
    m.interop.close(image)
    with pytest.raises(ValueError, match="closed"):
        bytes(pixels)


def test_an_owned_array_lasts_as_long_as_its_elements(m, alive):
    assert (m.bytes_new(), alive()) == (b"hi", 0)
    last = m.corners_copy(3)[-1]
    assert (last.y, alive()) == (3, 1)
    del last
    assert alive() == 0


def test_an_array_that_comes_through_a_parameter(m, alive):
    found = m.corners_find(1)
    assert (pairs(found), alive()) == ([(0, 0), (4, 0)], 1)
    del found
    with pytest.raises(m.interop.StatusError):
        m.corners_find(3)
    gc.collect()
    assert alive() == 0
    with m.triangle() as shape:
        names = m.outline_names(shape)
        assert names == ["a", "b"]
    with pytest.raises(ValueError, match="closed"):
        names[0]


def test_an_owned_array_that_the_program_frees(m, alive):
    corners = m.corners_copy(2)
    m.give_back(corners)
    with pytest.raises(ValueError, match="closed"):
        corners[0]
    del corners
    assert alive() == 0


def test_what_is_in_a_compound_literal_is_copied(macros):
    m = macros
    made = [(m.DESCRIBE(n), m.CORNER(n, 2), m.TRIPLE(n), m.SEGMENT(n)) for n in (1, 5)]
    assert [(text, c.x, list(triple), pairs(segment)) for text, c, triple, segment in made] == [
        ("code 1", 1, [1, 2, 3], [(0, 0), (1, 1)]),
        ("code 5", 5, [5, 10, 15], [(0, 0), (5, 5)]),
    ]


def test_a_literal_that_is_only_an_argument_changes_nothing(macros):
    first = macros.IMAGE_FOR(1)
    macros.IMAGE_FOR(2)
    assert first.pixels[0] == 2


def test_what_would_point_at_a_literal_is_not_bound(macros):
    assert not {"LINE", "UNIT_LINE", "ORIGIN"} & {*dir(macros)} and macros.UNIT.y == 1


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_a_struct_under_an_array_rule_has_a_view(m):
    tile = m.tile(2, 3, range(6))
    view = numpy.asarray(tile)
    view[1, 0] = 9
    assert m.tile_at(tile, 3) == 9
    del tile
    gc.collect()
    assert view.tolist() == [[0, 1, 2], [9, 4, 5]]


def test_a_length_cannot_outgrow_its_array(m):
    shape = m.outline(corners=[m.corner(1, 2), m.corner(3, 4)])
    with pytest.raises(ValueError, match="grow beyond 2"):
        shape.count = 3
    shape.count = 1
    assert pairs(shape.corners) == [(1, 2)]
    with pytest.raises(ValueError, match="grow beyond 1"):
        m.outline(corners=[m.corner()], count=2)


def test_none_is_no_buffer_where_the_header_forbids_null(m):
    assert m.first_byte(b"a") == 97
    with pytest.raises(TypeError):
        m.first_byte(None)


def test_a_shared_length_cannot_outgrow_either_array(m):
    short, long = array.array("i", [1, 2]), array.array("i", [1, 2, 3])
    series = m.series(short, short)
    with pytest.raises(ValueError, match="grow beyond 2"):
        series.ys = long
    series.xs = None
    series.ys = series.xs = long
    assert series.xs == series.ys == [1, 2, 3]
