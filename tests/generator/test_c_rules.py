import copy
import gc
import json

import numpy as np
import pytest

from .conftest import HEADERS, run_bindgen


def test_header_with_its_own_common_names(m):
    assert (m.index(2**63), m.size, m.action().u.handler) == (2**63 + 1, 4, 0)


def test_owned_untyped_pointer_is_freed_once(m, alive):
    kept, by_hand = m.block_new(), m.block_new()
    m.block_free(by_hand)
    assert alive() == 1
    del kept, by_hand
    assert alive() == 0


def test_buffer_that_the_library_allocates(m, alive):
    assert (m.fetch(1), m.fetch(0), alive()) == ((1, b"a\0b"), (0, None), 0)


def test_shallow_copy_keeps_its_source(m, alive):
    note = copy.copy(m.note_new())
    assert (note.text, alive()) == ("n", 2)


def test_min_length(m):
    m.row_sums(2, 3, np.arange(6.0).reshape(2, 3), sums := np.zeros(2))
    m.stamp(page := bytearray(17), 1)
    assert (list(sums), page) == ([3, 12], b"*" * 16 + b"\0")
    for cells in (np.zeros(5), [0.0] * 5):
        with pytest.raises(ValueError, match=r"cells.*needs 6, but this has only 5 elements"):
            m.row_sums(2, 3, cells, sums)
    with pytest.raises(ValueError, match=r"sums.*needs 3, but this has only 2 elements"):
        m.row_sums(3, 2, np.ones(6), sums)
    with pytest.raises(ValueError, match="needs 32, but this has only 24 bytes"):
        m.stamp(np.zeros(3), 2)
    assert list(sums) == [3, 12]


@pytest.mark.parametrize(
    ("name", "message"), [("rows", "rows takes no array"), ("cell", "did you mean 'cells'")]
)
def test_min_length_of_no_pointer(tmp_path, name, message):
    rule = f'[[rule]]\nmatch = "row_sums"\nmin_length = {{ {name} = 1 }}'
    (tmp_path / "p.toml").write_text(f'[module]\nheaders = "c_rules.h"\n{rule}')
    result = run_bindgen("report", tmp_path / "p.toml", "-I", HEADERS)
    assert result.returncode == 1 and message in result.stderr, result.stderr


def test_free_function_of_the_wrong_type(tmp_path):
    preset = (HEADERS / "c_rules.toml").read_text().replace("note_free", "fetch_text")
    header = json.dumps(str(HEADERS / "c_rules.h"))
    (tmp_path / "p.toml").write_text(preset.replace('"c_rules.h"', header))
    result = run_bindgen("report", tmp_path / "p.toml")
    assert result.returncode == 1 and "p.toml:15" in result.stderr
    assert "incompatible pointer type" in result.stderr


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()


def test_memory_that_the_program_has_freed_raises(m):
    block = m.block_new()
    numbers = m.interop.cast("int *", block)
    numbers[1] = 7
    view = m.interop.ffi.buffer(block, 8)
    with pytest.raises(ValueError, match="still uses"):
        m.block_free(block)
    assert numbers[1] == view[4][0] == 7
    del view
    gc.collect()
    m.block_free(block)
    for use in (lambda: numbers[1], lambda: m.block_free(block)):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_a_body_that_reallocates_takes_the_memory_over(m):
    block = m.block_new()
    m.block_free(m.block_grow(block))
    with pytest.raises(ValueError, match="closed"):
        m.block_free(block)
