"""Eigen with no rules, `array` rules, and `arrays = "numpy"`."""

import gc
import os
import weakref

import numpy as np
import pytest

from .test_entries import python_frames

GRID = np.arange(6.0).reshape(2, 3)
LAYOUTS = {
    "rows": GRID,
    "columns": np.asfortranarray(GRID),
    "sliced": np.arange(6.0).repeat(2).reshape(2, 6)[:, ::2],
    "reversed": GRID[::-1, ::-1].copy()[::-1, ::-1],
    "list": GRID.tolist(),
    "integers": GRID.astype("int32"),
    "big-endian": GRID.astype(">f8"),
    "unaligned": np.frombuffer(b"\0" + GRID.tobytes(), offset=1).reshape(2, 3),
}


@pytest.fixture(scope="module", autouse=True)
def eigen(require):
    require.header("eigen3/Eigen/Core", "libeigen3-dev")


def address(array):
    return array.__array_interface__["data"][0]


def churn():
    """Reuses memory that was freed, so that a stale view would show it."""
    return [np.full(size, -7.0) for size in range(1, 12) for _ in range(20)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_const_matrices_take_any_layout(m, layout):
    given = LAYOUTS[layout]
    for function in (m.echo, m.echo_rows, m.echo_fixed):
        assert function(given).tolist() == GRID.tolist()
    assert m.corner(given) == m.top_right(given) == 2
    assert m.bottom_right(given) == 5


def test_vectors_have_one_axis_and_their_dtype(m):
    for given in ([1, 2, 3], (1.0, 2, 3), np.array([1.0, 2, 3]), np.array([[1], [2], [3]])):
        made = m.doubled(given)
        assert (made.tolist(), made.dtype, made.flags.writeable) == ([2, 4, 6], "float64", True)
    assert m.conjugated([1j, 2]).tolist() == [-1j, 2]
    assert m.echo_fixed(GRID).dtype == "float32"
    assert m.echo(np.broadcast_to(3.0, (2, 2))).tolist() == [[3, 3], [3, 3]]
    assert m.echo(np.zeros((0, 4))).shape == (0, 4)
    assert m.echo_small([]).shape == (0,)


def test_a_wrong_size_or_element_is_an_error(m):
    for given in ([1, 2], np.zeros(4), np.zeros((3, 3)), 1.0, "abc", [1j, 2, 3], None):
        with pytest.raises(TypeError):
            m.doubled(given)
    with pytest.raises(ValueError, match=r"shape \(2, 3\), got one of \(3, 2\)"):
        m.echo_fixed(GRID.T)
    with pytest.raises(TypeError):
        m.echo([[1, 2], [3]])
    with pytest.raises(ValueError, match="longer"):
        m.bounded(np.zeros(5))
    for given in ([300], np.array([300])):
        with pytest.raises(OverflowError):
            m.echo_small(given)
    for given in ([1.5], np.array([1.5])):
        with pytest.raises(TypeError):
            m.echo_small(given)


def test_size_and_dtype_choose_an_overload(m):
    assert [m.axes(np.zeros(size)) for size in (2, 3, 2)] == [2, 3, 2]
    assert (m.axes([1.0, 2]), m.axes([1.5, 2, 3]), m.axes([1, 2, 3])) == (2, 3, -3)
    assert m.axes(np.zeros(3, "int32")) == -3


def test_a_result_by_value_is_moved(m):
    for function in (m.ramp, m.series):
        made = function(1000)
        assert address(made) == m.last_address
    assert m.ramp(3).tolist() == [0, 1, 2]


def test_a_const_view_copies_only_what_does_not_fit(m):
    columns, vector = np.asfortranarray(np.zeros((4, 3)))[:2], np.zeros(4)
    vector.flags.writeable = False
    m.corner(columns)
    assert m.last_address == address(columns)
    m.last_of(vector)
    assert m.last_address == address(vector)
    assert m.last_of(np.arange(6.0)[::2]) == 4


def test_a_mutable_view_writes_in_place_or_refuses(m):
    fitting = [(m.mark, "F"), (m.mark_rows, "C"), (m.mark_any, "C"), (m.mark_mapped, "F")]
    for function, order in fitting:
        matrix = np.zeros((2, 3), order=order)
        function(matrix)
        assert matrix.tolist() == [[0, -1, 0], [0, 0, 0]]
    frozen = np.zeros((2, 2), order="F")
    frozen.flags.writeable = False
    for given in (np.zeros((2, 3), "float32", order="F"), [[0.0, 0.0]], frozen, GRID.copy()):
        with pytest.raises(TypeError):
            m.mark(given)
    with pytest.raises(ValueError, match="column-major"):
        m.mark(GRID.copy())
    with pytest.raises(TypeError, match="contiguous"):
        m.negate(np.zeros(6)[::2])
    with pytest.raises(TypeError):
        m.mark_mapped(np.zeros((4, 3), order="F")[:2])


def test_a_reference_to_a_matrix_takes_an_array_or_a_ref(m):
    point = np.array([0.0, 3, 4])
    m.normalise(point)
    assert point.tolist() == [0, 0.6, 0.8]
    grown = m.interop.Ref([1, 2])
    m.append(grown, 3)
    assert grown.value.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="pass a Ref"):
        m.append(np.zeros(2), 3)
    with pytest.raises(TypeError):
        m.normalise([0, 3, 4])


def test_a_returned_view_keeps_what_it_views(m):
    views = [m.tail([1, 2, 3]), m.tail(np.arange(8.0)[::2]), m.tail(np.arange(3.0))]
    views.append(m.computed([1, 2]))
    churn()
    assert [each.tolist() for each in views] == [[2, 3], [4, 6], [1, 2], [3, 6]]
    assert not any(each.flags.writeable for each in views)


def test_arrays_nest_in_containers(m):
    assert [each.tolist() for each in m.corners({2: [4, 5, 6], 1: np.ones(3)})] == [
        [1, 1, 1],
        [4, 5, 6],
    ]
    assert (m.maybe(None), m.maybe([1]).tolist()) == (None, [1])
    with pytest.raises(ValueError, match="read-only"):
        m.Model().path[0][0] = 1


def test_an_override_writes_to_and_resizes_its_arrays(m):
    class Scaled(m.Residual):
        def evaluate(self, values, jacobian):
            values *= [2, 3]
            if jacobian is not None:
                jacobian.resize((3, 2), refcheck=False)
                jacobian[:] = [[1, 0], [1, 1], [0, 2]]

    assert m.linearised(Scaled(), False).tolist() == [[2], [3]]
    assert m.linearised(Scaled(), True).tolist() == [[2], [5], [6]]


def test_a_template_on_a_base_takes_arrays(m):
    assert (m.doubled_sum([1, 2]), m.doubled_sum(np.eye(2))) == (6, 4)


def test_callbacks_get_arrays_that_they_may_keep(m):
    seen = []

    def objective(x, gradient):
        seen.append(x)
        gradient[:] = x / 2
        return 0

    assert m.descend(objective, [2, 4]).tolist() == [1, 2]
    m.Model().visit(lambda model: seen.append(model.origin))
    churn()
    assert [each.tolist() for each in seen] == [[2, 4], [1, 2, 3]]
    assert m.twice(lambda point: point + 1, [0, 1, 2]).tolist() == [2, 3, 4]


def test_fields_and_references_are_views(m):
    model = m.Model()
    model.weights[0, 2] = 4
    model.write()[1, 0] = 6
    model.column(1)[0] = 2
    model.origin += 1
    model.history[1] = 9
    assert model.read().tolist() == model.find(True).tolist() == [[1, 2, 4], [6, 1, 0]]
    assert (model.origin.tolist(), model.history.tolist()) == ([2, 3, 4], [1, 9])
    assert model.find(False) is None
    for view in (model.read(), model.frozen().weights):
        with pytest.raises(ValueError, match="read-only"):
            view[0, 0] = 1


def test_a_part_of_a_matrix_is_a_view_and_an_expression_is_evaluated(m):
    model = m.Model()
    model.row(1)[2] = 5
    assert model.turned().tolist() == [[1, 0], [0, 1], [0, 5]]
    assert not model.turned().flags.writeable
    assert m.Model().tripled().tolist() == [[3, 0, 0], [0, 3, 0]]


def test_a_view_keeps_its_owner(m, alive):
    with m.Model() as model:
        row = model.weights[0]
    del model
    assert (alive(), row.tolist()) == (1, [1, 0, 0])
    del row
    gc.collect()
    assert alive() == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.train(40),
        lambda model: model.extend(4000),
        lambda model: [
            setattr(model, "weights", np.ones((9, 9))),
            setattr(model, "history", [0] * 99),
        ],
    ],
)
def test_a_view_outlives_the_memory_that_its_owner_gives_up(m, change):
    model = m.Model()
    views = model.weights, model.column(1), model.history, model.stop(0)
    change(model)
    others = [m.Model() for _ in range(9)], churn()
    views[1][0] = 3
    assert [each.tolist() for each in views] == [[[1, 3, 0], [0, 1, 0]], [3, 1], [1, 2], [7, 8, 9]]
    assert all(each.weights[0, 1] == 0 for each in others[0])


def test_a_class_derived_from_a_matrix_passes_as_one(m):
    assert m.doubled(m.Heading()).tolist() == [0, 6, 8]


def test_only_numeric_containers_become_arrays(m):
    assert (m.triple().dtype, m.triple().tolist()) == ("int16", [1, 2, 3])
    assert [each.tolist() for each in m.ragged()] == [[1], [2, 3]]
    assert m.series(0).shape == (0,)
    assert (m.bits(), m.keyed()) == ([True, False], {(1, 2): 3})


def test_a_class_under_an_array_rule_offers_its_memory(m):
    image = m.Image(2, 3)
    np.asarray(image)[0, 2] = 1
    np.from_dlpack(image)[1, 0] = 2
    memoryview(image)[1, 1] = 3
    assert [image.at(0, 2), image.at(1, 0), image.at(1, 1)] == [1, 2, 3]
    assert not np.asarray(image.frozen()).flags.writeable
    view = np.asarray(image)
    image.enlarge()
    m.interop.close(image)
    churn()
    assert view.tolist() == [[0, 0, 1], [2, 3, 0]]
    with pytest.raises(ValueError, match="closed"):
        np.asarray(image)


def test_changes_to_an_object_made_of_an_array_reach_it_or_raise(m):
    pixels = np.zeros((2, 2), "float32")
    m.brighten(pixels)
    assert pixels[0, 0] == 1
    with pytest.raises(ValueError, match="pass a Ref, or an object"):
        m.enlarge(pixels)
    with pytest.raises(TypeError):
        m.brighten(np.zeros((2, 2)))
    reals = np.zeros((2, 4))
    m.set_first(reals[:, :2], 5)
    assert reals[0, 0] == 5
    for given in (reals[:, ::2], reals.tolist(), np.broadcast_to(0.0, (2, 2))):
        with pytest.raises(TypeError):
            m.set_first(given, 6)


def test_an_element_type_may_be_known_only_at_run_time(m):
    for dtype, depth in (("uint8", m.GRID_BYTE), ("float64", m.GRID_REAL)):
        source = np.arange(8, dtype=dtype).reshape(2, 4)[:, :3]
        grid = m.Grid(source)
        assert (grid.depth, grid.get(1, 2)) == (depth, 6)
        assert np.asarray(grid).dtype == dtype and np.shares_memory(np.asarray(grid), source)
    del source
    churn()
    assert grid.get(1, 2) == 6
    with pytest.raises(TypeError, match="dtypes"):
        np.asarray(m.Grid(1, 1, m.GRID_OTHER))


def test_read_only_memory_is_never_viewed_by_an_object_that_could_write(m):
    source = np.frombuffer(bytes(4), "uint8").reshape(2, 2)
    np.asarray(m.Grid(source))[0, 0] = 1
    assert source[0, 0] == 0


def test_owner_keeps_an_array_for_as_long_as_native_code_does(m):
    source = np.full((2, 1, 3), 4.0)
    assert np.asarray(m.Tensor(source.T)).shape == (3, 1, 2)
    reference = weakref.ref(source)
    m.store(source)
    del source
    gc.collect()
    assert reference() is not None and m.first_stored() == 4
    m.forget()
    gc.collect()
    assert reference() is None


def test_an_owner_shares_only_writable_memory_that_it_can_describe(m):
    source = np.arange(12.0).reshape(3, 4)
    assert np.shares_memory(m.same_rows(source[::2, 1:]), source)
    for given in (source[:, ::2], source.T, np.broadcast_to(source, (3, 4))):
        made = m.same_rows(given)
        assert np.array_equal(made, given) and not np.shares_memory(made, source)


@pytest.mark.parametrize("name", ["set_in_rows", "set_in_grid"])
def test_a_write_through_a_shared_value_reaches_an_array_of_any_layout(m, name):
    for view in (lambda a: a, lambda a: a.T, lambda a: a[:, ::-1], lambda a: a[:, ::2]):
        given = view(np.zeros((3, 4)))
        getattr(m, name)(given)
        assert given[0, 1] == given.sum() == 7


def test_a_copy_that_the_call_only_reads_undoes_no_other_write(m):
    source = np.zeros((3, 4))
    m.set_beside(source.T, source.T, source)
    assert source[0, 0] == 7


def test_a_variant_does_not_rank_the_rows_of_an_array_that_fits(m):
    tall = np.zeros((100, 2))
    assert (m.layers(tall), m.layers([tall, tall]), m.layers(np.zeros((3, 2, 2)))) == (1, 2, 3)
    frames = python_frames(lambda: m.layers(tall))
    assert frames.count("rank") <= 2 if os.environ.get("BINDGEN_PURE_CFFI") else not frames


def test_pairs_of_reals_take_complex_numbers(m):
    assert (
        m.real_sum(np.array([1 + 9j, 2 + 9j]), 2)
        == m.real_sum(np.array([[1.0, 9], [2, 9]]), 2)
        == 3
    )
    with pytest.raises(TypeError):
        m.real_sum(np.zeros(2, "complex64"), 2)


def test_again_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
