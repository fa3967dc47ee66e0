"""The names of docs/names.md. Programs depend on them, so none of these may ever change."""

import inspect

import pytest


def test_every_name(m):
    assert sorted(m.__all__) == [
        "Box", "Box_const_unsigned_char_ptr", "Box_float", "Box_int", "Box_long_minus_2",
        "Box_string", "Commas", "Failure", "Holder", "Level", "Pointers", "Split", "Split_44",
        "Text", "Wide", "Words", "boxed", "cost_", "fail", "from_", "from__", "info", "interop_",
        "operator_lt", "operator_sub", "shadowed", "shadowed_", "struct_Box_int", "struct_info",
        "unnamed",
    ]  # fmt: skip
    assert m._twice() == 3


def test_written_names_beat_adjusted_ones(m):
    assert (m.from__(), m.from_(), m.info(), m.shadowed_, m.shadowed) == (1, 2, 6, 7, 8)
    members = {name: int(each) for name, each in m.Words.__members__.items()}
    assert members == {"None_": 0, "mro_2": 1, "mro_": 2, "sunder_": 3}
    assert list(inspect.signature(m.unnamed).parameters) == ["arg0", "lambda_", "x"]


def test_written_names_beat_made_up_ones(m):
    assert (m.Box_int().written, type(m.boxed()), m.Box["float"]) == (
        10,
        m.struct_Box_int,
        m.Box_float,
    )
    holder = m.Holder()
    assert (type(holder.part), type(holder.other)) == (m.Holder.part_t, m.Holder.struct_other_t)
    assert (holder.increment, holder.increment_(), holder.decrement()) == (13, holder, 15)


def test_members(m):
    holder = m.Holder()
    assert (m.Holder.both_static(0), holder.both(), holder.to_float_ptr()) == (11, 12, None)
    assert (len(holder), holder.__init___(), holder._value_) == (16, 17, 18)
    with pytest.raises(m.Failure) as raised:
        m.fail()
    assert (raised.value.args, raised.value.args_) == (("failed",), 19)


def test_operators_with_no_class_keep_their_operands_in_order(m):
    assert m.operator_lt(m.Level.low, m.Level.high) and m.operator_sub(0, 1) == -1
