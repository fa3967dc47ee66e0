"""C++20, and the corners of lookup and overloading."""

import importlib

import numpy as np
import pytest


def test_three_way_comparison(m):
    assert m.Version(1) < m.Version(2) == m.Version(2) != "text"


def test_spans(m):
    values = np.array([1, 2], np.float32)
    assert (m.sum([1, 2]), m.sum(np.arange(4, dtype=np.int32))) == (3, 6)
    assert m.negate(values) == values.tolist() == [-1, -2]
    with pytest.raises(ValueError, match="at least 2"):
        m.negate(values[:1])


def test_repeated_base(m):
    assert (type(m.second_root()), m.second_root().x) == (m.Second, 20)


def test_aggregate_with_no_default(m):
    assert m.Bundle(needy=2, count=1).needy.n == 2
    with pytest.raises(AttributeError, match="constant"):
        m.Bundle.kLimit = 4


def test_overloads_prefer_the_natural_reading(m):
    values = (m.Needy(1), np.zeros(1), m.interop.Ref(1.0))
    assert [m.use(each) for each in values] == ["borrowed", "array", "reference"]


def test_base_with_no_virtual_destructor_cannot_own(m):
    with pytest.raises(TypeError, match="no virtual destructor"):
        m.own(m.Heavier())


def test_lookup(m):
    assert (m.api.inner(), list(m.api.Pair([3, 4]))) == (1, [3, 4])
    assert importlib.import_module("modern.api.old") is m.detail


def test_defaults(m):
    assert (m.redeclared(), m.redeclared(b=5), m.later(), m.later(last=1)) == (12, 15, 5, 6)


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
