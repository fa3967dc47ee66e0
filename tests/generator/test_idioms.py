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


def test_indexing_does_not_hide_inherited_iteration(m):
    glossary = m.Glossary(["a", "bc"])
    assert (list(glossary), glossary["abc"]) == (["a", "bc"], 3)


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
