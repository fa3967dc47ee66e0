from .conftest import HEADERS, run_bindgen


def test_macros_do_not_reach_the_shim(m):
    assert (m.T, m.a0, m.object, m.self, m.size, m.value) == (1, 2, 3, 4, 5, 6)
    assert m.doubled(m.Note("ab")).length() == 5


def test_one_unusable_class_does_not_fail_the_build(m):
    assert m.Singleton.answer() == 42
    assert issubclass(m.Unexported, RuntimeError)


def test_report_agrees_with_the_build():
    report = run_bindgen("report", HEADERS / "hostile.hpp").stdout
    assert "not exported: no library defines unexported_context" in report


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
