"""User data, variable arguments, jumps, files, paths and C99's `inline`."""

import gc
import gzip
import io
import os
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref

import pytest

from .conftest import HEADERS


@pytest.fixture(scope="module", params=["c", pytest.param("c++", marks=pytest.mark.slow)])
def m(request, bind):
    name = "c_hooks" if request.param == "c" else "c_hooks_in_cpp"
    return bind(HEADERS / "c_hooks.toml", "-x", request.param, "--name", name)


class Thing:
    pass


@pytest.mark.parametrize("value", [[], {"a": 1}, "text", b"bytes", 0, 2.5, Thing(), len, None])
def test_user_data_is_any_object(m, value):
    assert m.each(2, lambda number, payload: payload is value, value) == 2
    assert m.each_from(lambda number, context: context is value, value, 1) == 1
    m.set_user_data(value)
    body = m.body(value)
    assert m.get_user_data() is body.user_data is m.body_get_user_data(body) is value


def test_what_has_an_address_still_passes_as_that(m):
    memory = bytearray(1)
    m.each(1, lambda number, payload: m.fill(payload, 1) or 0, memory)
    assert memory == b"\1"


def test_memory_takes_no_object(m):
    with pytest.raises(TypeError):
        m.fill("text", 1)


def test_user_data_lasts_as_long_as_it_is_needed(m):
    things = [Thing(), Thing(), Thing()]
    scoped, in_field, unbounded = map(weakref.ref, things)
    m.each(1, lambda *_: 0, things[0])
    body = m.body(things[1])
    m.set_user_data(things[2])
    things.clear()
    assert not scoped() and in_field() and unbounded()
    m.remember(body)
    body.user_data = None
    assert not in_field()
    with pytest.raises(ValueError, match="no longer kept"):
        m.get_user_data()


def test_a_cycle_through_user_data_is_collected(m):
    thing = Thing()
    thing.body, found = m.body(thing), weakref.ref(thing)
    del thing
    gc.collect()
    assert not found()


def test_a_rule_hides_user_data(m):
    def visit(*arguments):
        return len(arguments)

    assert (m.each_hidden(1, visit), m.each(1, visit, None), m.each_hidden(1, visit)) == (1, 2, 1)
    assert m.each_block(lambda block: m.interop.cast("int*", block)[0]) == 6
    assert m.options_run(m.options(lambda done: 2 * done)) == 10
    assert not hasattr(m.options, "payload")
    assert m.each_hidden_byte(bytearray([4])) == 4


def test_a_va_list_is_formatted_unpacked_and_passed_on(m):
    heard = []

    def hook(template, values):
        heard.extend([values.format(template), m.render(template, values), values])
        heard.append(values.unpack("char*", "int", "double"))

    m.log_emit(hook, "%s %d %.1f", "ant", -6, 0.5)
    assert heard[0] == heard[1] == "ant -6 0.5" and heard[3] == ("ant", -6, 0.5)
    with pytest.raises(ValueError, match="callback that has returned"):
        heard[2].format("%s")


def test_a_tuple_is_a_va_list(m):
    values = (*range(9), *(n / 2 for n in range(9)), "end")
    template = "%d " * 9 + "%.1f " * 9 + "%s"
    assert m.render(template, values) == template % values


def test_a_variadic_callback_may_take_the_rest(m):
    heard = []
    m.warn(lambda template, rest: heard.append(rest.format(template)))
    m.warn(lambda template: heard.append(template))
    assert heard == ["disk: -3 of 2.5", "%s: %d of %.1f"]


@pytest.mark.parametrize("count", [0, 3, 15, 16, 40])
def test_variable_arguments_fill_the_registers_and_the_stack(m, count):
    rest = [each for n in range(count) for each in (-n, n + 0.25)]
    assert m.weigh(0.5, count, *rest) == 0.5 + sum((n + 1) * (n + 0.5) for n in range(count))


def test_the_named_arguments_of_a_variadic_function(m):
    assert m.narrow(2**64 - 1, "\udce9", -3, None, -1) == -3


def test_a_jump_is_an_exception(m):
    state = m.decoder()
    for code in (1, 4):
        with pytest.raises(m.interop.StatusError, match="bad block") as raised:
            m.decoder_read(state, -code)
        assert raised.value.code == code
    assert (m.decoder_read(state, 2), m.decoder_version()) == (2, 3)


def test_an_inner_call_leaves_the_outer_its_jump_buffer(m):
    state = m.decoder()

    def read():
        with pytest.raises(m.interop.StatusError):
            m.decoder_fail(state, 1)
        with pytest.raises(m.interop.StatusError, match="no input"):
            m.decoder_pull(state, lambda: m.compile(None))
        return -5

    with pytest.raises(m.interop.StatusError) as raised:
        m.decoder_pull(state, read)
    assert raised.value.code == 5


def test_a_callback_that_fails_ends_a_guarded_call(m):
    state = m.decoder()
    with pytest.raises(ZeroDivisionError):
        m.decoder_pull(state, lambda: 1 // 0)
    assert state.steps == 0


@pytest.mark.parametrize(("fail", "code"), [("machine_fail", -5), ("machine_failf", -7)])
def test_a_jump_from_a_callback_waits_for_its_end(m, fail, code):
    machine, events = m.decoder(), []

    def step():
        try:
            getattr(m, fail)(machine, 5)
        except Exception:
            events.append("caught")
        finally:
            events.append(m.contained(1))
        events.append("went on")

    depth = len(traceback.extract_stack())
    assert (m.machine_run(machine, step), events) == (code, [1])
    assert len(traceback.extract_stack()) == depth
    assert m.machine_run(machine, lambda: m.contained(4)) == 4


def test_a_jump_through_two_callbacks_in_a_thread(m):
    outer, inner, found = m.decoder(), m.decoder(), []

    def step():
        found.append(m.machine_run(inner, lambda: m.machine_fail(outer, 2)))

    thread = threading.Thread(target=lambda: found.append(m.machine_run(outer, step)))
    thread.start()
    thread.join()
    assert found == [-2]


def test_an_exception_on_the_way_of_a_jump_is_raised(m):
    machine = m.decoder()

    def step():
        try:
            m.machine_fail(machine, 5)
        finally:
            raise KeyError

    with pytest.raises(KeyError):
        m.machine_run(machine, step)


@pytest.mark.parametrize("pure", "01")
def test_jumps_when_another_package_was_loaded_first(bind, packages, pure):
    bind(HEADERS / "c_methods.toml")
    bind(HEADERS / "c_hooks.toml", "-x", "c", "--name", "c_hooks")
    program = """
import c_methods, c_hooks as m
state = m.decoder()
print(m.machine_run(state, lambda: m.machine_fail(state, 5)))
try:
    m.decoder_pull(state, lambda: 1 // 0)
except ZeroDivisionError:
    print(state.steps)
"""
    environment = os.environ | {"BINDGEN_PURE_CFFI": pure}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=packages, env=environment
    )
    assert printed.split() == [b"-5", b"0"]


def test_a_handler_that_must_not_return(m):
    def handler(code):
        raise KeyError(code)

    errors, heard = m.error_manager(handler), []
    with pytest.raises(KeyError, match="4"):
        m.parse(errors, 4)
    assert m.parse(errors, 0) == 1
    for given in (None, heard.append):
        with pytest.raises(m.interop.StatusError, match="no input"):
            m.compile(given)
    assert heard == ["no input"]
    with pytest.raises(m.interop.StatusError, match="8 left"):
        m.fatal(None)


@pytest.mark.parametrize("mode", ["w", "w+", "a"])
def test_python_and_c_write_in_turn(m, tmp_path, mode):
    with open(tmp_path / "out", mode) as file:
        for number in range(2):
            file.write(f"python{number} ")
            m.put(file, "c ")
        assert m.descriptor_of(file) == file.fileno()
    assert (tmp_path / "out").read_text() == "python0 c python1 c "


@pytest.mark.parametrize("mode", ["r", "rb", "r+b"])
def test_python_and_c_read_in_turn(m, tmp_path, mode):
    (tmp_path / "in").write_text("1\n22 a\n333 b")
    with open(tmp_path / "in", mode) as file:
        read = [int(file.readline()), m.read_number(file), os.fsdecode(file.readline())]
        read += [m.read_number(file), file.tell(), m.read_number(file)]
        file.seek(0)
        assert [*read, m.read_number(file)] == [1, 22, " a\n", 333, 10, -1, 1]


def test_a_stream_that_the_library_keeps(m, tmp_path):
    journal = m.journal()
    m.journal_open(journal, open(tmp_path / "kept", "w"))  # noqa: SIM115
    gc.collect()
    m.journal_add(journal)
    assert (tmp_path / "kept").read_text() == "1\n"
    with pytest.warns(ResourceWarning), tempfile.TemporaryFile() as file:
        m.journal_open(journal, file)
    with open(tmp_path / "other", "w"):
        assert m.journal_add(journal) < 0
    assert not (tmp_path / "other").read_text()


def test_closing_a_pipe_ends_it(m):
    reader, writer = os.pipe()
    with open(reader) as source:
        with open(writer, "w") as sink:
            m.put(sink, "5 6")
        assert [m.read_number(source) for _ in range(3)] == [5, 6, -1]


def test_fclose_leaves_the_python_file_open(m):
    with tempfile.NamedTemporaryFile() as file:
        m.finish(file), m.finish(file)
        file.seek(0)
        assert file.read() == b"endend"


def test_many_files_in_turn(m):
    for number in range(150):
        with tempfile.TemporaryFile() as file:
            m.put(file, str(number))
            file.seek(0)
            assert m.read_number(file) == number


def test_files_that_are_no_descriptor_are_refused(m, tmp_path):
    with gzip.open(tmp_path / "packed", "wb") as packed:
        for file in (io.BytesIO(), packed):
            with pytest.raises(TypeError, match="TemporaryFile"):
                m.put(file, "text")
    with open(tmp_path / "closed", "w") as file:
        pass
    with pytest.raises(ValueError, match="closed file"):
        m.put(file, "text")


def test_a_path_is_text_and_the_librarys_own_file_is_not_kept(m, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9")
    file = m.open_file(path)
    m.put(file, "text")
    m.journal_open(m.journal(), file)
    del file
    assert path.read_text() == "text"


def test_inline_functions_with_no_external_definition(m):
    assert m.halve(6) == 3
    assert not hasattr(m, "calls_missing")


def test_with_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_a_kept_stream_outlasts_any_number_of_other_files(m):
    journal = m.journal()
    with tempfile.TemporaryFile() as file:
        m.journal_open(journal, file)
    del file
    for _ in range(100):
        with tempfile.TemporaryFile() as other:
            m.put(other, "text")
    with tempfile.TemporaryFile() as other:
        m.put(other, "text")
        assert m.journal_add(journal) < 0
