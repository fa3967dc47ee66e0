import copy
import enum
import gc
import weakref

import pytest


def test_module_keys(m):
    assert (m.kLevel, m.helper(1), m.on_linux(), m.__version__) == (7, 11, 1, "1.2")


def test_skip_rename_and_python(m):
    assert not hasattr(m, "detail") and not hasattr(m, "Hidden")
    assert (m.hidden_value(None), m.explain(-2), m.over(1), m.over_text("a", 1)) == (
        -1,
        "empty input",
        1,
        2,
    )
    with pytest.raises(TypeError):
        m.over("a")
    assert (m.kThreshold, m.Options().old()) == (1792, "depth 1")


def test_small_rules(m):
    assert (m.raw(), m.CLAMP(9, high=5)) == (b"\xff", 5)
    assert issubclass(m.Mode, enum.IntFlag) and m.all_modes() == m.kRead | m.kWrite
    with pytest.raises(AttributeError):
        m.Options().id = 1
    with pytest.raises(TypeError):
        m.needs(None)


def test_views(m):
    assert (m.rest("aé"), m.rest(b"a\0")) == ("é".encode(), b"\0")
    keepers = [m.Keeper(str(n) * 50) for n in range(9)]
    assert keepers[3].get() == b"3" * 50


def test_out_and_inout(m):
    ok, whole, part, text, options = m.split(2.5)
    assert (ok, whole, part, text, options.depth) == (True, 2, 0.5, "", 9)
    assert m.grow([1], 5) == ([1, 5], 6)


def test_buffers(m):
    assert (m.checksum(b"\1\2"), m.text_size("é\0"), m.repeat(b"ab"), m.ramp(3)) == (
        3,
        3,
        b"abab",
        [0, 1, 2],
    )
    with pytest.raises(OverflowError):
        m.checksum(bytes(256))


def test_more_buffers(m):
    assert (m.dot([1, 2], [3, 4]), m.digest(), m.read_some(6)) == (
        11,
        (b"\0\0\7", [0, 8]),
        (3, b"xxx"),
    )
    assert m.deepest([m.Options(), m.Options(depth=5)]) == 5
    with pytest.raises(ValueError, match="1 and 2 elements"):
        m.dot([1], [1, 2])


def test_raises(m):
    with pytest.raises(m.interop.StatusError, match=r"^empty input$") as failure:
        m.repeat(b"")
    assert (failure.value.code, m.step(2), m.save("")) == (-2, 2, None)
    with pytest.raises(RuntimeError, match="step returned 7"):
        m.step(7)
    with pytest.raises(RuntimeError, match="disk full"):
        m.save("disk full")


def test_owned(m, alive):
    with m.session_open(4) as session:
        assert (session.id, alive()) == (4, 1)
    with pytest.raises(RuntimeError, match="bad id -1"):
        m.session_open(-1)
    assert (m.session_new().id, m.duplicate("text"), m.Solo() and alive()) == (0, "text", 0)


def test_calling_the_free_function_ends_ownership(m, alive):
    session = m.session_open(1)
    m.session_close(session)
    with pytest.raises(ValueError, match="closed"):
        m.session_close(session)
    del session
    assert alive() == 0


def test_keep_alive_and_scoped(m, alive):
    def hook(n):
        return n + 1

    hub, query, gone = m.Hub(), m.query_new(m.session_open(3)), weakref.ref(hook)
    hub.attach(m.session_open(5))
    hub.set_hook(hook)
    assert m.call_now(hook) == 2
    del hook
    gc.collect()
    assert (hub.fire(), query.id(), alive()) == (6, 3, 2)
    hub.attach(needed := m.session_open(0))
    with pytest.raises(ValueError, match="still uses"):
        m.session_close(needed)
    del needed
    del hub, query
    assert (alive(), gone()) == (0, None)


@pytest.fixture
def tourist(m):
    class Tourist(m.Visitor):
        def name(self):
            return f"t{self.base}"

        def step(self):
            return 8

    return Tourist


def test_overrides(m, tourist):
    class Eager(tourist):
        def visit(self, n):
            return super().visit(n) * 2

        def edit(self, items, options):
            items.value += [2]
            options.depth = 7

        def title(self):
            return "!"

    assert (m.tour(tourist(3)), m.tour(Eager(3))) == ("t3411title", "t3827!")
    eager = Eager()
    assert (m.same(eager) is eager, eager.template_method(), eager.visit(2)) == (True, 8, 4)


def test_overrides_follow_the_rules(m, tourist, alive):
    class Hungry(tourist):
        def label(self):
            return "L" * 40

        def receive(self, text, numbers):
            self.text, numbers[1] = text, 30

        def make(self):
            return m.Session(id=4)

    assert (m.feed(hungry := Hungry()), hungry.text, alive()) == ("L" * 40 + "34", b"a\0b", 1)


def test_super_reaches_a_protected_method(m):
    class Puppy(m.Pet):
        def mood(self, n):
            return 10 * super().mood(n)

    assert (m.Pet().play(), Puppy().play()) == (2, 20)
    with pytest.raises(OverflowError):
        (puppy := Puppy()).mood(2**40)
    assert puppy.play() == 20


def test_an_override_is_not_sliced_away(m):
    class Bird(m.Pet):
        def legs(self):
            return 2

    assert copy.copy(m.Pet()).legs() == 4
    with pytest.raises(TypeError, match="without its overrides"):
        copy.copy(Bird())


def test_override_of_a_class_with_protected_construction(m):
    class Echo(m.Listener):
        def heard(self, n):
            return n

    assert m.tell(Echo()) == 2


def test_override_mistakes(m, tourist):
    class Failing(tourist):
        def name(self):
            raise KeyError

    class Forgetful(tourist):
        def __init__(self):
            pass

    class Recursive(tourist):
        def name(self):
            return m.Visitor.name(self)

    class Nosy(tourist):
        def internal(self):
            pass

    for make, error, text in [
        (Nosy, TypeError, "cannot override internal: it is private"),
        (m.Visitor, TypeError, "must define name, step"),
        (Failing, KeyError, None),
        (Forgetful, ValueError, "never initialised"),
        (Recursive, NotImplementedError, "pure virtual"),
    ]:
        with pytest.raises(error, match=text):
            m.tour(make())


def test_native_owners_keep_the_python_half(m, tourist, alive):
    guide = m.Guide()
    guide.shared = tourist(1)
    guide.adopt(tourist(2))
    gc.collect()
    assert (guide.shared.name(), guide.name(), alive()) == ("t1", "t2", 2)
    returned = guide.release()
    guide.adopt(tourist(3))
    del guide
    assert (m.tour(returned), alive()) == ("t2311title", 1)
    del returned
    assert alive() == 0


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
