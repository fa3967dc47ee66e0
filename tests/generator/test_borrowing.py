"""With no rules: what results borrow, what methods store, and when elements end."""

import array
import copy
import gc
import itertools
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
    "interface": (lambda m: m.make_source(), lambda m, s: s.item(0), lambda m, s: s.tick()),
    "raw pointer": (lambda m: m.Renewed(), lambda m, r: r.get(), lambda m, r: r.renew()),
    "json item": (lambda m: m.Json(), lambda m, j: j.push(), lambda m, j: j.push()),
    "json member": (lambda m: m.Json(), lambda m, j: j["a"]["b"], lambda m, j: j.erase("a")),
    "part of a node": (lambda m: m.Node(), lambda m, n: n.add(1).item, lambda m, n: n.remove(0)),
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


@pytest.mark.parametrize(("each", "change"), [("each", "grow"), ("each_node", "clear")])
def test_an_element_that_a_callback_is_lent_raises_once_that_changes_its_container(m, each, change):
    visited, seen = m.Visited(), []

    def visit(item):
        m.Visited().grow()
        seen.append(item.value)
        getattr(visited, change)()
        seen.append(item.value)

    with pytest.raises(ValueError, match="has changed"):
        getattr(visited, each)(visit)
    assert len(seen) == 1


@pytest.mark.parametrize("method", ["add", "add_keyed", "add_boxed"])
def test_an_element_that_an_add_evicts_raises(m, method):
    add = getattr(m.Recent(), method)
    first, second = add(1), add(2)
    assert (first.value, second.value, add(3).value) == (1, 2, 3)
    with pytest.raises(ValueError, match="has changed"):
        _ = first.value


def test_a_member_of_a_map_outlasts_changes_to_the_vector_beside_it(m):
    tree = m.Json()
    first = tree["a"]
    first["inner"].value = 4
    tree["b"], tree.push(), tree.push(), tree.erase("b")
    assert first["inner"].value == 4


def test_a_removal_ends_only_what_was_removed(m):
    root = m.Node()
    grandchild = root.add(0).add(7)
    children = [root.add(value) for value in range(1, 400)]
    for child in root.children()[2:]:
        assert child.parent() is root
        child.parent().remove(2)
        root.add(1000), root.remove(len(root.children()) - 1)
    assert (grandchild.item.value, children[0].item.value, root.item.value) == (7, 1, 0)
    for child in children[1:]:
        with pytest.raises(ValueError, match="has changed"):
            _ = child.item
    hashed = m.Hashed()
    kept, erased = hashed.add(1), hashed.add(2)
    hashed.erase(2), hashed.add(3)
    assert kept.value == 1
    with pytest.raises(ValueError, match="has changed"):
        _ = erased.value


def test_a_descendant_raises_once_its_own_parent_has_removed_it(m):
    root = m.Node()
    child = root.add(1)
    child.add(2), child.add(3).add(4)
    removed, below = root.find(2), root.find(4)
    child.remove(0)
    assert below.item.value == 4
    with pytest.raises(ValueError, match="has changed"):
        _ = removed.item
    root.find(3).remove(0)
    with pytest.raises(ValueError, match="has changed"):
        _ = below.item


def test_a_nested_element_raises_once_its_own_container_has_changed(m):
    shelves = m.Shelves()
    shelf = shelves.shelf()
    shelf.add(1)
    first = shelves.first()
    shelf.add(2)
    with pytest.raises(ValueError, match="has changed"):
        _ = first.value


def test_a_loan_of_what_python_owns_keeps_what_it_is_given(m):
    stage, sprites = m.Stage(), [m.Sprite(), m.Sprite()]
    stage.add(sprites[0]), stage.add(sprites[1])
    stage.at(0).set(m.Item(6))
    for each in list(stage):
        stage.remove(each)
    del stage, each
    assert sprites[0].item.value == 6


def test_storing_a_loan_again_and_again_uses_flat_memory(m):
    first, second, root = m.Sprite(m.Item(1)), m.Sprite(m.Item(2)), m.Node()
    root.set_tag(m.Holder())

    def work():
        for _ in range(300):
            first.item, second.item = second.item, first.item
            root.add(1), root.remove(0)
        gc.collect()
        return len(gc.get_objects())

    assert abs(work() - work()) < 50
    assert first.item.value == 1


def test_a_collection_of_structs_keeps_what_those_still_point_at(m, alive):
    layer = m.Layer()
    for value in range(100):
        layer.add(m.Sprite(m.Item(value))), layer.drop()
    assert (layer.at(0).item.value, layer.at(1).item.value, alive()) == (98, 99, 3)


def test_a_node_needs_its_maker_only_while_it_points_at_that(m, alive):
    with m.Node() as root:
        root.add(1).set_tag(m.Holder()), root.add(2)
        orphan, child = root.detach(0, True), root.detach(0, False)
    assert (orphan.item.value, orphan.tag(), alive()) == (1, 5, 2)
    with pytest.raises(ValueError, match="closed"):
        child.parent()
    orphan = m.Node()
    for _ in range(50):
        orphan = orphan.spawn()
    assert alive() == 1


@pytest.mark.parametrize("length", [1, 100])
@pytest.mark.parametrize("where", range(5), ids=["vector", "deque", "list", "map", "hash"])
def test_a_collection_keeps_what_is_in_it_and_what_it_has_lent(m, alive, where, length):
    registry = m.Registry()
    for value in range(length):
        registry.add(m.Item(value), where)
    first = registry.pop(where, 0)
    for value in range(1, 2000):
        registry.add(m.Item(value + length - 1), where)
        assert registry.pop(where, value).value == value
    assert first.value == 0
    del first
    assert alive() <= 3 * length + 2


def test_a_collection_of_views_keeps_only_the_texts_that_it_points_into(m):
    registry, texts = m.Registry(), [4 * LONG + str(n) for n in range(3)]
    counts = [sys.getrefcount(each) for each in texts[:2]]
    for place in range(3):
        registry.add_name(texts[place])
    assert [sys.getrefcount(each) for each in texts[:2]] == counts
    del texts
    churn()
    assert registry.name() == (4 * LONG + "2")[1:]


@pytest.mark.parametrize("method", ["try_view", "try_string"])
def test_what_a_method_stores_only_sometimes_is_kept(m, alive, method):
    once = m.Once()
    for value in range(9):
        getattr(once, method)(LONG + str(value))
        once.try_pair(m.Pair(m.Item(value)))
    churn()
    assert (once.text(), once.value(), alive()) == (LONG + "0", 0, 2)


@pytest.mark.parametrize("swap", ["swap_sprites", "swap_pointed"])
def test_swapped_structs_keep_each_other_s_pointees(m, swap):
    for place in range(2):
        sprites = [m.Sprite(m.Item(1)), m.Sprite(m.Item(2))]
        getattr(m, swap)(*sprites)
        del sprites[place]
        assert sprites[0].item.value == place + 1


@pytest.mark.parametrize("swap", ["swap_sprites", "swap_pointed"])
def test_swapped_structs_do_not_keep_all_their_earlier_pointees(m, alive, swap):
    first, second = m.Sprite(), m.Sprite()
    for value in range(100):
        first.item = m.Item(value)
        getattr(m, swap)(*((first, second) if value % 3 else (second, first)))
    assert (first.item.value, second.item.value) == (98, 99)
    assert alive() <= 6


def test_a_method_may_copy_its_pointers_into_an_argument(m):
    sprite, source, target = m.Sprite(), m.Registry(), m.Registry()
    m.Builder().item(m.Item(3)).fill(sprite)
    source.add(m.Item(4), 0)
    source.move_to(target)
    del source
    assert (sprite.item.value, target.pop(0, 0).value) == (3, 4)


def test_a_result_keeps_what_its_lender_later_replaces(m, alive):
    sprite, layer = m.Sprite(), m.Layer()
    sprite.set(m.Item(1)), layer.at(0).set(m.Item(2))
    got, field, copied = sprite.get(), sprite.item, layer.copy_at(0)
    for value in range(3, 200):
        assert sprite.exchange(m.Item(value)).value == (1 if value == 3 else value - 1)
        layer.at(0).set(m.Item(value))
    assert (got.value, field.value, copied.item.value) == (1, 1, 2)
    assert alive() <= 6


@pytest.mark.parametrize("store", ["method", "field"])
def test_an_element_that_moves_brings_its_pointee(m, alive, store):
    layer = m.Layer()
    for value in range(50):
        if store == "method":
            layer.at(0).set(m.Item(value))
        else:
            layer.at(0).item = m.Item(value)
        layer.rotate()
    assert (layer.at(0).item.value, layer.at(1).item.value, alive()) == (48, 49, 2)


def test_a_closure_in_a_field_keeps_what_it_captured(m, alive):
    lazy, handlers = m.Lazy(), m.Handlers()
    for value in range(1, 10):
        lazy.capture(m.Item(value)), lazy.look_at(m.Item()), handlers.look_at(m.Item())
    handlers.watch(m.Item(1)), handlers.watch(m.Item(2))
    assert (lazy.get(), handlers.total(), alive()) == (9, 3, 5)


def test_an_intrusive_list_keeps_all_its_links(m):
    stack = m.Stack()
    for value in (1, 2, 3):
        stack.push(m.Link(m.Item(value)))
    assert stack.total() == 6


def test_a_shared_container_refuses_a_change_that_would_be_lost(m):
    with pytest.raises(TypeError, match="snapshot"):
        m.shared_longs().append(1)


def test_an_interrupt_at_any_line_leaks_nothing_from_a_ref(m, alive):
    def make(lines):
        def trace(_frame, _event, _argument):
            if not next(lines, False):
                raise KeyboardInterrupt
            return trace

        refs, earlier = (m.interop.Ref([]), m.interop.Ref("")), sys.gettrace()
        sys.settrace(trace)
        try:
            m.make_items(*refs)
        except KeyboardInterrupt:
            return None
        finally:
            sys.settrace(earlier)
        return len(refs[0].value)

    m.make_items(m.interop.Ref([]), m.interop.Ref(""))
    for count in itertools.count():
        made = make(iter([True] * count))
        assert alive() == 0
        if made:
            break
    assert made == 3


def test_an_output_keeps_what_it_points_into(m, alive):
    words, views, word = m.interop.Ref([]), m.interop.Ref([]), m.Word()
    for end in "ab":
        m.append_word(LONG + end, words)
        m.append_view(LONG + end, views)
    m.Scanner(LONG).fill(word)
    rest, given = m.give_rest(LONG), m.give_word(LONG + "c")
    items = m.interop.Ref([m.Item(1), m.Item(2)])
    m.reverse_items(items)
    found = m.give_last([m.Item(3)]), m.Scanner().give_inner(m.Holder())
    hit = m.Scanner().give_hit()
    churn()
    assert [each.text for each in words.value] == views.value == [LONG + "a", LONG + "b"]
    assert (word.text, rest, given.text) == (LONG, LONG[1:], LONG + "c")
    assert [each.value for each in (*items.value, *found, hit.item)] == [2, 1, 3, 5, 7]
    del items, found, hit, word
    assert alive() == 0


def test_an_any_keeps_the_pointer_that_it_is_given(m, alive):
    anything = m.Anything()
    for value in (1, 2):
        anything.put(m.Item(value))
    assert (anything.value(), alive()) == (2, 1)


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_a_static_method_keeps_what_a_static_member_has_a_place_for(m, alive):
    for value in range(3):
        m.Current.use(m.Item(value))
    assert (alive(), m.Current.value()) == (1, 2)
    m.Current.use(None)
    assert alive() == 0


def test_each_object_that_a_callback_returns_lasts(m, alive):
    values = itertools.count(1)

    class Counting(m.Supplier):
        def supply(self):
            return m.Item(next(values))

    supplier = Counting()
    assert (m.both_supplied(supplier), alive()) == (12, 2)
    del supplier
    assert alive() == 0
    assert (m.both_called(lambda: m.Item(next(values))), alive()) == (34, 2)


def test_a_static_length_bounds_the_indices(m):
    assert ([*m.Triple()], m.Triple()[-1]) == ([1, 2, 3], 3)
    with pytest.raises(IndexError):
        m.Triple()[3]


@pytest.mark.parametrize("how", ["next", "next_word", "skip"])
def test_a_filled_struct_ends_with_what_it_views_and_can_be_filled_again(m, how):
    lexer, word = m.Lexer(), m.Word()
    fill = {
        "next": lambda: lexer.next(word),
        "next_word": lambda: m.next_word(lexer, word),
        "skip": lambda: lexer.skip(word, 1),
    }[how]
    for text in (LONG, LONG, "x" * 500):
        lexer.load(text)
        fill()
        assert word.text == text.split()[0]
        made = copy.copy(word)
        lexer.load(text.upper() * 9)
        for each in (word, made):
            with pytest.raises(ValueError, match="changed"):
                each.str()


def test_a_struct_that_was_not_filled_again_stays_ended(m):
    lexer = m.Lexer()
    lexer.load(LONG)
    word = lexer.give_next()
    lexer.load("")
    assert not lexer.next(word)
    with pytest.raises(TypeError):
        lexer.skip(word, "one")
    with pytest.raises(ValueError, match="changed"):
        word.str()


def test_a_filled_struct_keeps_only_its_last_filler(m, alive):
    word = m.Word()
    for _ in range(3):
        m.Scanner(LONG).fill(word)
    gc.collect()
    assert (word.text, alive()) == (LONG, 1)


def test_a_child_that_its_parent_takes_over_ends_with_that(m, alive):
    nursery, other = m.Nursery(), m.Nursery()
    nursery.plant(m.Seedling(nursery))
    assert nursery.value() == 2
    del nursery
    assert alive() == 1
    other.plant(m.Seedling(m.Nursery()))
    churn()
    assert other.value() == 2


def test_what_takes_an_object_over_keeps_its_needs_until_it_ends(m, alive):
    nursery = m.Nursery()
    m.plant_in(nursery, m.Seedling(m.Nursery()))
    assert (nursery.value(), alive()) == (2, 3)
    del nursery
    assert alive() == 0


def fill_each_kind(m, source):
    """Returns a function that reads the text, for each kind of output."""
    first, second, lexeme, cells = m.Word(), m.Word(), m.Lexeme(), m.Cells()
    several, listed, start = [m.Word(), m.Word()], [], m.interop.Ref()
    source.both(first, second), source.lexeme(lexeme), source.cells(cells)
    source.several(several, 2), source.listed(listed), source.start(start)
    return [
        lambda: second.text,
        lambda: lexeme.text,
        lambda: cells.texts[0],
        lambda: several[1].text,
        lambda: listed[0].text,
        lambda: m.interop.ffi.string(start.value).decode(),
    ]


def test_each_kind_of_output_keeps_its_source_and_ends_when_that_changes(m):
    for place in range(6):
        read = fill_each_kind(m, m.TextOwner(LONG))[place]
        churn()
        assert read() == LONG
    source = m.TextOwner(LONG)
    readers = fill_each_kind(m, source)
    source.load(LONG * 9)
    for read in readers:
        with pytest.raises(ValueError, match="changed"):
            read()


def test_the_numbers_of_a_struct_outlast_its_views(m):
    lexeme = m.Lexeme()
    source = m.TextOwner(LONG)
    source.lexeme(lexeme)
    source.load("")
    assert lexeme.kind == 7


def test_a_filled_struct_keeps_what_its_filler_only_points_at(m):
    word, left, right, last = m.Word(), m.Word(), m.Word(), m.Word()
    splitter = m.Splitter(LONG + "a")
    splitter.next(word)
    splitter.reset(LONG + "b")
    m.halve(LONG + "c", left, right)
    m.advance(m.TextCursor(LONG + "d"), last)
    del splitter, left
    churn()
    assert (word.text, right.text, last.text) == ("long", LONG[9:] + "c", LONG + "d")


def test_a_queue_of_views_keeps_only_those_that_are_in_it(m):
    queue, word, text = m.WordQueue(), m.Word(), (LONG + "x").encode()
    before = sys.getrefcount(text)
    queue.post(m.Word(text))
    for number in range(300):
        queue.post(m.Word(LONG + str(number)))
        queue.trim() if number == 299 else queue.poll(word)
    queue.post(m.Word(LONG))
    churn()
    queue.poll(word)
    assert word.text == LONG[20:] + "298"
    assert sys.getrefcount(text) == before


def word_by_filling(m, source):
    word = m.Word()
    m.TextReader(source).fill(word)
    return word


def word_after_a_new_source(m, source):
    reader = m.TextReader(m.TextOwner())
    reader.read_from(source)
    word = reader.word()
    reader.read_from(m.TextOwner())
    return word


@pytest.mark.parametrize(
    "make", [lambda m: m.TextOwner(), lambda m: m.Depot().notes], ids=["object", "field"]
)
@pytest.mark.parametrize(
    "read",
    [
        lambda m, source: m.TextReader(source).word(),
        lambda m, source: m.word_of(m.TextReader(source)),
        lambda m, source: m.TextParser(m.TextReader(source)).word(),
        word_by_filling,
        word_after_a_new_source,
    ],
)
def test_a_view_ends_with_a_container_that_its_lender_points_at(m, read, make):
    source = make(m)
    source.load(LONG)
    word = read(m, source)
    churn()
    assert word.text == LONG
    source.load(LONG * 9)
    with pytest.raises(ValueError, match="changed"):
        _ = word.text


def test_a_view_through_a_pointer_outlives_the_wrapper_of_its_source(m):
    word = m.TextReader(m.TextOwner(LONG)).word()
    churn()
    assert word.text == LONG


def test_an_element_that_is_lent_through_a_pointer_ends_with_its_vector(m):
    depot = m.Depot()
    depot.add(1)
    clerk, aisle = depot.clerk(), depot.aisle().same()
    items, spare = [clerk.last(), aisle.first(), *aisle], clerk.spare()
    assert [each.value for each in items] == [1, 1, 1]
    depot.add(2)
    for item in items:
        with pytest.raises(ValueError, match="changed"):
            _ = item.value
    assert (clerk.last().value, aisle.first().value, spare.value) == (2, 1, 9)


def test_a_chain_of_cursors_into_an_element_stays_flat_and_ends_with_its_text(m):
    book = m.Library().add("x" * 500 + LONG)
    mark = m.Bookmark(book)
    for _ in range(500):
        mark = mark.next()
    word = mark.rest()
    assert word.text == LONG and len(word._bg_roots) < 9
    book.load(LONG * 99)
    with pytest.raises(ValueError, match="changed"):
        _ = word.text


def test_only_the_results_that_point_into_a_container_end_with_it(m):
    source = m.TextOwner(LONG)
    reader = m.TextReader(source)
    (word, fixed), data, fixed_data = reader.words(), reader.data(False), reader.data(True)
    source.load(LONG * 9)
    assert (fixed.text, fixed_data[0]) == ("fixed", ord("f"))
    for read in (lambda: word.text, lambda: data[0]):
        with pytest.raises(ValueError, match="changed"):
            read()


def test_a_view_ends_with_a_container_behind_a_smart_pointer(m):
    source = m.TextOwner(LONG)
    reader = m.SharingReader(source)
    first = reader.word()
    source.load(LONG * 9)
    second = reader.word()
    with pytest.raises(ValueError, match="changed"):
        _ = first.text
    assert second.text == LONG * 9
    del source, first
    reader.forget()
    with pytest.raises(ValueError, match="changed"):
        _ = second.text


def test_an_element_that_a_callback_is_lent_through_a_pointer_ends_with_its_vector(m):
    depot = m.Depot()
    depot.add(1)

    def visitor(item):
        depot.add(item.value)
        return item.value

    with pytest.raises(ValueError, match="changed"):
        depot.clerk().visit(visitor)
    assert depot.at(1).value == 1


def test_a_view_through_a_pointer_reads_nothing_of_a_closed_owner(m):
    with m.Depot() as depot:
        depot.notes.load(LONG)
        word = depot.reader().word()
    with pytest.raises(ValueError, match="owner"):
        _ = word.text


def test_a_pointer_to_no_known_object_is_not_followed(m):
    assert m.Unattached().word().text == "none"


@pytest.mark.parametrize("change", [lambda depot: depot.make_room(99), lambda depot: depot.drop()])
def test_an_object_that_is_made_of_an_element_ends_once_that_has_moved_or_gone(m, change):
    depot = m.Depot()
    depot.make_room(2), depot.add(1)
    first = m.Tag(depot.at(0))
    depot.add(2)
    second = m.Tag(depot.at(1))
    assert (first.value(), second.value()) == (1, 2)
    change(depot)
    with pytest.raises(ValueError, match="changed"):
        second.value()


def test_an_object_can_be_pointed_again_at_an_element_that_moved(m):
    depot = m.Depot()
    depot.add(1)
    tag = m.MovableTag(depot.at(0))
    depot.make_room(99)
    tag.move_to(depot.at(0))
    assert tag.value() == 1
