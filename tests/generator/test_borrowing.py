"""With no rules: what results borrow, what methods store, and when elements end."""

import array
import copy
import json
import sys

import pytest

from .conftest import HEADERS, run_bindgen

LONG = "long enough to be on the heap " * 2


def churn():
    return [bytes(size) for size in range(200)]


def test_a_result_keeps_the_temporaries_that_it_points_into(m, alive):
    picker = m.Picker()
    items = m.last([m.Item(1), m.Item(2)]), picker.first([m.Item(3)]), m.same(4)
    words, longs = [picker.word(LONG), *m.halves(LONG)], m.Longs([5, 6])
    churn()
    assert [each.value for each in items] == [2, 3, 4]
    assert [each.str() for each in words] == [LONG, LONG[:30], LONG[30:]]
    assert (m.tail(LONG), longs.at(1)) == (LONG[1:], 6)
    del items, words, picker
    assert alive() == 0


def test_a_method_may_lend_from_an_argument(m, alive):
    picker = m.Picker()
    assert picker.inside(m.Holder()).value == 5
    with m.Holder() as holder:
        item = picker.inside(holder)
    with pytest.raises(ValueError, match="owner"):
        _ = item.value


def test_a_value_that_points_at_its_like_keeps_it(m):
    assert m.Scope().child().child().child().total() == 6


@pytest.mark.parametrize("store", ["field", "constructor", "method", "collection"])
def test_a_copied_struct_brings_its_pointees(m, alive, store):
    outer, pair = m.Outer(), m.Pair(m.Item(7))
    if store == "field":
        outer.pair = pair
    elif store == "constructor":
        outer = m.Outer(pair)
    else:
        (outer.set if store == "method" else outer.add)(pair)
    pair.item = None
    assert (outer.total(), alive()) == (7, 1)
    del outer
    assert alive() == 0


def test_a_chain_of_values_keeps_only_what_their_fields_point_at(m, alive):
    matrix = m.Matrix(m.Device())
    for _ in range(50):
        matrix = copy.copy(m.Matrix(matrix + m.Matrix()))
    assert (matrix.device(), alive()) == (9, 2)


@pytest.mark.parametrize("method", ["make", "make_unique", "make_shared"])
def test_a_value_outlives_the_block_of_its_maker(m, alive, method):
    with m.Factory() as factory:
        matrix = getattr(factory, method)()
    assert alive() == 1
    assert isinstance(matrix + matrix, m.Matrix)


def test_with_closes_dependants_first(m):
    m.take_journal()
    with m.File() as file, m.Device() as device:
        reader, matrix = file.open(), m.Matrix(device)
        total = matrix + matrix
        m.take_journal()
    assert m.take_journal() == "matrix matrix device reader file "
    for use in (reader.read, matrix.device, total.device):
        with pytest.raises(ValueError, match="closed"):
            use()
    assert m.File().open().read() == 3


def test_a_place_keeps_what_it_points_at_and_no_more(m, alive):
    slots = m.Slots()
    slots.put(0, m.Item(1))
    for value in range(100):
        slots.put(1, m.Item(value))
        slots.put_first(m.Item(1000))
    assert slots.total() == 100
    assert alive() <= 3
    with m.Item() as seen:
        slots.look_at(seen)
        before = alive()
    assert alive() == before - 1


def test_text_views_and_buffers_are_stored(m):
    slots, titled = m.Slots(), m.Titled()
    slots.rename(LONG + "!")
    titled.set_title(LONG + "?")
    titled.set_samples(array.array("d", [2.5]))
    churn()
    assert (slots.name(), titled.title(), titled.sample()) == (LONG + "!", LONG + "?", 2.5)


def test_a_free_function_stores_in_its_first_argument(m, alive):
    chain, copier = m.Chain(), m.Copier()
    for value in (1, 2, 3):
        m.chain_add(chain, m.Item(value))
        copier.add(m.Item(value))
    assert (chain.total(), alive()) == (6, 6)


def test_hidden_fields_keep_a_collection_or_the_last(m, alive):
    hidden, texts, data = m.Hidden(), [LONG + str(n) for n in range(3)], bytearray(4)
    counts = [sys.getrefcount(each) for each in texts[:2]]
    for value in (1, 2, 3):
        hidden.add(m.Item(value))
        hidden.draw(m.Item(value))
        hidden.write(texts[value - 1])
    hidden.fill(data)
    data.clear()
    assert (hidden.total(), alive()) == (6, 4)
    assert [sys.getrefcount(each) for each in texts[:2]] == counts


def test_rules_overrule_the_types(m, alive):
    ruled, adopted = m.Ruled(), m.Item()
    for _ in range(3):
        ruled.not_kept(m.Item())
        ruled.only_last(m.Item())
    ruled.adopt(adopted)
    assert alive() == 3
    lasting = ruled.lasting()
    del ruled
    assert (alive(), lasting.value) == (0, 8)
    with pytest.raises(ValueError, match="handed over"):
        _ = adopted.value


def test_the_report_gives_facts_and_the_rule_to_write():
    report = json.loads(run_bindgen("report", HEADERS / "borrowing.toml", "--json").stdout)
    rows = {row["name"]: row for row in report}
    assert 'adopts = ["item"]' in rows["Ruled::unruled"]["reason"]
    assert rows["Ruled::adopt"]["reason"] == rows["Slots::put"]["reason"] == ""
    assert "item: kept while a field points at it (types)" in rows["Slots::put"]["facts"]


def shelf_of(m, *values):
    shelf = m.Shelf()
    for value in values:
        shelf.add(value)
    return shelf


ENDINGS = {
    "method": (lambda m: shelf_of(m, 1), lambda m, s: s.at(0), lambda m, s: s.add(2)),
    "free function": (lambda m: shelf_of(m, 1), lambda m, s: m.front(s), lambda m, s: m.grow(s)),
    "in a list": (lambda m: shelf_of(m, 1), lambda m, s: s.all()[0], lambda m, s: m.grow(s)),
    "from a loop": (lambda m: shelf_of(m, 1), lambda m, s: next(iter(s)), lambda m, s: s.add(2)),
    "nested": (lambda m: m.Rows(), lambda m, r: r.cell(), lambda m, r: r.widen()),
    "field set": (lambda m: m.Rows(), lambda m, r: r.cell(), lambda m, r: setattr(r, "rows", [])),
    "node": (lambda m: m.Graph(), lambda m, g: g.add_node(1), lambda m, g: g.drop_first()),
    "reloaded": (lambda m: m.Graph(), lambda m, g: g.add_node(1), lambda m, g: g.reload()),
    "pointee": (lambda m: m.Boxes(), lambda m, b: b.get_only(), lambda m, b: b.renew()),
    "field": (lambda m: m.Boxes(), lambda m, b: b.only, lambda m, b: b.renew()),
    "boxed": (lambda m: m.Boxes(), lambda m, b: b.set(1, 1) or b.get(1), lambda m, b: b.set(1, 2)),
    "optional": (lambda m: m.Maybe(), lambda m, o: o.get(), lambda m, o: o.drop()),
    "pimpl": (lambda m: m.Table(), lambda m, t: t.get(), lambda m, t: t.grow()),
    "raw array": (lambda m: m.Array(), lambda m, a: a[0], lambda m, a: a.grow()),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_an_element_raises_once_its_container_has_changed(m, name):
    make, lend, change = ENDINGS[name]
    element = lend(m, owner := make(m))
    element.value = 40
    assert element.value == 40
    change(m, owner)
    with pytest.raises(ValueError, match="has changed"):
        _ = element.value


def test_an_element_lasts_while_it_is_right(m):
    shelf, graph = shelf_of(m, 1, 2), m.Graph()
    own, first = shelf.own(), shelf.at(0)
    shelf.note("another container")
    shelf.at(1).value = 3
    assert first.value == 1
    m.grow(shelf)
    nodes = [graph.add_node(value) for value in range(50)]
    graph.connect(nodes[0], nodes[1])
    assert (own.value, [each.value for each in nodes]) == (1, [*range(50)])


def test_a_loop_is_right_or_raises(m):
    shelf, graph = shelf_of(m, 1, 2, 3), m.Graph()
    assert [(item.value, shelf.add(0))[0] for item in shelf] == [1, 2, 3]
    for change in (graph.drop_first, lambda: graph.add_node(0)):
        graph.add_node(1), graph.add_node(2)
        with pytest.raises(RuntimeError, match="changed during iteration"):
            for _ in graph:
                change()


def test_a_cursor_into_a_map_raises_once_that_has_changed(m):
    cursor = (index := m.Index()).scan()
    assert cursor.value() == 2
    index.drop()
    with pytest.raises(ValueError, match="has changed"):
        cursor.value()


def test_an_element_may_lie_deep_in_a_tree(m):
    branch = m.Branch()
    for _ in range(100):
        branch = branch.add()
    assert branch.depth == 100


def test_any_argument_may_store_and_several_views_are_all_kept(m):
    first, second, labels = m.Chain(), m.Chain(), m.Labels()
    m.Joiner().join(first, m.Item(3))
    member = m.Member()
    member.value = 5
    member.join(second)
    del member
    for place in range(2):
        labels.set(place, LONG + str(place))
    churn()
    assert (first.total(), second.total(), labels.first()) == (3, 5, LONG + "0")


def test_copying_over_a_struct_keeps_only_the_last_pointees(m, alive):
    target = m.Range()
    for value in range(20):
        m.copy_range(m.Range(m.Item(value), m.Item(value)), target)
    assert (target.last.value, alive()) == (19, 2)


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
