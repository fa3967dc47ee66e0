"""Makes, lends, stores, changes, closes, hands over and drops objects in a random order.

Each step gives the right value or raises, with interrupts and a second thread, and nothing leaks.
"""

import gc
import signal
import sys
import threading
from contextlib import suppress

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import junkdrawer
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

PICK = st.integers(0, 50)
armed = []


class Interrupt(KeyboardInterrupt):
    pass


class Objects(RuleBasedStateMachine):
    def __init__(self, m):
        super().__init__()
        gc.collect()
        self.m, self.before, self.last_value = m, m.alive(), 0
        # Each with what it must read as. A store's is the sum of what was linked to it.
        self.items, self.readers, self.stores = [], [], []
        self.wrong, self.stopped = [], threading.Event()
        self.thread = threading.Thread(target=self.read_until_stopped)
        self.thread.start()

    def read_all(self):
        for each, value in [*self.items, *self.readers]:
            with suppress(ValueError):
                if (seen := each.read()) != value:
                    self.wrong.append((type(each), seen, value))

    def read_until_stopped(self):
        while not self.stopped.wait(1e-4):
            # Another thread's element is right only while this one leaves its container alone.
            for each, value in list(self.items):
                with suppress(ValueError):
                    if each._bg_hold and (seen := each.read()) != value:
                        self.wrong.append((type(each), seen, value))

    def new_value(self):
        self.last_value += 1
        return self.last_value

    def item(self, pick):
        if not self.items:
            self.make()
        return self.items[pick % len(self.items)]

    def store(self, pick):
        if pick % 8 >= len(self.stores):
            self.stores.append([self.m.Store(), 0])
        return self.stores[pick % len(self.stores)]

    @rule()
    def make(self):
        self.items.append((self.m.Item(value := self.new_value()), value))

    @rule(pick=PICK, kind=st.sampled_from(["view_of", "Reader", "shared_copy"]))
    def derive(self, pick, kind):
        item, value = self.item(pick)
        with suppress(ValueError):
            made = getattr(self.m, kind)(item)
            (self.items if kind == "shared_copy" else self.readers).append((made, value))

    @rule(pick=PICK)
    def append(self, pick):
        with suppress(ValueError):
            value = self.new_value()
            self.readers.append((self.m.view_of(self.store(pick)[0].append(value)), value))

    @rule(pick=PICK)
    def clear(self, pick):
        with suppress(ValueError):
            self.store(pick)[0].clear()

    @rule(pick=PICK, other=PICK)
    def link(self, pick, other):
        (item, value), store = self.item(pick), self.store(other)
        with suppress(ValueError):
            store[0].link(item)
            store[1] += value

    @rule(pick=PICK, other=PICK)
    def hand_over(self, pick, other):
        item, value = self.item(pick)
        with suppress(ValueError):
            self.readers.append((self.store(other)[0].take(item), value))

    @rule(pick=PICK)
    def visit(self, pick):
        with suppress(ValueError):
            self.store(pick)[0].each(lambda item: self.readers.append((item, item.value)))

    @rule(pick=PICK, group=st.sampled_from(["items", "readers", "stores"]), closes=st.booleans())
    def end(self, pick, group, closes):
        if listed := getattr(self, group):
            place = pick % len(listed)
            self.m.interop.close(listed[place][0]) if closes else listed.pop(place)

    @rule(delay=st.floats(1e-5, 3e-4), pick=PICK)
    def work_until_interrupted(self, delay, pick):
        m, item = self.m, self.item(pick)[0]
        armed.append(True)
        with suppress(Interrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            while armed:
                store = m.Store()
                store.append(1), store.append(2), store.link(m.Item(3)), store.take(m.Item(4))
                store.copies(), store.each(m.Reader), m.shared_copy(m.Item(5))
                try:  # noqa: SIM105 (an interrupt must not land in `suppress`)
                    m.Reader(item).read()
                except ValueError:
                    pass
            raise AssertionError("the interrupt was lost")

    @invariant()
    def all_is_right_or_raises(self):
        self.read_all()
        for store, total in self.stores:
            with suppress(ValueError):
                assert store.linked() == total
        assert not self.wrong

    def teardown(self):
        self.stopped.set()
        self.thread.join()
        self.items = self.readers = self.stores = []
        gc.collect()
        assert (self.m.alive(), self.wrong) == (self.before, [])


def interrupt(*_):
    armed.clear()
    raise Interrupt


def test_each_step_is_right_or_raises_and_nothing_leaks(m, monkeypatch):
    lost, earlier = [], signal.signal(signal.SIGALRM, interrupt)
    monkeypatch.setattr(sys, "unraisablehook", lambda report: lost.append(report.exc_type))
    # Hypothesis times the collector in a Python function, which would swallow an interrupt.
    monkeypatch.setattr(junkdrawer, "_gc_initialized", True)
    timers = [
        each for each in gc.callbacks if getattr(each, "__module__", "") == junkdrawer.__name__
    ]
    gc.callbacks[:] = [each for each in gc.callbacks if each not in timers]
    options = {"derandomize": True, "deadline": None, "database": None, "phases": [Phase.generate]}
    limits = settings(max_examples=60, suppress_health_check=list(HealthCheck), **options)
    try:
        gc.freeze()
        run_state_machine_as_test(lambda: Objects(m), settings=limits)
    finally:
        gc.unfreeze()
        gc.callbacks += timers
        signal.signal(signal.SIGALRM, earlier)
    assert not lost


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
