import hashlib
import io
import math
import tarfile
from fractions import Fraction
from pathlib import Path

import numpy as np

from .registry import library


@library("libhdf5-dev", "hdf5.h --pkg-config hdf5")
def hdf5(m):
    default, double, whole = m.H5P_DEFAULT, m.H5T_NATIVE_DOUBLE, m.H5S_ALL
    file = m.H5Fcreate("a.h5", m.H5F_ACC_TRUNC, default, default)
    space = m.H5Screate_simple(1, [4], None)
    data, back = m.H5Dcreate2(file, "d", double, space, default, default, default), np.zeros(4)
    assert m.H5Dwrite(data, double, whole, whole, default, np.arange(4.0)) == 0
    assert m.H5Dread(data, double, whole, whole, default, back) == 0
    assert list(back) == [0, 1, 2, 3]


@library("libfftw3-dev", "fftw3.h --pkg-config fftw3")
def fftw(m):
    signal, spectrum = np.arange(8, dtype=complex), np.zeros(8, complex)
    m.fftw_execute(m.fftw_plan_dft_1d(8, signal, spectrum, m.FFTW_FORWARD, m.FFTW_ESTIMATE))
    assert np.allclose(spectrum, np.fft.fft(signal))


@library("libjpeg-dev", "jpeglib.h --pkg-config libjpeg")
def jpeg(m):
    info, errors = m.jpeg_compress_struct(), m.jpeg_error_mgr()
    info.err = m.jpeg_std_error(errors)
    m.jpeg_create_compress(info)
    info.in_color_space, info.input_components = m.JCS_RGB, 3
    m.jpeg_set_defaults(info)
    assert info.num_components == 3


@library("libjansson-dev", "jansson.h --pkg-config jansson")
def jansson(m):
    problem = m.json_error_t()
    commits = m.json_loads('[{"sha": "1a2b", "commit": {"message": "First"}}]', 0, problem)
    assert m.json_is_array(commits) and not m.json_is_object(commits)
    first = m.json_array_get(commits, 0)
    message = m.json_object_get(m.json_object_get(first, "commit"), "message")
    assert m.json_is_string(message) and m.json_string_value(message) == "First"
    m.json_decref(commits)
    assert m.json_loads("[1,\n2", 0, problem) is None and problem.line == 2


@library("libgsl-dev", "gsl/gsl_integration.h --pkg-config gsl")
def gsl(m):
    integrand, space = m.gsl_function(), m.gsl_integration_workspace_alloc(1000)
    integrand.function = lambda x, _: math.log(x) / math.sqrt(x)
    result, error = m.interop.Ref(0.0), m.interop.Ref(0.0)
    assert m.gsl_integration_qags(integrand, 0, 1, 0, 1e-7, 1000, space, result, error) == 0
    assert abs(result.value + 4) < 1e-12 and space.size == 8
    m.gsl_integration_workspace_free(space)


@library("libarchive-dev", "archive.h archive_entry.h --pkg-config libarchive")
def libarchive(m):
    with tarfile.open("a.tar.gz", "w:gz") as written:
        member = tarfile.TarInfo("hello.txt")
        member.size = 5
        written.addfile(member, io.BytesIO(b"hello"))
    reader, entry, contents = m.archive_read_new(), m.interop.Ref(None), bytearray(16)
    m.archive_read_support_filter_all(reader)
    m.archive_read_support_format_all(reader)
    assert m.archive_read_open_filename(reader, "a.tar.gz", 10240) == m.ARCHIVE_OK
    assert m.archive_read_next_header(reader, entry) == m.ARCHIVE_OK
    assert m.archive_entry_pathname(entry.value) == "hello.txt"
    assert contents[: m.archive_read_data(reader, contents, 16)] == b"hello"
    assert m.archive_read_next_header(reader, entry) == m.ARCHIVE_EOF
    assert m.archive_read_free(reader) == m.ARCHIVE_OK


@library("libcairo2-dev", "cairo.h --pkg-config cairo")
def cairo(m):
    surface = m.cairo_image_surface_create(m.CAIRO_FORMAT_ARGB32, 4, 4)
    context = m.cairo_create(surface)
    m.cairo_set_source_rgb(context, 0, 0, 1)
    m.cairo_rectangle(context, 0, 0, 1, 4)
    m.cairo_fill(context)
    m.cairo_destroy(context)
    assert m.cairo_surface_write_to_png(surface, "a.png") == m.CAIRO_STATUS_SUCCESS
    pixels = m.cairo_image_surface_get_data(surface)
    assert [pixels[n] for n in range(8)] == [255, 0, 0, 255, 0, 0, 0, 0]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@library("liblua5.4-dev", "lua.h lauxlib.h lualib.h --pkg-config lua5.4")
def lua(m):
    def add(state):
        m.lua_pushinteger(state, m.lua_tointeger(state, 1) + m.lua_tointeger(state, 2))
        return 1

    state = m.luaL_newstate()
    m.luaL_openlibs(state)
    m.lua_register(state, "add", add)
    assert not m.luaL_dostring(state, "answer = string.rep('a', add(1, 2))")
    # The library's own longjmp leaves this callback.
    m.lua_register(state, "fail", lambda state: m.luaL_error(state, "bad %d", 7))
    assert not m.luaL_dostring(state, "assert(select(2, pcall(fail)) == 'bad 7')")
    m.lua_getglobal(state, "answer")
    assert m.lua_tostring(state, -1) == "aaa"
    m.lua_pop(state, 1)
    assert m.lua_gettop(state) == 0
    m.lua_close(state)


@library("libmpfr-dev", "mpfr.h --pkg-config mpfr")
def mpfr(m):
    total, term = m.mpfr_t(), m.mpfr_t()
    for number in (total, term):
        m.mpfr_init2(number, 200)
        m.mpfr_set_d(number, 1.0, m.MPFR_RNDD)
    for n in range(1, 101):
        m.mpfr_div_ui(term, term, n, m.MPFR_RNDD)
        m.mpfr_add(total, total, term, m.MPFR_RNDD)
    digits, exponent = bytearray(48), m.interop.Ref(0)
    m.mpfr_get_str(digits, exponent, 10, 40, total, m.MPFR_RNDD)
    exact = sum(Fraction(1, math.factorial(n)) for n in range(101))
    assert (int(digits[:40]), exponent.value) == (int(exact * 10**39), 1)
    assert m.mpfr_sgn(total) > 0


@library("libpcre2-dev", "pcre2.h -D PCRE2_CODE_UNIT_WIDTH=8 --pkg-config libpcre2-8")
def pcre2(m):
    code, offset = m.interop.Ref(0), m.interop.Ref(0)
    pattern = m.pcre2_compile(b"(cat|dog)s", m.PCRE2_ZERO_TERMINATED, 0, code, offset, None)
    match = m.pcre2_match_data_create_from_pattern(pattern, None)
    assert m.pcre2_match(pattern, b"two dogs", 8, 0, 0, match, None) == 2
    places = m.pcre2_get_ovector_pointer(match)
    assert [places[n] for n in range(4)] == [4, 8, 4, 7]
    m.pcre2_match_data_free(match)
    m.pcre2_code_free(pattern)


@library("liblmdb-dev", "lmdb.h -l lmdb")
def lmdb(m):
    environment, transaction, database = m.interop.Ref(None), m.interop.Ref(None), m.interop.Ref(0)
    assert m.mdb_env_create(environment) == m.mdb_env_open(environment.value, ".", 0, 0o664) == 0
    assert m.mdb_txn_begin(environment.value, None, 0, transaction) == 0
    assert m.mdb_dbi_open(transaction.value, None, 0, database) == 0
    key, found = m.MDB_val(3, bytearray(b"key")), m.MDB_val()
    assert m.mdb_put(transaction.value, database.value, key, m.MDB_val(2, bytearray(b"ok")), 0) == 0
    assert m.mdb_get(transaction.value, database.value, key, found) == 0
    assert m.interop.ffi.buffer(found.mv_data, found.mv_size)[:] == b"ok"
    assert m.mdb_txn_commit(transaction.value) == 0


@library("libtiff-dev", "tiffio.h -l tiff")
def tiff(m):
    file = m.TIFFOpen("a.tif", "w")
    for tag, value in (("IMAGEWIDTH", 3), ("IMAGELENGTH", 1), ("BITSPERSAMPLE", 8)):
        assert m.TIFFSetField(file, getattr(m, f"TIFFTAG_{tag}"), value) == 1
    m.TIFFSetField(file, m.TIFFTAG_PHOTOMETRIC, m.PHOTOMETRIC_MINISBLACK)
    assert m.TIFFWriteScanline(file, bytearray([10, 20, 30]), 0, 0) == 1
    m.TIFFClose(file)
    file, raster = m.TIFFOpen("a.tif", "r"), np.zeros(3, np.uint32)
    assert m.TIFFReadRGBAImage(file, 3, 1, raster, 0) == 1
    assert [m.TIFFGetR(pixel) for pixel in raster] == [10, 20, 30]


@library("libgit2-dev", "git2.h --pkg-config libgit2")
def libgit2(m):
    m.git_libgit2_init()
    options, repository, name = m.GIT_REPOSITORY_INIT_OPTIONS_INIT, m.interop.Ref(None), m.git_oid()
    options.flags = m.GIT_REPOSITORY_INIT_MKPATH | m.GIT_REPOSITORY_INIT_BARE
    assert m.git_repository_init_ext(repository, "a/b.git", options) == 0
    assert m.git_blob_create_from_buffer(name, repository.value, b"hello", 5) == 0
    assert m.git_oid_tostr_s(name) == hashlib.sha1(b"blob 5\0hello").hexdigest()


@library("libevent-dev", "event2/event.h --pkg-config libevent")
def libevent(m):
    base, seen = m.event_base_new(), []
    timer = m.evtimer_new(base, lambda _file, what, _data: seen.append(what), None)
    assert m.evtimer_add(timer, m.timeval(0, 1000)) == 0
    m.event_base_dispatch(base)
    assert seen == [m.EV_TIMEOUT]


@library("libcapstone-dev", "capstone/capstone.h -l capstone")
def capstone(m):
    handle, found, code = m.interop.Ref(0), m.interop.Ref(None), b"\x55\x48\x8b\x05\xb8\x13\0\0"
    assert m.cs_open(m.CS_ARCH_X86, m.CS_MODE_64, handle) == m.CS_ERR_OK
    assert m.cs_disasm(handle.value, code, len(code), 0x1000, 0, found) == 2
    assert (found.value.mnemonic, found.value.op_str) == ("push", "rbp")


@library("libconfuse-dev", "confuse.h -l confuse")
def confuse(m):
    plain = m.CFGF_NONE
    options = [m.CFG_STR("target", "World", plain), m.CFG_INT("repeat", 1, plain), m.CFG_END()]
    settings = m.cfg_init(options, plain)
    assert m.cfg_parse_buf(settings, "repeat = 3") == m.CFG_SUCCESS
    assert (m.cfg_getstr(settings, "target"), m.cfg_getint(settings, "repeat")) == ("World", 3)
    m.cfg_free(settings)
