"""Overloads, lengths, changes to containers, and lent pointers, in each of their forms."""

import numpy as np
import pytest

TEXT = "long enough to live on the heap, not inline"


def test_rvalue_members_leave_a_named_object_whole(m):
    draft = m.Draft()
    assert draft.dereference() == draft.dereference() == TEXT
    assert draft.add("!") == draft.text == TEXT + "!"
    assert (draft.signed_by("me").text, draft.text) == ("me", TEXT + "!")
    ticket = m.Ticket()
    assert (ticket.look(), ticket.look()) == (7, 7)
    # What cannot be copied is moved from, as it is when passed by value.
    assert (ticket.take(), ticket.take()) == (7, 0)


def test_constraints_select_constructors_statics_and_operators(m):
    assert (m.WholeScale(1).made, m.WholeScale(1, 2).made, m.RealScale(1.0).made) == (2, 3, 1)
    assert (m.WholeScale.width(), m.RealScale.width()) == (1, 0.5)
    assert m.WholeScale(1, 2) % 2 == 1
    assert not m.WholeScale(1) and m.RealScale(1.0)
    for unmet in (lambda: m.RealScale(1.0, 2.0), lambda: m.RealScale(1.0) % 2.0):
        with pytest.raises(TypeError):
            unmet()


def test_an_enum_class_is_a_number_only_as_a_last_resort(m):
    foot = m.Unit.foot
    assert (m.Quantity(foot).made, m.Ruler(foot).made, m.Ruler(1).read(foot)) == (2, 2, 2)
    assert (m.each_of([foot]), m.alternative(foot)) == (2, 1)
    assert (m.Ruler(m.plain).made, m.each_of([m.plain]), m.alternative(m.plain)) == (1, 1, 0)
    assert m.only_number(foot) == 1


@pytest.mark.parametrize(
    "number", [np.complex64(1 + 2j), np.complex128(1 + 2j), np.clongdouble(2j), np.array(1 + 2j)]
)
def test_a_complex_is_no_real_number(m, number):
    for call in (m.real, m.single, m.Level, lambda x: m.reals([x]), lambda x: m.reals(x.ravel())):
        with pytest.raises(TypeError, match="expected float"):
            call(number)
    assert (m.domain(number), m.domain(number.real), m.real(number.imag)) == (2, 1, 2)


def test_initialisers_see_the_fields_given(m):
    plan = m.plans.Plan(5)
    assert (plan.each, plan.shares, plan.ends, plan.is_odd) == (20, [20] * 5, [20, 100], 1)
    given = m.plans.Plan(2, each=7, id=-1)
    assert (given.name, given.shares, given.ends, given.id) == ("plan", [7, 7], [7, 14], -1)
    # An initialiser runs once, and only for a field that is not given.
    assert m.plans.Plan(1).id == plan.id + 1
    assert (m.RealExtent().high, m.RealExtent(low=0.5).high) == (3, 2.5)
    assert (m.Padded().margin, m.Padded(low=4).margin, m.Padded(high=1).margin) == (6, 12, 2)


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
