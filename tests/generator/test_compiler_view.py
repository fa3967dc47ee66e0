"""Python sees the values and types of the compiler that builds the shim, with its flags."""

import json
import os
import subprocess

import pytest

from .conftest import run_bindgen
from .test_commands import run_python, write
from .test_rejected import assert_refused

C_HEADER = r"""
#include <stdatomic.h>
#include <stdlib.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif
struct counter { atomic_int n; };
#if __GNUC__ >= 5
typedef long long count_t;
#define LANES 8
#define ENGINE "modern"
#else
typedef int count_t;
#define LANES 2
#define ENGINE "legacy"
#endif
enum { LANE_BYTES = LANES * 4 };
struct block { count_t total; int lanes[LANES]; };
static inline count_t same(count_t n) { return n; }

#ifdef __clang__
#define IS_CLANG 1
#else
#define IS_CLANG 0
#endif
#if defined _OPENMP && defined __OPTIMIZE__ && defined __PIC__ && ORDER == 2
#define SEES_FLAGS 1
#endif

#ifndef __has_feature
#define __has_feature(x) 0
#endif
#define SUPPORTS(name) __has_attribute(name)
/* A comment is no directive:
#if SUPPORTS(anything) */
#if SUPPORTS(overloadable) /* clang's
  own */
#define ATTRIBUTE 1
#elif SUPPORTS(noipa) && \
    __has_builtin(__builtin_shuffle)
#define ATTRIBUTE 2
#else
#define ATTRIBUTE 3
#endif
#define BUILTIN __has_builtin(__builtin_assume)
enum asked { ASKED = 10 + __has_builtin(__builtin_assume) };
#define VERSION __VERSION__
static inline const char* version(void) { return VERSION; }
static inline int compiled(int which) {
  return (int[]){IS_CLANG, ATTRIBUTE, BUILTIN, ASKED, LANE_BYTES}[which];
}
static inline _Float32 half(_Float32 x) { return x / 2; }
#ifndef __clang__
typedef int four __attribute__((vector_size(16)));
static inline int last(int n) { return __builtin_shuffle((four){0, 0, 0, n}, (four){3})[0]; }
_Decimal64 decimal(void);
#endif
"""

CPP_HEADER = r"""
#include <vector>
#if __GNUC__ >= 5
using Count = long long;
#else
using Count = int;
#endif
#if __has_cpp_attribute(clang::fallthrough)
constexpr int kind = 1;
#else
constexpr int kind = 2;
#endif
// The shim includes <stdint.h> first.
#ifdef INT64_MAX
#define AFTER_STDINT 1
#else
#define AFTER_STDINT 0
#endif
inline int compiled(int which) { return which ? AFTER_STDINT : kind; }
inline int by_default(int n = kind) { return n; }
struct Tally {
  explicit Tally(Count start) : total(start) {}
  Count add(Count n) { return total += n; }
  Count total;
};
inline std::vector<Count> twice(Count n) { return {n, n}; }

enum class Wide : unsigned __int128 { low = 1, high = (unsigned __int128)1 << 127 | 5 };
enum Signed : __int128 { DOWN = -((__int128)1 << 100) - 3, MINUS = -1, UP = (__int128)1 << 63 };
enum : __int128 { UNNAMED = (__int128)1 << 90 };
namespace other { using ::DOWN; }
constexpr Wide widest = Wide::high;
inline Wide same(Wide w = Wide::high) { return w; }
struct Holder { Signed sign = DOWN; };
inline std::vector<Signed> both() { return {DOWN, UP}; }
"""
BIG = 5_000_000_000


def evaluated(folder, expression):
    printed = run_python(folder, f"import a, json; print(json.dumps([{expression}]))")
    assert printed.startswith("["), printed
    return json.loads(printed)


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    preset = '[module]\nheaders = "a.h"\ncompile_args = ["-fopenmp", "-DORDER=1"]'
    write(folder, a_h=C_HEADER, a_toml=preset)
    built = run_bindgen("build", "a.toml", cwd=folder, CFLAGS="-Wp,-UORDER,-DORDER=2")
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    write(folder, a_hpp=CPP_HEADER)
    built = run_bindgen("build", "a.hpp", cwd=folder)
    assert " 0 unsupported" in built.stdout, built.stderr
    return folder


def test_types_and_lengths_in_c(c):
    found = evaluated(c, f"a.same({BIG}), a.block({BIG}).total, len(a.block().lanes), a.half(3)")
    assert found == [BIG, BIG, 8, 1.5]


def test_values_in_c(c):
    constants = evaluated(c, "a.IS_CLANG, a.ATTRIBUTE, a.BUILTIN, a.ASKED, a.LANE_BYTES, a.VERSION")
    assert constants == evaluated(c, "*map(a.compiled, range(5)), a.version()")
    assert evaluated(c, "a.ENGINE, a.SEES_FLAGS") == ["modern", 1]


def test_what_only_gcc_can_read_costs_only_itself(c):
    assert evaluated(c, "a.last(7), hasattr(a, 'decimal'), a.counter(4).n") == [7, False, 4]


def test_types_and_values_in_cpp(cpp):
    found = evaluated(cpp, f"a.Tally({BIG}).total, a.Tally(1).add({BIG}), a.twice({BIG})")
    assert found == [BIG, BIG + 1, [BIG, BIG]]
    assert evaluated(cpp, "a.kind, a.by_default(), a.AFTER_STDINT") == evaluated(
        cpp, "a.compiled(0), a.compiled(0), a.compiled(1)"
    )


@pytest.mark.parametrize("pure", ["0", "1"])
def test_128_bit_enumerators_are_whole(cpp, pure, monkeypatch):
    monkeypatch.setenv("BINDGEN_PURE_CFFI", pure)
    high, down = 2**127 + 5, -(2**100) - 3
    assert evaluated(cpp, "a.Wide.high, a.widest, a.same(), a.same(a.Wide.high)") == [high] * 4
    assert evaluated(cpp, "a.DOWN, a.other.DOWN, a.Holder().sign, a.both()[0]") == [down] * 4
    assert evaluated(cpp, "a.MINUS, a.UP, a.UNNAMED") == [-1, 2**63, 2**90]


CHECKED = """#ifndef OTHER
#define OTHER 0
#endif
#if OTHER
#define NUMBER long
#define TEXT "abd"
#else
#define NUMBER int
#define TEXT "abc"
#endif
#define REAL (OTHER + 0.5)
static const double fixed = OTHER;
enum level { LEVEL = OTHER };
extern NUMBER variable;
struct s { NUMBER field; char array[1 + OTHER]; };
static inline NUMBER result(void) { return 0; }
static inline void parameter(NUMBER n) {}
static inline int unchanged(int n) { return n; }
#ifdef __cplusplus
struct made { made(NUMBER) {} void method(const NUMBER&) const {} };
#endif
"""
TYPED = {"variable", "s::field", "s::array", "result", "parameter"}
# It preprocesses with one macro and compiles with another, so only the checks can notice.
TWO_FACED = '#!/bin/sh\ncase " $* " in *" -c "*) set -- -DOTHER=1 "$@";; esac\nexec {} "$@"\n'


@pytest.mark.parametrize(("language", "compiler"), [("c", "cc"), ("c++", "c++")])
def test_the_shim_checks_what_was_assumed(tmp_path, language, compiler):
    write(tmp_path, a_h=CHECKED, a_toml='[module]\nheaders = "a.h"\ncheck_symbols = false')
    (wrapper := tmp_path / "wrapper").write_text(TWO_FACED.format(compiler))
    wrapper.chmod(0o755)
    variable = {"CC" if language == "c" else "CXX": str(wrapper)}
    rows = json.loads(
        run_bindgen("report", "a.toml", "-x", language, "--json", cwd=tmp_path, **variable).stdout
    )
    left_out = {each["name"] for each in rows if each["status"] == "unsupported"}
    assert left_out == TYPED | ({"made::made", "made::method"} if language == "c++" else set())
    run_bindgen("build", "a.toml", "-x", language, cwd=tmp_path, **variable)
    found = evaluated(tmp_path, "a.OTHER, a.TEXT, a.REAL, a.fixed, a.LEVEL, a.unchanged(3)")
    assert found == [1, "abd", 1.5, 1, 1, 3]


def test_a_flag_that_the_compiler_refuses_is_named(tmp_path):
    write(
        tmp_path, a_h="int f(void);", a_toml='[module]\nheaders = "a.h"\ncompile_args = ["-fodd"]'
    )
    assert_refused(run_bindgen("report", "a.toml", cwd=tmp_path), "refuses its flags", "-fodd")


def test_headers_that_libclang_can_read_only_as_itself(tmp_path):
    decimals = "".join(f"_Decimal64 d{n}(void);\n" for n in range(60))
    header = f"#ifdef __clang__\n#define N 1\n#else\n#define N 2\n{decimals}#endif\n"
    write(tmp_path, a_h=header)
    assert (
        " 1 bound, 0 skipped, 0 template, 0 uns"
        in run_bindgen("generate", "a.h", cwd=tmp_path).stdout
    )
    assert "N = 2" in (tmp_path / "a/_bindings.py").read_text()


def test_generated_sources_refuse_flags_that_change_them(tmp_path):
    write(tmp_path, a_h="#ifdef __OPTIMIZE__\n#define N 1\n#else\n#define N 2\n#endif\n")
    run_bindgen("generate", "a.h", cwd=tmp_path)

    def errors(level):
        command = ["cc", level, "-fsyntax-only", os.fspath(tmp_path / "a/_native/shim.c")]
        return subprocess.run(
            [*command, "-iquote", tmp_path], capture_output=True, text=True
        ).stderr

    assert errors("-O2") == "" and "generated with another value" in errors("-O0")
