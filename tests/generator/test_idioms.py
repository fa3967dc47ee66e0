import pytest


def test_macros_that_rename(m):
    assert m.open_thing is m.open_thing_72 and m.open_thing(flags=1) == 2
    m.verbosity += 3
    assert m.lib_verbosity == 5


def test_constants_wider_than_64_bits(m):
    assert (m.HUGE_NUMBER, m.kHuge) == (2**100, 2**64)


def test_array_of_one_is_its_class(m):
    m.set_limbs(number := m.number_t(), 4)
    assert number.limbs == 4


def test_atomic_fields_are_numbers(m):
    stats = m.Stats(done=True)
    stats.hits += 1
    assert (stats.hits, stats.done) == (4, True)


def test_unordered_multiples(m):
    assert m.pairs([7, 7]) == [(1, 2)]


def test_initializer_lists(m):
    assert (m.total([1, 2, 3]), m.total([]), m.total(), m.which([1])) == (6, 0, 4, 2)
    assert (m.bits([True, False, True, True]), m.bits([])) == (11, 0)


def test_indexing_does_not_hide_inherited_iteration(m):
    glossary = m.Glossary(["a", "bc"])
    assert (list(glossary), glossary["abc"]) == (["a", "bc"], 3)


def test_inherited_size_bounds_indexes(m):
    assert list(m.Squares()) == [0, 1]
    with pytest.raises(IndexError):
        m.Squares()[2]


def test_conversions_to_instances_of_one_template(m):
    value = m.Convertible()
    assert (value.to_vector_int(), value.to_vector_Number()[0].limbs) == ([1], 2)


def test_types_hidden_by_values(m):
    c = m.c_style
    assert c.status(c.struct_status(3)) == 3
    assert c.Event(Type=1).Type is c.Event.enum_Type.mouse


def test_default_keeps_its_effects(m):
    assert (m.counted(), m.counted(), m.calls) == (5, 5, 2)


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
