"""Macros that are functions, expressions and initialisers bind with no rules."""

import gc
import inspect

import numpy as np
import pytest


def test_a_macro_that_forwards_has_the_function_s_types(m):
    settings = m.settings_t()
    assert (m.start(settings), settings.version, m.restart(s=settings)) == (62, 62, 63)
    assert (m.length("four"), m.pop(2), m.KIND(m.Base(7)), m.ANSWER()) == (4, -3, 7, 42)
    assert m.total(np.ones(3), 3) == m.total_again(np.ones(3), 3, 1) == 3
    with pytest.raises(ValueError):
        m.total(np.ones(3), 4)
    with pytest.raises(OverflowError):
        m.pop(300)
    with pytest.raises(TypeError):
        m.start(m.Base())


def test_a_field_s_name_gives_the_struct(m):
    last = m.list(5)
    first = m.list(4, last)
    assert (m.count_of(first), m.count_of(m.table(2**40))) == (4, 2**40)
    assert (m.has_next(first), m.has_next(last), m.has_next(None)) == (1, 0, 0)
    assert (m.clear(first), first.count, last.count) == (None, 0, 0)
    with pytest.raises(TypeError):
        m.clear(None)


def test_arithmetic_is_that_of_c(m):
    assert (m.HALF(7), m.HALF(7.0), m.PACK(2**20, 3), m.LOW_BYTE(0x1234)) == (
        3,
        3.5,
        2**36 + 3,
        0x34,
    )


def test_what_would_change_its_meaning_is_left_out(m):
    names = "LENGTH_OF put_literal ROTATE INCREMENT RESET NAME_OF CHECK SCRATCH PAIR EXPORT"
    assert not [name for name in [*names.split(), "UNKNOWN_INIT", "A_LIST"] if hasattr(m, name)]
    assert "STOP" not in vars(type(m))


def test_an_expression_is_evaluated_on_each_use_and_no_sooner(m):
    m.opened = 0
    exec(f"from {m.__name__} import *", {})
    inspect.getmembers(m)
    assert (m.opened, m.NATIVE, m.NATIVE) == (0, 41, 42)
    m.CURRENT.version = 9
    assert (m.CURRENT_VERSION, m.CURRENT_NAME) == (9, None)
    m.CURRENT_VERSION = 10
    assert m.current.version == 10


def test_braces_give_a_new_struct(m):
    settings = m.SETTINGS_INIT
    assert (type(settings), settings.version, settings.name) == (m.settings_t, 3, "first")
    settings.version = 4
    assert (m.SETTINGS_INIT.version, m.TABLE_INITIALIZER.load) == (3, 0.5)


def test_braces_with_parameters_give_the_struct_that_they_fit(m):
    options = [m.TEXT_OPTION(f"name {n}" * 9, f"text {n}" * 9, 1) for n in range(50)]
    checked = m.CHECKED_OPTION(lambda n: n + 1, 4.5)
    gc.collect()
    found = [(each.name, each.fallback.text, each.flags) for each in options]
    assert found == [(f"name {n}" * 9, f"text {n}" * 9, 9) for n in range(50)]
    assert (m.checked(checked), checked.fallback.real, m.LAST_OPTION().name) == (5, 4.5, None)
    assert not hasattr(m, "TWO_STRUCTS_FIT")


def test_standard_headers_are_supplied_and_not_bound(m):
    assert (m.descriptor(None), m.twice_long("abc")) == (-1, 6)
    assert m.loose(bytearray(b"a\0")) == "a"
    assert not hasattr(m, "fileno")


def test_the_platform_s_structs_can_be_filled_in(m):
    assert m.micros(m.timeval(2, tv_usec=5)) == 2_000_005
    assert not hasattr(m, "_IO_FILE")


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
