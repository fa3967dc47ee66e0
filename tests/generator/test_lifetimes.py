import copy
import gc
import sys
import threading
import weakref
from fractions import Fraction

import numpy as np
import pytest


def test_with_destroys_at_exit(m, alive):
    with m.Machine() as machine:
        part, handle, number = machine.part(), machine.handle(), m.part_of(machine)
        assert alive() == 1
    assert alive() == 0
    for use in (machine.part, lambda: part.n, handle.read, lambda: number.n):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_never_destroyed_during_a_call(m, alive):
    machine = m.Machine()
    assert machine.run(lambda: m.interop.close(machine)) == 5
    assert alive() == 0


def test_closing_from_another_thread_waits_for_the_call(m, alive):
    machine, entered, closed, results = m.Machine(), threading.Event(), threading.Event(), []
    thread = threading.Thread(
        target=lambda: results.append(machine.run(lambda: (entered.set(), closed.wait(30))))
    )
    thread.start()
    entered.wait(30)
    m.interop.close(machine)
    assert alive() == 1
    closed.set()
    thread.join()
    assert (results, alive()) == ([5], 0)


@pytest.mark.parametrize("method", ["part", "slot", "handle", "watch", "number"])
def test_what_is_lent_keeps_its_owner(m, alive, method):
    lent = getattr(m.Machine(), method)()
    assert alive() == 1
    del lent
    assert alive() == 0


def test_chains_keep_only_the_root(m, alive):
    first = m.Machine().handle()
    gone, last = weakref.ref(first), copy.copy(first.again().again())
    del first
    assert (gone(), last.read(), alive()) == (None, 5, 1)


def test_method_that_returns_its_argument(m):
    assert m.Machine().choose(m.Part(6)).n == 6


def test_dependants_are_destroyed_first(m, alive):
    with m.Machine() as machine:
        watcher = machine.watch()
    assert (m.last_seen(), alive()) == (5, 0)
    cycle = [part := m.Part(7), m.Watcher(part)]
    cycle.append(cycle)
    del cycle, part, watcher
    gc.collect()
    assert (m.last_seen(), alive()) == (7, 0)


def test_objects_that_point_at_each_other_are_collected(m, alive):
    first, second = m.Ring(), m.Ring()
    first.next, second.next = second, first
    del first, second
    gc.collect()
    assert alive() == 0


def test_constructor_arguments_live_on(m, alive):
    watcher, converted = m.Watcher(m.Part(3)), m.Watcher(4)
    quote = m.Quote("t" * 40, "v" * 40, [1, 2], 30, np.full(1, 100, np.float32))
    noise = [m.Quote("x" * 40, "y" * 40, [0, 0], 0, np.zeros(1, np.float32)) for _ in range(9)]
    assert (watcher.read(), converted.read(), alive()) == (3, 4, 2)
    assert quote.all() == "t" * 40 + "v" * 40 + "132" != noise[0].all()


def test_unique_ptr_hands_over(m, alive):
    machine, gear = m.Machine(), m.Gear()
    assert m.peek(gear) == 2
    with pytest.raises(OverflowError):
        machine.fit(gear, 2**40)
    machine.fit(gear)
    assert alive() == 1
    with pytest.raises(ValueError, match="handed over"):
        m.peek(gear)
    with pytest.raises(ValueError, match="not Python's"):
        m.Machine().fit(machine.part())
    assert type(machine.remove()) is type(m.spares()[0]) is m.Gear
    assert (machine.remove(), m.custom().n, alive()) == (None, 8, 0)


def test_one_object_is_not_handed_over_twice(m, alive):
    part = m.Part()
    with pytest.raises(ValueError, match="uses this Part"):
        m.both(part, part)
    assert (part.n, alive()) == (1, 1)


def test_what_is_in_use_is_not_handed_over(m):
    part, machine = m.Part(3), m.Machine()
    with pytest.raises(ValueError, match="uses this Part"):
        m.drop_and_read(part, part)
    with pytest.raises(ValueError, match="uses this Machine"):
        machine.run(lambda: m.scrap(machine))
    watcher = m.Watcher(part)
    with pytest.raises(ValueError, match="uses this Part"):
        machine.fit(part)
    del watcher
    machine.fit(part)
    lent = machine.watch()
    m.scrap(machine)
    assert m.last_seen() == 3
    with pytest.raises(ValueError, match="closed"):
        lent.read()


def test_a_traceback_does_not_delay_destruction(m, alive):
    with m.Machine() as machine, pytest.raises(ZeroDivisionError) as failure:
        machine.run(lambda: 1 / 0)
    assert failure.tb is not None and alive() == 0


def test_assigning_a_field_ends_what_it_owned(m):
    socket = m.Socket(part=m.Part(1))
    first = socket.part
    socket.part = m.Part(2)
    assert socket.part.n == 2
    with pytest.raises(ValueError, match="reassigned"):
        _ = first.n


def test_owned_result_that_points_into_its_maker(m, alive):
    watcher, getter = m.Machine().new_watcher(), (machine := m.Machine()).getter()
    assert (watcher.read(), getter(), alive()) == (5, 5, 2)
    m.interop.close(machine)
    with pytest.raises(ValueError, match="closed"):
        getter()


def test_shared_ptr(m, alive):
    shelf, gear = m.Shelf(), m.Gear()
    shelf.held = shelf.watched = gear
    with pytest.raises(ValueError, match="other owners"):
        m.Machine().fit(gear)
    del gear
    assert (type(shelf.held), shelf.watched.n, alive()) == (m.Gear, 2, 1)
    with pytest.raises(TypeError, match="const"):
        shelf.look().n = 1
    shelf.swap(other := m.interop.Ref())
    assert (shelf.held, other.value.n) == (None, 2)
    del other
    assert (shelf.watched, alive()) == (None, 0)


def test_shared_from_this(m):
    node = m.Node()
    again = node.self()
    assert (again, node.owners()) == (node, 2)


def test_shared_object_keeps_what_it_needs(m, alive):
    shelf = m.Shelf(watcher=m.Watcher(m.Part(6)), held=m.Machine().part())
    gc.collect()
    assert (shelf.watcher.read(), shelf.held.n, alive()) == (6, 5, 2)
    del shelf
    assert alive() == 0


def test_std_function_lives_until_its_last_copy(m, alive):
    def double(n):
        return 2 * n

    button, gone = m.Button(on_press=double), weakref.ref(double)
    second = copy.copy(button)
    del double, button
    assert second.press(4) == second.on_press(4) == 8
    del second
    assert gone() is None
    add = m.adder(3)
    assert (add(4), m.Button(on_press=add).press(1), m.Button().on_press, alive()) == (
        7,
        4,
        None,
        1,
    )


def test_callback_exception_reaches_the_outer_call(m, alive):
    def picky(n):
        if n == 3:
            raise KeyError(n)
        return m.Part(n).n

    with pytest.raises(KeyError):
        m.sum_calls(picky, 4)
    assert m.last_seen() == 4
    for failing in (
        lambda: m.Button(on_press=lambda n: 1 / 0).press(1),
        lambda: m.made_after(lambda: 1 / 0),
        lambda: m.is_blank(lambda: 1 / 0),
        lambda: m.no_zero(lambda: 1 / 0),
        lambda: m.relay(lambda text, part: 1 / 0),
    ):
        with pytest.raises(ZeroDivisionError):
            failing()
    with pytest.raises(TypeError):
        m.sum_calls(lambda n: "text", 1)
    with pytest.raises(SystemExit):
        m.sum_calls(sys.exit, 1)
    gc.collect()
    assert alive() == 0


def test_exception_on_a_native_thread_is_unraisable(m, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    assert (m.on_thread(lambda: 1 / 0), seen) == (0, [ZeroDivisionError])


def test_callback_conversions(m, alive):
    def edit(text, number):
        text.value += "b"
        number.value += 1

    assert (m.edited(edit), m.watched(lambda: m.Watcher(m.Part(4)))) == ("ab2", 4)
    assert m.relay(lambda text, part: text + str(part.n)) == "in3"
    assert (m.built(lambda part: m.Part(part.n + 1)), m.built(lambda part: None), alive()) == (
        5,
        0,
        0,
    )


def test_one_function_pointer_per_callable(m):
    part = Fraction(1)
    assert (
        m.address_of(abs)
        == m.address_of(abs)
        != m.address_of(part.__add__)
        == m.address_of(part.__add__)
    )


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
