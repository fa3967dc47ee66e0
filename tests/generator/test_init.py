"""`bindgen init`, whose preset is used unedited, and rules that select by type."""

import errno
import gc
import json
import subprocess
import tomllib
from array import array

import pytest

from .conftest import FIRST_RUN, HEADERS, run_bindgen


def init(folder, *arguments):
    result = run_bindgen("init", *arguments, "-o", folder)
    assert result.returncode == 0, result.stderr
    return folder / result.stdout.strip()


def rules_for(preset):
    """The keys of the live rules, by each name that they match."""
    found = {}
    for rule in tomllib.loads(preset.read_text()).get("rule", ()):
        names = rule.pop("match")
        for name in [names] if isinstance(names, str) else names:
            found.setdefault(name, {}).update(rule)
    return found


@pytest.fixture(scope="module")
def preset(packages):
    if not FIRST_RUN:
        command = ["cc", "-shared", "-fPIC", HEADERS / "shelf.c", "-o", packages / "libshelves.so"]
        subprocess.run(command, check=True)
        init(packages, HEADERS / "shelf.h", "-L", packages, "-l", "shelves")
    return packages / "shelf.toml"


@pytest.fixture(scope="module")
def m(preset, bind):
    return bind(preset)


@pytest.fixture
def alive(m):
    gc.collect()
    before = m.shelf_alive()
    return lambda: m.shelf_alive() - before


def test_pairs_in_any_style_are_freed_once(m, alive):
    shelf, book, by_hand = m.shelf_open(1), m.shelfBookNew("a"), m.shelfBookNew("b")
    cursor = m.SHELF_createCursor(shelf)
    m.shelfBookDestroy(by_hand)
    assert alive() == 3
    del shelf, book, by_hand, cursor
    assert alive() == 0


def test_what_is_lent_or_taken_over_is_not_freed(m, alive):
    shelf = m.shelf_open(2)
    m.shelf_add(shelf, m.shelfBookNew("a"))
    m.shelf_get_book(shelf, 0), m.shelf_create_blank(shelf), m.shelf_get_default()
    assert (alive(), m.shelf_book_title(m.shelf_get_book(shelf, 0))) == (3, "a")
    del shelf
    assert alive() == 0


def test_child_keeps_its_parent(m, alive):
    cursor = m.SHELF_createCursor(m.shelf_open(7))
    assert (alive(), m.shelf_cursor_room(cursor)) == (2, 7)


def test_text_is_freed(m, alive):
    assert (m.shelf_book_quoted(m.shelfBookNew("a")), alive()) == ("'a'", 0)


def test_outputs_and_lengths(m):
    assert m.shelf_usage(m.shelf_open(3)) == (0, 3)
    assert m.shelf_sum(array("i", [1, 2, 4])) == 7
    m.shelf_get_squares(squares := array("i", [9] * 3))
    assert list(squares) == [0, 1, 4]
    book = m.shelfBookNew("ab")
    assert m.shelf_book_bytes(book) == b"ab\0"
    assert list(m.shelf_book_index(book).pages) == [3, 5]


def test_contents_of_a_struct_are_freed_once(m, alive):
    kept, posted = m.shelf_note_init(), m.shelf_note_init()
    m.shelf_post(m.shelf_open(1), posted)
    assert alive() == 1
    del kept, posted
    assert alive() == 0


def test_failures_raise(m, alive):
    with pytest.raises(m.interop.StatusError, match="it is full") as raised:
        m.shelf_open(9)
    assert raised.value.code == m.SHELF_ERROR_FULL
    with pytest.raises(m.interop.StatusError):
        m.shelfBookNew("a" * 40)
    with pytest.raises(OSError, match="No such file") as raised:
        m.shelf_place_of(m.shelf_open(1), "a")
    assert raised.value.errno == errno.ENOENT
    assert m.shelf_book_compare(m.shelfBookNew("a"), m.shelfBookNew("b")) < 0


def test_rules_have_evidence_and_doubts_are_commented_out(preset):
    text = preset.read_text()
    assert "The caller must free it with shelf_free()" in text
    assert '# [[rule]]\n# match = "shelf_create_blank"\n# owned = ["return"]' in text
    assert "rename" not in text


def test_report_lists_what_a_preset_lacks(preset, packages):
    bare = run_bindgen("report", HEADERS / "shelf.h", "-L", packages, "-l", "shelves").stdout
    assert 'shelfBookNew likely needs owned = ["return"], free = "shelfBookDestroy"' in bare
    assert "likely needs" not in run_bindgen("report", preset).stdout


def test_comment_cannot_add_to_the_preset(tmp_path):
    (tmp_path / "odd.h").write_text(
        "typedef struct t t; void t_free(t*);\n"
        '/** @return "it" \x0b\x7f\\ \n[[rule]]\nskip = true which the caller must free */\n'
        "t* t_other(void);"
    )
    rules = rules_for(init(tmp_path, tmp_path / "odd.h"))
    assert rules == {"t": {"free": "t_free"}, "t_other": {"owned": ["return"]}}


@pytest.fixture(scope="module")
def styles(tmp_path_factory):
    return rules_for(init(tmp_path_factory.mktemp("styles"), HEADERS / "styles.h"))


def having(rules, key):
    return {name.removeprefix("lib_") for name, keys in rules.items() if key in keys}


def test_only_what_is_surely_the_callers_is_owned(styles):
    makers = "pool_alloc item_new item_clone list_new loop_init doc_new txn_begin"
    others = "cached_item item_to_string point_at item_parent item_below"
    styled = "plan_forward", "plan_backward", "libStoreCreate", "libStoreGet"
    assert having(styles, "owned") == {*makers.split(), *others.split(), *styled}
    assert styles["lib_txn"]["free"] == "lib_txn_abort"
    assert styles["lib_error"]["free"] == "lib_error_free"
    assert styles["lib_item_to_string"]["free"] == "lib_free"


def test_what_is_taken_over_and_what_is_only_kept(styles):
    assert having(styles, "adopts") == {"list_append", "txn_commit"}
    assert having(styles, "keep_alive") == {"item_below", "loop_add_item", "txn_begin"}
    assert having(styles, "keep_last") == {"loop_open_memory"}


def test_what_a_call_also_reads_is_no_output(styles):
    outputs = "libStoreGet cached_item item_parent peak read_next_item txn_begin"
    assert having(styles, "out") == {*outputs.split()}


def test_irregular_plural_has_its_count(styles):
    assert styles["lib_draw"]["buffer"] == [{"pointer": "vertices", "length": "vertexCount"}]


def test_a_number_is_kept_unless_it_is_only_a_status(styles):
    assert "lib_item_count" not in styles
    assert styles["lib_get_number"]["raises"] == {"error": "error", "message": "(*error)->message"}
    assert styles["lib_descriptor"]["raises"] == {"on": "negative", "errno": True}
    assert "keep" not in styles["lib_read_next_item"]["raises"]


@pytest.mark.parametrize(
    ("declarations", "name", "keys"),
    [
        (
            "struct coder { jmp_buf on_error; }; void coder_run(struct coder* it);",
            "coder_run",
            {"setjmp": "arg0->on_error"},
        ),
        (
            "struct errors { void (*error_exit)(int code); };",
            "errors::error_exit",
            {"noreturn": True},
        ),
    ],
)
def test_jumps(tmp_path, declarations, name, keys):
    (tmp_path / "jumps.h").write_text(f"#include <setjmp.h>\n{declarations}")
    assert rules_for(init(tmp_path, tmp_path / "jumps.h")) == {name: keys}


@pytest.fixture(scope="module")
def handles(tmp_path_factory):
    return rules_for(init(tmp_path_factory.mktemp("handles"), HEADERS / "handles.h"))


def test_getter_that_looks_like_a_maker_is_not_owned(handles):
    makers = "CreateEngine BusCreate BusSilent NameCreate BusCopyName EngineGetInfo EventCreate"
    assert having(handles, "owned") == {f"Aud{each}" for each in makers.split()}
    assert handles["AudBusMaster"]["out"] == ["bus"]
    assert handles["AudEngineGetInfo"]["free"] == "AudInfoDispose"


def test_argument_that_the_library_frees_is_adopted(handles):
    assert having(handles, "adopts") == {"AudBusSend", "AudBusPost", "AudBusHand"}


def test_cpp_factory_and_message_function(tmp_path):
    (tmp_path / "gfx.hpp").write_text("""
        enum class Status { Ok, BadArgument };
        const char* toString(Status status);
        class Device {
          ~Device();
         public:
          static Device* create();
          static void destroy(Device* device);
          Status flush();
        };""")
    assert rules_for(init(tmp_path, tmp_path / "gfx.hpp")) == {
        "Device": {"free": "Device::destroy"},
        "Device::create": {"owned": ["return"], "raises": {"on": "null"}},
        "Device::flush": {"raises": {"ok": ["Status::Ok"], "message": "toString(result)"}},
    }


def test_cpp(tmp_path):
    (tmp_path / "store.hpp").write_text("""
        #include <string>
        namespace kv {
        struct Status { bool ok() const; std::string ToString() const; };
        struct Cursor { virtual ~Cursor(); };
        struct Row { ~Row(); };
        struct Store {
          virtual ~Store();
          static Status Open(const std::string& path, Store** out);
          virtual Cursor* NewCursor() const = 0;
          virtual Status Get(const std::string& key, std::string* value) = 0;
          virtual Cursor* GetCursor() = 0;
          virtual Row* CreateRow() = 0;
          virtual void DestroyRow(Row* row) = 0;
        };
        }""")
    rules = rules_for(init(tmp_path, tmp_path / "store.hpp"))
    raises = {"check": "result.ok()", "message": "result.ToString()"}
    assert rules == {
        "kv::Store::Open": {"out": ["Store**"], "owned": ["Store**"], "raises": raises},
        "kv::Store::NewCursor": {
            "owned": ["return"],
            "keep_alive": ["self"],
            "raises": {"on": "null"},
        },
        "kv::Store::Get": {"out": ["value"], "raises": raises},
    }


def test_method_that_frees_its_object(bind, tmp_path):
    (tmp_path / "textures.hpp").write_text("""
        inline int live = 0;
        struct Texture { void release() { --live; delete this; } };
        inline Texture* createTexture() { return ++live, new Texture; }""")
    m = bind(init(tmp_path, tmp_path / "textures.hpp"))
    left, by_hand = m.createTexture(), m.createTexture()
    by_hand.release()
    with pytest.raises(ValueError, match="closed"):
        by_hand.release()
    del left, by_hand
    assert m.live == 0


SELECTING = """
[module]
headers = ["{header}"]
check_symbols = false
[[rule]]
match = "*"
{keys}
"""


def report_with(folder, keys):
    (folder / "p.toml").write_text(SELECTING.format(header=HEADERS / "shelf.h", keys=keys))
    return run_bindgen("report", folder / "p.toml", "--json")


def test_rules_select_by_type(tmp_path):
    keys = """returns = "shelf_book *"\nexcept = "*_get_*"\nblocking = true
        [[rule]]\nmatch = "*"\ntakes = "struct shelf**"\nblocking = true
        [[rule]]\nmatch = "*"\ntakes_first = "const shelf_cursor* cursor"\nblocking = true
        [[rule]]\nmatch = "*"\nout = ["shelf**", "room"]"""
    rows = json.loads(report_with(tmp_path, keys).stdout)

    def with_fact(fact):
        return {row["name"] for row in rows if any(fact in each for each in row["facts"])}

    blocking = {"shelfBookNew", "shelf_create_blank", "shelf_open", "shelf_cursor_room"}
    assert with_fact("blocking (rule") == blocking
    # The `room` of shelf_open is no pointer, so the broad rule passes over it.
    assert with_fact("direction out") == {"shelf_open", "shelf_usage"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('returns = "shelf_bok*"', "matches no function with those types"),
        ('takes = "shelf_cursor* other"', "matches no function with those types"),
        ('free = "shelf_*"', "both shelf_close and shelf_create_blank fit"),
        ('[[rule]]\nmatch = "shelf_book"\nfree = "*_close"', "no function like '*_close' takes"),
        ('except = "shelf_opem"', "the exception 'shelf_opem'"),
    ],
)
def test_selector_that_selects_nothing(tmp_path, keys, message):
    result = report_with(tmp_path, f"{keys}\nblocking = true")
    assert result.returncode == 1 and message in result.stderr


def test_pure_cffi(run_again_with_pure_cffi):
    run_again_with_pure_cffi()
