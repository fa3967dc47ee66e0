"""`as` rules, a library's own views and smart pointers, and the newer standard types."""

import copy
import gc
import inspect
import itertools
import json
import pickle
import pydoc
import re
from array import array
from datetime import UTC, datetime, timedelta, timezone

import pytest

from .conftest import HEADERS, run_bindgen

LONG = "x" * 100


def churn():
    return [bytes(size) for size in range(20, 140) for _ in range(5)]


def test_a_conversion_applies_wherever_its_class_appears(m):
    class Polite(m.Greeter):
        def word(self, name):
            return name + "?"

    assert m.greet("you") == "hi you"
    assert m.echo_texts({1: ["a", b"b"]}) == {1: ["a", "b"]}
    m.shout(text := m.interop.Ref("go"))
    assert text.value == "go!"
    assert m.transformed(lambda text: text * 2) == "aa"
    assert m.word_of(Polite()) == "x?"
    card = m.Card("ace", [1])
    card.title += "s"
    assert (card.title, card.marks) == ("aces", [1])
    with pytest.raises(m.interop.ConstError):
        card.marks.append(2)
    with pytest.raises(TypeError, match="expected str"):
        m.greet(1)


def test_a_rule_for_a_template_covers_the_instances_that_it_fits(m):
    assert [m.half(n) for n in (4, 3, None)] == [2, None, None]
    assert m.echo_maybe("a") == "a"
    assert m.echo_fixed((1, 2, 3)) == [1, 2, 3]
    assert not hasattr(m, "uncopyable") and not hasattr(m, "Maybe_int")


def test_a_typedef_names_one_instance_and_a_direction_may_be_left_out(m):
    assert m.initials() == "ab"
    assert not hasattr(m, "take_initials")


def test_what_a_made_class_points_into_lasts_as_long_as_it_is_used(m):
    assert m.joined([LONG, "y" * 100]) == LONG + "y" * 100
    assert m.asked(lambda: LONG) == LONG
    badge = m.Badge(LONG)
    m.joined(["z" * 100] * 2)
    assert badge.text() == LONG


def test_views_are_recognised_by_their_shape(m):
    assert (m.without_first("abc"), m.without_first(b"a\0b")) == ("bc", "\0b")
    assert m.last_number([1, 2]) == m.last_number(array("i", [2])) == 2
    assert m.last_stop([m.Stop(1), m.Stop(7)]) == 7
    m.clear_first(numbers := array("d", [1, 2]))
    assert list(numbers) == [0, 2]
    view = m.OwnView("".join(["x"] * 100))
    churn()
    assert m.copied(view) == m.copied(LONG) == LONG


def test_spans_of_objects_and_of_strings(m):
    stops, route = [m.Stop(1), m.Stop(5), m.Stop(9)], m.Route()
    m.delay(stops[::-1])
    assert [each.minute for each in stops] == [2, 6, 10]
    m.delay(route.all())
    m.first_stop(route.all()).minute = 0
    assert route.stops == [m.Stop(0), m.Stop(3)]
    with pytest.raises(TypeError, match="next to each other"):
        m.first_stop([stops[0], stops[0]])
    with pytest.raises(m.interop.ConstError):
        m.delay(route.stops)
    assert m.letters(["ab", LONG]) == 102
    with pytest.raises(TypeError):
        m.letters(["ab"])


def test_standard_views(m):
    route = m.Route()
    assert (route.late(), route.minutes()) == ([m.Stop(2)], [1, 2])
    with pytest.raises(m.interop.ConstError):
        route.changeable()[0].minute = 3
    endless = m.Route().scaled()
    gc.collect()
    assert list(itertools.islice(endless, 3)) == [2, 4, 6]
    endless = route.scaled()
    m.interop.close(route)
    with pytest.raises(ValueError, match="closed"):
        next(endless)
    assert m.first_of([8, 9]) == 8


def test_expected_gives_its_value_or_raises_its_error(m):
    assert (m.find_stop(3).minute, m.open_door(True)) == (3, None)
    with pytest.raises(m.interop.StatusError, match="jammed") as raised:
        m.find_stop(-1)
    assert raised.value.code is m.Fault.jammed
    with pytest.raises(m.interop.StatusError, match="Permission denied"):
        m.open_door(False)
    good, bad = m.echo_outcomes([1, m.interop.StatusError("", "odd")])
    assert (good, bad.code, str(bad)) == (1, "odd", "odd")


def test_times_of_the_system_clock_are_aware_datetimes(m):
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    moment = datetime(2031, 5, 6, 7, 8, 9, 123457, tzinfo=timezone(timedelta(hours=2)))
    assert m.at_nanosecond(m.nanoseconds_of(moment) + 999) == moment
    assert m.at_nanosecond(-1) == epoch - timedelta(microseconds=1)
    assert m.whole_seconds(epoch - timedelta(seconds=0.5)) == epoch - timedelta(seconds=1)
    assert m.whole_seconds(moment.astimezone().replace(tzinfo=None)) == moment.replace(
        microsecond=0
    )
    assert m.never() == datetime.max.replace(tzinfo=UTC)
    assert m.seconds_of(epoch + timedelta(seconds=3.5)) == 3
    with pytest.raises(OverflowError):
        m.nanoseconds_of(datetime(2500, 1, 1, tzinfo=UTC))


def test_text_of_16_and_32_bits(m):
    text = "a\N{GRINNING FACE}\N{GREEK SMALL LETTER PI}"
    assert m.same16(text) == m.same32(text) == text
    assert (m.units(text), m.rest32(text * 40), m.same16(None)) == (4, (text * 40)[1:], None)


def test_member_pointers_are_handles_of_their_own_type(m):
    assert m.read_field(m.Room(), m.width_field(True)) == 3
    assert m.width_field(True) == m.width_field(True) != m.height_field()
    assert m.width_field(False) is None and m.read_field(m.Room(), None) == -1
    with pytest.raises(TypeError):
        m.read_field(m.Room(), m.height_field())


def test_a_class_that_forbids_new_and_delete(m, alive):
    made = [m.OnStack(), *m.two_on_stack()]
    made.append(copy.copy(made[0]))
    assert alive() == 4
    del made
    assert alive() == 0


def test_thrown_classes_outside_the_standard_hierarchy(m):
    with pytest.raises(m.Mishap, match="belt slipped") as raised:
        m.slip()
    assert isinstance(raised.value, RuntimeError) and raised.value.code == 4
    with pytest.raises(RuntimeError, match="tray empty"):
        m.rethrow(m.Notice())


def test_a_deleter_travels_with_its_object(m, alive):
    stop = m.lease(7)
    with pytest.raises(TypeError, match="deleter of its own"):
        m.take_plain(stop)
    assert (stop.minute, alive()) == (5, 7)
    assert (m.give_back(stop), alive()) == (7, 0)
    with pytest.raises(ValueError, match="handed over"):
        m.give_back(stop)
    with pytest.raises(TypeError, match="came with such a deleter"):
        m.give_back(m.Stop())


def test_templates_whose_arguments_are_deduced_or_defaulted(m):
    a, b = m.Reals(1, 2), m.Ints(1, 2)
    assert a + a == 2.0 * a == m.Reals(2, 4) and a == b != b + b
    a *= 1.5
    assert (a.mean(), m.dot(a, a), m.dot(b, b), m.remainder_of(b)) == (2.25, 11.25, 5, 1)
    assert not hasattr(b, "mean")
    for call in (lambda: a + b, lambda: m.remainder_of(a)):
        with pytest.raises(TypeError):
            call()
    assert m.titled("dune") == "dune"
    assert (m.exact_half(8).value_or(-1), m.exact_half(7).value_or(-1)) == (4, -1)


def test_a_template_parameter_that_is_named_for_text_takes_a_string(m):
    assert (m.Parsed.parse("abc").size, m.Parsed.parse(b"a\0", extra=5).size) == (3, 7)
    assert m.initial("dune") == "d" and not hasattr(m, "bytes_in")


def test_a_template_parameter_that_is_passed_on_takes_the_callbacks_taken_there(m):
    it = m.Calculator()
    assert (it.define(100, lambda a: -a), it.define(100, lambda a, b: a * b)) == (97, 112)
    assert (it.run(lambda: 2), it.run(lambda a: a + 1), it.own(lambda a: 2 * a)) == (10, 6, 14)
    assert not hasattr(m, "used_twice")


def test_templates_of_characters_are_tried_with_char(m):
    parsed = m.Parsed.parse("abc")
    assert (str(parsed), parsed["a"], m.length_of("dune")) == ("3 long", 100, 4)


def test_a_typedef_of_a_duration_counts_its_own_ticks(m):
    assert m.Millis(1500) == m.Millis(seconds=1.5) == timedelta(seconds=1.5)
    assert m.Millis(0.25) == timedelta(microseconds=250) and isinstance(timedelta(1), m.Millis)


def test_of_overloads_on_durations_the_finest_is_called(m):
    assert m.waited(timedelta(seconds=1.5)) == 1500


def test_a_pack_after_other_parameters_is_empty(m):
    assert m.counted(1, step=10) == 11 and not hasattr(m, "only_a_pack")


def test_plain_aggregates_go_by_their_fields(m):
    style = m.Style(margins=[1, 2], stops=[m.Stop()])
    assert repr(style) == (
        "Style(kind=<Kind.bold: 1>, font='serif', size=1.5, margins=[1, 2], "
        "stops=[Stop(minute=5)], wraps=False)"
    )
    twin = pickle.loads(pickle.dumps(style))
    assert twin == style and hash(twin) == hash(style)
    twin.margins[1] = 3
    assert twin != style and m.Stop(3) != m.Room(3)
    defaults = {name: it.default for name, it in inspect.signature(m.Style).parameters.items()}
    assert defaults == {
        **{"kind": m.Kind.bold, "font": "serif", "size": 1.5, "wraps": False},
        **{"margins": ..., "stops": ...},
    }
    assert "minute: int = 5" in m.Stop.__init__.__doc__
    assert [each.default for each in inspect.signature(m.Bits).parameters.values()] == [5, True, 0]


def test_other_classes_go_by_their_identity(m):
    for kind in (m.Styled, m.Link):
        assert kind() != kind() and " at 0x" in repr(kind())
        with pytest.raises(TypeError, match="pickled"):
            pickle.dumps(kind())


def test_a_subclass_of_an_aggregate_keeps_its_attributes(m):
    class Late(m.Stop):
        def __init__(self):
            super().__init__(59)
            self.note = "late"

    (stop := Late()).minute = 58
    make, arguments, state = stop.__reduce__()
    twin = make(*arguments)
    assert (type(twin), twin.minute, state) == (Late, 58, {"note": "late"})


def test_a_smart_pointer_acts_as_its_pointee(m, alive):
    gear = m.make_gear()
    gear.weight = 4
    m.load(gear)
    assert (gear.teeth(), gear.pitch(), gear.get().weight) == (12, 3, 5)
    assert isinstance(gear, m.Gear) and m.teeth_of(gear) == 12
    assert m.make_part().pitch() == 3
    assert gear == copy.copy(gear) == gear.get() != m.make_gear()
    assert len({gear, copy.copy(gear)}) == 1
    with pytest.raises(ValueError, match="not Python's to hand over"):
        m.take_part(gear)
    gear.reset()
    assert not gear and alive() == 0 and m.teeth_of(None) == -1
    with pytest.raises(ValueError, match="null"):
        gear.teeth()


def test_constness_is_that_of_the_pointee(m):
    machine = m.Machine()
    machine.current().weight = 2
    machine.current().label.text = "a"
    assert (machine.part.weight, machine.part.label.text) == (2, "a")
    with pytest.raises(m.interop.ConstError):
        machine.current().reset()
    with pytest.raises(m.interop.ConstError):
        m.frozen(m.make_dog()).legs = 3


def test_what_is_lent_through_a_pointer_ends_when_that_changes(m):
    gear, machine = m.make_gear(), m.Machine()
    for pointer, change in (
        (gear, gear.reset),
        (machine.part, lambda: setattr(machine, "part", m.make_gear())),
    ):
        lent = [pointer.label, pointer.get().label, pointer.first_label()]
        pointer.weight += m.teeth_of(pointer)
        assert [len(each.text) for each in lent] == [40] * 3
        change()
        for each in lent:
            with pytest.raises(ValueError):
                each.text  # noqa: B018


def test_a_pointer_that_shares_its_object_outlives_its_maker(m, alive):
    with m.Machine() as machine:
        part = machine.shared()
    assert (part.teeth(), alive()) == (12, 1)


def test_a_shared_object_keeps_what_it_stored_after_its_wrapper_is_gone(m, alive):
    machine, root = m.Machine(), m.Panel()
    root.add(child := m.Panel())
    child.parent, child.paint = root, m.Paint(99)
    del child
    assert root.child(0).paint.shade == 99
    for shade in range(50):
        machine.shared().paint(m.Paint(shade))
        root.child(0).paint = m.Paint(shade)
    lent = root.child(0).paint
    root.child(0).paint = m.Paint(7)
    gc.collect()
    assert (machine.part.paint().shade, root.child(0).paint.shade, lent.shade) == (49, 7, 49)
    assert alive() < 10
    del machine, root, lent
    gc.collect()
    assert alive() == 0


def test_native_owners_keep_the_overrides_of_a_counted_object(m, alive):
    class Fine(m.Gear):
        def teeth(self):
            return self.count

    for is_in_a_cycle in (False, True):
        m.spare = fine = Fine()
        fine.count, fine.cycle = 40, fine if is_in_a_cycle else None
        fine.paint(m.Paint(3))
        del fine
        gc.collect()
        assert (m.teeth_of(m.spare), m.teeth_of(m.spare.get()), m.spare.paint().shade) == (
            40,
            40,
            3,
        )
        m.spare = None
        Fine()
        gc.collect()
        assert alive() == 0


def test_an_object_that_python_made_is_counted(m, alive):
    for kind in (m.Gear, m.Spring):
        part, machine = kind(), m.Machine()
        m.hold_briefly(part)
        assert m.teeth_of(part) == part.teeth()
        machine.part = part
        del part
        gc.collect()
        assert (machine.part.weight, alive()) == (1, 1)
        del machine
        gc.collect()
        assert alive() == 0
    assert m.holders_of(m.Tally()) > 1


def test_an_object_that_holds_its_own_kind_of_pointer_is_freed(m, alive):
    chain = m.Chain()
    chain.next = m.Chain()
    assert (m.Held_Chain(chain).next.weight, alive()) == (1, 2)
    del chain
    gc.collect()
    assert alive() == 0


def test_a_pointer_that_passes_const_on(m):
    first = m.new_sheet()
    second = copy.copy(first)
    second.lines = 7
    assert (m.lines_of(first), m.lines_of(second), first.lines) == (1, 7, 1)
    with pytest.raises(TypeError, match="would delete"):
        m.lines_of(m.Sheet())


def test_an_object_that_a_pointer_would_delete_is_refused(m, alive):
    with pytest.raises(TypeError, match="`shared = true`"):
        m.holders_of_score(m.Score())
    animal = m.Animal()
    for call in (m.legs_of, m.Only_Animal):
        with pytest.raises(TypeError, match="`adopts`"):
            call(animal)
    assert (animal.legs, m.legs_of(m.only_animal()), alive()) == (4, 4, 1)


def test_an_outside_shared_pointer(m, alive):
    dog = m.make_dog()
    m.adopt(dog)
    assert (dog.legs, dog.use_count()) == (4, 2)
    del dog
    m.adopt(m.Dog())
    gc.collect()
    assert (m.pet.legs, alive()) == (4, 1)
    m.adopt(None)
    gc.collect()
    assert alive() == 0


def test_help_shows_no_internal_name(m):
    for subject in (m, m.Gear, m.Held_Gear, m.Mishap, m.greet):
        text = pydoc.render_doc(subject, renderer=pydoc.plaintext)
        # pydoc itself lists a package's files.
        text = re.sub(r"(?s)PACKAGE CONTENTS.*?\n\n|FILE\n.*", "", text)
        assert not re.findall(r"(?<![\w.])_[a-z]\w*\.|\._[a-z]\w*|\b_(?:bg|as|wrap)_\w*", text)


def test_the_report_counts_only_what_python_can_call(packages):
    result = run_bindgen("report", HEADERS / "conversions.toml", "--json")
    rows = {row["name"]: row for row in json.loads(result.stdout)}
    for name in ("unlock", "enter", "enter_all", "inspect_hidden"):
        assert rows[name]["status"] == "unsupported"
        assert "nothing bound makes" in rows[name]["reason"]
    for name in ("inspect_or_not", "teeth_of", "word_of", "read_field", "legs_of"):
        assert rows[name]["status"] == "bound"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('as = { type = "Nowhere", get = "1" }', "`type` cannot be compiled"),
        ('as = { type = "int", get = "value.missing" }', "this rule cannot be compiled"),
        ('as = { type = "int" }', "needs `get` or `make`"),
        ('as = { type = "int", gte = "1" }', "did you mean"),
        ('as = { type = "std::vector<Box>", get = "{}" }', "leads back to it"),
        ('as = "array"', "needs an `array` rule"),
        ('array = { data = "count", shape = "count" }', "points at no numbers"),
        ('array = { data = "&count" }', "needs `data` and `shape`"),
    ],
)
def test_a_wrong_rule_is_an_error_at_its_line(tmp_path, rule, message):
    (tmp_path / "box.hpp").write_text("#include <vector>\nstruct Box { int count; };\nBox box();")
    module = '[module]\nheaders = "box.hpp"\ncheck_symbols = false\n'
    (tmp_path / "box.toml").write_text(f'{module}[[rule]]\nmatch = "Box"\n{rule}\n')
    result = run_bindgen("report", tmp_path / "box.toml")
    assert result.returncode == 1 and message in result.stderr
    assert "box.toml:4" in result.stderr or "box.toml:6" in result.stderr


def test_again_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_a_rule_brings_the_header_of_its_type(m):
    assert [repr(m.doubled(each)) for each in (2, 0.25)] == ["4", "0.5"]


def test_a_converted_left_operand_reflects_the_operator(m):
    assert (5 - m.Length(2)).metres == 3
    assert (1 < m.Length(2), 3 < m.Length(2)) == (True, False)  # noqa: SIM300


def test_the_items_of_a_list_choose_among_spans_and_pointers(m):
    lists = [0.1], [1, 2], [2**40], [True], [1, 0.5]
    assert [*map(m.element_of, lists)] == ["double", "long", "long", "bool", "double"]
    assert [*map(m.pointee_of, ([1], [0.1], [2**40]))] == ["int", "double", "double"]


def test_an_enum_argument_that_has_its_default_is_deduced(m):
    assert (m.GradedInt(10) + m.GradedInt(20)).value == 32
