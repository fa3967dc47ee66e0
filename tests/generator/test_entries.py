"""Fast entries: which calls take them, and that nothing but the speed tells."""

import array
import ctypes
import enum
import gc
import importlib
import inspect
import os
import pickle
import subprocess
import sys
import threading
import time
import typing
import weakref
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

from .conftest import run_bindgen

pytestmark = pytest.mark.skipif(bool(os.environ.get("BINDGEN_PURE_CFFI")), reason="entries are off")


@pytest.fixture(scope="module")
def pure(m, packages):
    """The same bindings in a package that was imported with its entries off."""
    preset = __file__.replace("test_entries.py", "headers/entries.toml")
    assert run_bindgen("build", preset, "-n", "no_entries", "-o", packages).returncode == 0
    importlib.invalidate_caches()
    with mock.patch.dict(os.environ, BINDGEN_PURE_CFFI="1"):
        return importlib.import_module("no_entries")


def python_frames(action):
    """The names of the Python functions that a second run of `action` calls."""
    names = []
    action(), action()
    gc.disable()
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        action()
    finally:
        sys.setprofile(None)
        gc.enable()
    return names[1:]


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except Exception as error:
        return type(error).__name__, str(error)
    return type(result).__name__, repr(result)


class Index:
    def __index__(self):
        return 7


class Exporter:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Foreign(enum.IntEnum):
    member = 1


def samples():
    floats = np.arange(12, dtype=np.float32)
    readonly = floats.copy()
    readonly.flags.writeable = False
    edges = [
        sign * 2**bits + step
        for bits in (0, 7, 8, 31, 32, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0)
    ]
    return [
        *edges, 10**400, True, False, None, Index(), Foreign.member, object(), [1, 2], 1j,
        [], (-3, 2**15 - 1), [2**15], [0, 2**64 - 1], [0.1, 2], [1e39], [True], [1, None], {1: 2},
        ["a", b"b"], ("a", 1), (1, "a"), [[1], (2, 3)], [[128]], {1.5}, {"a": None, "b": 2},
        {"a": "b"}, range(3), 65519.9, 65520.0, 2.0**-25, 1e-40, -0.0,
        0.5, -1.0, 3.4028235e38, 3.5e38, float("inf"), float("nan"),
        np.int8(3), np.uint64(2**63), np.float32(1.5), np.float64(2.5), np.bool_(True),
        "", "a", "é", "two words", "nul\0", "\udcff", "\ud800",
        b"", b"\xff", b"n\0l", bytearray(b"a\0"),
        bytearray(b"ab"),
        floats, readonly, floats[::2], floats[::-1], floats[:0],
        floats.reshape(3, 4), floats.reshape(3, 4).T,
        floats[:1].reshape([1] * 9), np.array(2, np.float32), np.zeros(300, np.float32),
        floats.astype(">f4"), floats.astype("f8"), floats.astype("f2"),
        floats.astype("c8"), floats.astype("?"),
        floats.astype("i8") << 40, floats.astype("i8"), floats.astype(object), np.zeros(2, "M8[s]"),
        np.zeros(17, np.uint8)[1:].view(np.float32), np.zeros(3, "u1,f4")["f1"],
        floats.astype(ml_dtypes.bfloat16)[::3], floats.__dlpack__(), Exporter(floats[::2]),
        readonly.__dlpack__(max_version=(1, 0)), Exporter(readonly), Exporter(floats.astype("c8")),
        array.array("f", [1]), array.array("d", [2]),
        (ctypes.c_double * 2)(3, 4), memoryview(b"abc"),
    ]  # fmt: skip


ONE_ARGUMENT = [
    *(f"same_{kind}" for kind in "int8 uint32 int64 uint64 float double bool char colour".split()),  # noqa: SIM905
    *("same_c_string", "same_string", "same_view", "first_double", "count_floats", "count_bytes"),
    *("same_half", "same_brain_half", "same_words", "same_rows", "same_members", "same_table"),
    *("same_record", "same_maybe", "same_choice", "sum_of_x"),
    *("same_shorts", "same_longs", "same_floats", "same_pair"),
    *("describe", "axes_of_output", "which", "narrowest", "sliding", "number_of", "fail"),
]


@pytest.mark.parametrize("name", ONE_ARGUMENT)
def test_results_and_messages_are_those_of_the_wrapper(m, pure, name):
    entry, wrapper, values = getattr(m, name), getattr(pure, name), samples()
    assert inspect.isbuiltin(entry) and inspect.isfunction(wrapper)
    wrappers = pure._bindings._bg_package.wrappers()
    # In both orders, since the choice of an overload is remembered.
    for value in [*values, *reversed(values)]:
        assert outcome(entry, value) == outcome(wrapper, value), value
        if name in ("which", "narrowest", "sliding"):
            assert outcome(lambda value=value: entry(arg0=value)) == outcome(entry, value), value
            with mock.patch.object(getattr(wrappers, f"_overloads_wrap_{name}"), "_chosen", {}):
                assert outcome(wrapper, value) == outcome(entry, value), value


def test_every_half_converts_as_in_numpy(m):
    bits = np.arange(2**16, dtype=np.uint16)
    exact = bits.view(np.float16).astype(float)
    np.testing.assert_array_equal([m.half_of(each) for each in bits], exact)
    finite = np.sort(exact[np.isfinite(exact)])
    ties = (finite[1:] + finite[:-1]) / 2
    values = np.concatenate([finite, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    assert [*map(m.bits_of, values.tolist())] == values.astype(np.float16).view(np.uint16).tolist()


def test_a_list_may_mix_structs_of_every_origin(m):
    box, mine = m.Box(), type("Mine", (m.Point,), {})(100)
    points = [m.Point(10), box.corner, mine, m.Point(1000)]
    assert m.sum_of_x(points) == m.sum_of_x(tuple(points)) == 1110 + box.corner.x
    m.interop.close(box)
    with pytest.raises(ValueError, match=r"argument 'points'.*closed"):
        m.sum_of_x(points)


def test_bfloat16_and_capsules(m):
    halves, floats = np.zeros(6, ml_dtypes.bfloat16), np.zeros(6, np.float32)
    capsule = floats.__dlpack__()
    assert m.describe(halves[::2]) == f"4/16 3:2 @{halves.ctypes.data}"
    assert m.describe(capsule) == m.describe(Exporter(floats)) == m.describe(floats)
    assert python_frames(lambda: (m.describe(halves), m.describe(capsule))) == []


def altered(array, **fields):
    """A DLPack capsule of the array, as a producer other than NumPy might fill it in."""
    layout = {
        "flags": (24, ctypes.c_uint64),
        "device": (40, ctypes.c_int32),
        "code": (52, ctypes.c_uint8),
        "bits": (53, ctypes.c_uint8),
        "strides": (64, ctypes.c_uint64),
        "offset": (72, ctypes.c_uint64),
    }
    capsule = array.__dlpack__(max_version=(1, 0))
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    start = open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    for name, value in fields.items():
        offset, ctype = layout[name]
        ctype.from_address(start + offset).value = value
    return capsule


@pytest.mark.parametrize("has_entries", [True, False])
def test_unusual_dlpack_tensors(m, pure, has_entries):
    module, floats = m if has_entries else pure, np.zeros((2, 3), np.float32)
    start = floats.ctypes.data
    assert module.describe(altered(floats, strides=0, offset=4)) == f"2/32 2:3 3:1 @{start + 4}"
    for code, bits in ((0, 4), (10, 8)):  # int4 and a float8
        assert module.describe(altered(floats, code=code, bits=bits)).startswith(f"{code}/{bits} ")
    assert module.count_floats(altered(floats, device=3)) == 6  # CUDA's pinned memory
    with pytest.raises(ValueError, match="not in CPU memory"):
        module.count_floats(altered(floats, device=2))
    with pytest.raises(ValueError, match="read-only"):
        module.axes_of_output(altered(floats, flags=2))  # the producer's copy


def test_tensors_are_those_of_the_wrapper(m, pure, require):
    torch = require.module("torch")
    dense = torch.arange(12.0)
    lazy = torch.ones(2, dtype=torch.complex64).conj()
    tensors = [dense, dense[3::2], dense.reshape(3, 4).T, dense[0], dense.bfloat16(), dense > 1]
    tensors += [
        dense.clone().requires_grad_(),
        lazy,
        lazy.imag,
        dense.to_sparse(),
        dense.to("meta"),
    ]
    for tensor in tensors:
        for name in ("describe", "count_floats", "which"):
            assert outcome(getattr(m, name), tensor) == outcome(getattr(pure, name), tensor)
    assert python_frames(lambda: m.describe(dense)) == []
    with pytest.raises(ValueError, match="lazily negated"):
        m.describe(lazy.imag)


PLAIN_CALLS = [
    "m.same_uint64(2**64 - 1)", "m.same_colour(m.Colour.green)", "m.same_string('é')",
    "m.same_c_string(None)", "m.count_floats(floats)", "m.describe(floats[::2])", "m.which(1.5)",
    "m.which(floats)", "m.which(one)", "m.same_char('a')", "m.same_bool(1)",
    "m.defaults(1)", "m.defaults(b=1, a=2)", "m.defaults(1, 2, 3)", "m.Box(3)",
    "m.Box.twice(2)", "box.number()", "m.number_of(box)", "box.twin()", "box.base()",
    "box.frozen().constness()", "box.find(True).x", "box.corner.y", "m.Point(1, y=2)",
    "m.same_floats([1, 2.5])", "m.same_floats(floats)", "box.value = 4", "m.holds_gil_blocking()",
]  # fmt: skip


@pytest.mark.parametrize("statement", PLAIN_CALLS)
def test_a_plain_call_runs_no_python(m, pure, statement):
    for module, is_fast in ((m, True), (pure, False)):
        names = {
            "m": module,
            "box": module.Box(),
            "floats": np.zeros(4, np.float32),
            "one": np.int64(1),
        }
        exec(f"def action(): {statement}", names)
        assert (python_frames(names["action"]) == []) == is_fast


def test_defaults_and_keywords(m, pure):
    assert [m.defaults(1), m.defaults(1, c=0), m.defaults(1, d=m.Colour.red)] == [4321, 4021, 321]
    for call in (lambda f: f(), lambda f: f(1, a=1), lambda f: f(1, e=1), lambda f: f(*[1] * 5)):
        assert outcome(call, m.defaults) == outcome(call, pure.defaults)


def test_entries_describe_themselves_as_the_wrappers_do(m, pure):
    for path in ("defaults", "which", "Box.twice", "Box.wait", "Box.__init__", "Box.corner"):
        entry, wrapper = (eval(path, vars(module)) for module in (m, pure))
        assert entry.__doc__ == wrapper.__doc__
        if callable(entry):
            assert entry.__qualname__ == wrapper.__qualname__
            assert [*inspect.signature(entry).parameters] == [
                *inspect.signature(wrapper).parameters
            ]
    assert inspect.signature(m.defaults).parameters["b"].default == 20
    assert inspect.getdoc(m.defaults).startswith("Adds three.\n\ndefaults(a: int, b: int = 20,")
    assert str(inspect.signature(m.Box)) == "(start: 'int' = 0) -> 'None'"
    assert [each.default for each in inspect.signature(m.defaults).parameters.values()][1:] == [
        each.default for each in inspect.signature(pure.defaults).parameters.values()
    ][1:]
    assert typing.get_type_hints(m.Box) == {}
    assert pickle.loads(pickle.dumps(m.defaults)) is m.defaults


def test_objects_keep_their_rules(m, alive):
    box = m.Box(9)
    assert (m.number_of(box), m.number_of(None), box.base() is box) == (9, -1, True)
    for _ in range(2):
        assert (box.constness(), box.frozen().constness()) == ("mutable", "const")
    with pytest.raises(m.interop.ConstError):
        box.frozen().corner.x = 1
    corner, gone = box.corner, weakref.ref(box)
    del box
    assert (corner.y, alive()) == (2, 1)
    m.interop.close(gone())
    with pytest.raises(ValueError, match="closed"):
        corner.y  # noqa: B018
    assert (m.consume(m.Box(4).twin()), alive()) == (4, 0)
    with pytest.raises(IndexError, match="no such code"):
        m.Box(-1)
    with pytest.raises(ValueError, match="never initialised"):
        m.Box.__new__(m.Box).number()


@pytest.mark.parametrize("has_entries", [True, False])
def test_a_second_init_leaves_nothing_dangling(m, pure, has_entries):
    module = m if has_entries else pure
    box, before = module.Box(), module.alive()
    corner = box.corner
    box.__init__(8)
    assert (box.number(), corner.y, module.alive()) == (8, 2, before + 1)
    module.interop.close(box)
    with pytest.raises(ValueError, match="closed"):
        box.__init__()


def test_an_exception_is_still_its_other_base(m):
    assert m.Coded.code(m.CodedError()) == 3


def test_a_null_pointer_is_no_reference(m):
    with pytest.raises(TypeError, match="may not be null"):
        m.read_int(m.interop.ffi.NULL)


def test_an_argument_may_close_an_earlier_one(m, alive):
    box = m.Box()

    class Closing:
        def __index__(self):
            m.interop.close(box)
            return 1

    with pytest.raises(ValueError, match="closed"):
        box.value = Closing()
    assert alive() == 0


def test_subclasses_and_patches(m, alive):
    class Tagged(m.Box):
        def __init__(self):
            super().__init__(6)
            self.cycle = self

    assert Tagged().number() == 6
    gc.collect()
    assert alive() == 0
    with mock.patch.object(m.Padding, "__init__", side_effect=KeyError), pytest.raises(KeyError):
        m.Padding()
    assert m.Padding().unused == 0


def test_closing_waits_for_a_blocking_call(m, alive):
    box, seen = m.Box(), []
    expected = m.alive()
    thread = threading.Thread(target=lambda: seen.append(box.wait()))
    thread.start()
    while not m.Box.is_waiting():
        time.sleep(0.001)
    with pytest.raises(ValueError, match="cannot be handed over"):
        m.consume(box)
    m.interop.close(box)
    m.Box.release()
    thread.join()
    assert (seen, alive()) == ([expected], 0)


def test_the_gil_is_kept_unless_something_may_need_it(m, pure):
    assert m.holds_gil() and not m.holds_gil_blocking() and not pure.holds_gil()
    worker, calls = m.Worker(), []
    worker.keep(lambda: calls.append(1))
    assert not m.holds_gil()
    worker.run()
    del worker
    assert calls == [1, 1] and m.holds_gil()
    listener = type("Mine", (m.Listener,), {"hear": lambda _: 1})()
    assert not m.holds_gil()
    del listener
    unrelated = pure.Worker()
    unrelated.keep(int)
    assert m.holds_gil()


ENDINGS = {
    "subclass": "class Mine(m.Base):\n  def f(self): pass\nm.number_of(Mine()), Mine().constness()",
    "callback": "worker = m.Worker(); worker.keep(lambda: None)",
    "patch": "m.Box.extra = lambda self: None",
    "reimport": "del sys.modules['entries'], sys.modules['entries._bindings']; import entries\n"
    "worker = m.Worker(); worker.keep(lambda: None); worker.run()",
}


@pytest.mark.parametrize("switch", ["0", "1"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_globals_are_finalised_at_exit(m, packages, tmp_path, ending, switch):
    start = "import sys, entries as m; log = open('log', 'w'); log.write('flushed')\n"
    environment = os.environ | {"PYTHONPATH": str(packages), "BINDGEN_PURE_CFFI": switch}
    command = [sys.executable, "-c", start + ENDINGS[ending]]
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr, (tmp_path / "log").read_text()) == (0, b"", "flushed")


def test_calls_leak_no_references(m):
    floats, text, box = np.zeros(4, np.float32), "some text" * 2, m.Box()

    def calls():
        m.describe(floats), m.which(floats), m.same_string(text), box.corner, box.frozen()
        outcome(m.first_double, floats), outcome(m.Box, text), outcome(m.fail, 1)

    calls()
    gc.collect()
    counts, blocks = [*map(sys.getrefcount, (floats, text, box, m.Box))], sys.getallocatedblocks()
    for _ in range(1000):
        calls()
    gc.collect()
    assert sys.getallocatedblocks() - blocks < 100
    assert [*map(sys.getrefcount, (floats, text, box, m.Box))] == counts
