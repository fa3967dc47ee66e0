import inspect
import json

import numpy as np
import pytest

from .conftest import HEADERS, run_bindgen


def test_names_and_lookup(m):
    assert m.Box["float, 4"] is m.Box[np.float32, 4] is m.Box[np.dtype("float32")] is m.Box_float_4
    assert m.Box["int"] is m.Box[int] is m.Pair["int"] is m.Box_int
    assert m.Box[np.int64] is m.Box["long", 8] is m.Wide
    assert m.Kind[m.Plain].name() == m.Kind["std::vector<int>"].name() == "other"
    assert m.Kind[bool].name() == m.BoolKind.name() == "bool"
    with pytest.raises(KeyError, match="float, 4"):
        m.Box["char"]


def test_members_of_an_instance(m):
    box = m.Box_float_4(1.5)
    box.fill(from_=1)
    assert (box.seed, m.Box_int().seed, box.last(), box.cursor().at) == (1.5, 3, 4, 0)
    assert (box.kSize, box.kDouble, box.value_type, box.made) == (4, 8, float, 0)
    assert box.flip(box.Side.left) is m.Box_float_4.Side.right
    assert inspect.getdoc(box.fill).startswith("Fills it.\n\nfill(value: float = ")
    assert m.Box_int() == m.Box_int() and box != m.Box_float_4()


def test_member_templates(m):
    box = m.Box_float_4()
    box.fill(2.5)
    assert (box.as_["int"](), box.as_[float](), box.as_int(1), box.as_(0.25)) == (2, 2.5, 3, 2.75)
    assert (m.Any(1).size, m.Any(1.0).size) == (4, 8)
    out = np.zeros(2)
    assert m.AddCPU().Forward(np.array([1, 2], np.int32), np.array([3, 4], np.int32), out, 2, None)
    assert out.tolist() == [4, 6]


def test_function_templates_are_overloads(m):
    assert [m.twice(2), m.twice(0.25), m.twice("ab"), m.twice(1, 2)] == [4, 0.5, "abab", 6]
    assert (type(m.twice(2)), type(m.twice["double"](2)), m.twice_text("a")) == (int, float, "aa")
    assert (m.bits_of[np.float16](), m.bits_of["float"](), m.count(1, 2.0, m.Plain())) == (
        16,
        32,
        3,
    )
    for dtype in (np.float16, np.float32):
        m.scale(data := np.zeros(2, dtype), 2, 1.5)
        assert data.tolist() == [1.5, 1.5]


def test_variable_and_template_template_parameters(m):
    assert (m.kPi["int"], m.kPi_double, m.WrappedVec().inner.length()) == (3, 3.25, 0)


def test_traits(m):
    traits = m.AbsTraits
    assert (traits.input_type, traits.output_type, traits.same) == (complex, float, False)
    assert traits.device is m.Device.gpu
    assert isinstance(traits.base_type(), traits.base_type)


def test_instances_that_the_header_uses_need_no_rule(m):
    assert (m.Vec1d(2.0).length(), m.Leaf().answer(), m.deep().deeper()) == (2, 42, None)


def test_a_method_may_be_wrong_for_one_instance_only():
    report = json.loads(run_bindgen("report", HEADERS / "templates.toml", "--json").stdout)
    status = {entry["name"]: entry["status"] for entry in report}
    assert status["lib::Box<float, 4>::masked"] == "unsupported"
    assert status["lib::Box<int>::masked"] == "bound"
    assert status["lib::Unused"] == status["lib::twice"] == "template"


def test_an_expression_template_is_evaluated_by_a_constructor(m):
    assert m.lazy.Whole(m.lazy.Whole(2) + m.lazy.Whole(3)).value == 5


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_overload_chooses_the_template_to_instantiate(m):
    assert m.Sized(1.5).size == 8
    with pytest.raises(TypeError):
        m.Sized(1.5, 2.5)
