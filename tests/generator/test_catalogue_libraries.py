"""The catalogue's large libraries: each one's example, and what its rules promise beyond that."""

import gc
import hashlib
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

from .conftest import run_bindgen
from .test_examples import EXAMPLES, mypy

pytestmark = pytest.mark.slow

HEADERS = {
    "ffmpeg": ("libswscale/swscale.h", "libavformat-dev libswresample-dev libswscale-dev"),
    "fftw": ("fftw3.h", "libfftw3-dev"),
    "hdf5": ("hdf5/serial/hdf5.h", "libhdf5-dev"),
    "leptonica": ("leptonica/allheaders.h", "libleptonica-dev"),
    "libgit2": ("git2.h", "libgit2-dev"),
    "opencv": ("opencv4/opencv2/imgcodecs.hpp", "libopencv-imgcodecs-dev"),
    "tesseract": ("tesseract/baseapi.h", "libtesseract-dev tesseract-ocr-eng"),
    "torch": ("ATen/Functions.h", "libtorch-dev"),
    "torch_gloo": ("gloo/algorithm.h", "libgloo-dev libtorch-dev"),
}
EXPECTED = {
    "ffmpeg": "10 frames agree: True\nNo such file or directory\n",
    "fftw": "fft agrees: True\nrfft2 agrees: True\na short array is refused\n",
    "hdf5": "the dataset agrees: True\nits second column: [1. 5. 9.]\na short array is refused\n"
    "object 'missing' doesn't exist\n",
    "leptonica": "letters: 4\nenlarged: (400, 100, 1)\nPNG agrees: True\ninverted in place: True\n",
    "libgit2": "9b33b89b4f5319e7f9778c9b6ee392f72ceb63a2 Change the notes\n"
    "e8f8d0af2ab1e5a2b7da166c995f84a693d8247d Add the notes\nrevspec 'missing' not found\n",
    "opencv": "resize agrees: True\na shape at (100, 80) of (40, 20)\n"
    "a shape at (20, 20) of (40, 30)\na blurred edge: [  0  85 170 255 255]\nPNG agrees: True\n"
    "a grey image has no colours, error -2\n",
    "tesseract": "Seven green apples\n"
    + "".join(f"{word} is on the page: True\n" for word in ("Seven", "green", "apples")),
    "torch": "sizes: [2, 3] sum: 15.0\noperators: [[1.0, 3.0, 5.0], [7.0, 9.0, 11.0]]\n"
    "product: [[5.0, 14.0], [14.0, 50.0]]\noptional: 5 [2, 2]\n"
    "a view of a tensor: [[0.0, 1.0, 2.0], [2.5, 2.5, 2.5]]\n"
    "a tensor on an array: [1.5, 1.5, 1.5]\n"
    "The size of tensor a (3) must match the size of tensor b (4) at non-singleton dimension 1\n",
    "torch_gloo": "allreduce: [3.0, 3.0, 3.0]\nallgather: [0.0, 0.0, 1.0, 1.0]\n"
    "broadcast: [6.0, 6.0]\nboth ranks agree: True\n",
}


@pytest.fixture(scope="module")
def load(bind, require, packages):
    def build(name):
        require.header(*HEADERS[name])
        if not name.startswith("torch"):
            return bind(f"preset:{name}")
        # PyPI's PyTorch has libraries of the same names, and other tests load it.
        built = run_bindgen("build", f"preset:{name}", "-o", packages)
        assert built.returncode == 0, built.stderr

    return build


@pytest.mark.parametrize("name", EXPECTED)
def test_example(name, load, packages):
    load(name)
    script = EXAMPLES / name / "example.py"
    for pure in ("", "1"):
        env = os.environ | {"PYTHONPATH": str(packages), "BINDGEN_PURE_CFFI": pure}
        ran = subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
        assert (ran.stdout, ran.stderr) == (EXPECTED[name], "")
    checked = mypy(script, packages)
    assert checked.returncode == 0, checked.stdout


IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def test_opencv_reads_any_layout(load):
    cv = load("opencv")
    views = IMAGE[::2], IMAGE[:, ::2], IMAGE[..., ::-1], IMAGE[2:9, 3:11], IMAGE[::-1, :, 0]
    others = IMAGE.transpose(1, 0, 2), np.broadcast_to(IMAGE[:1], (4, 30, 3)), IMAGE[:1]
    for given in (*views, *others, *(IMAGE.astype(each) for each in ("i2", "i4", "f4", "i8"))):
        cv.flip(given, flipped := cv.Mat(), 0)
        assert np.array_equal(flipped, given[::-1])
    cv.merge([IMAGE[..., 2], cv.split(IMAGE)[0]], merged := cv.Mat())
    assert np.array_equal(merged, IMAGE[..., [2, 0]])


def test_opencv_writes_to_an_array_or_refuses(load):
    cv, wide = load("opencv"), np.zeros((20, 60, 3), np.uint8)
    cv.flip(IMAGE, wide[:, :30], 1)
    assert np.array_equal(wide[:, :30], IMAGE[:, ::-1])
    for target in (wide[:, ::2], np.broadcast_to(IMAGE, IMAGE.shape)):
        with pytest.raises(TypeError):
            cv.flip(IMAGE, target, 1)
    for target in (wide, IMAGE.astype("f4")):
        with pytest.raises(cv.Exception, match="fixed"):
            cv.flip(IMAGE, target, 1)


def test_opencv_keeps_the_memory_that_it_shares(load):
    cv, source = load("opencv"), IMAGE.copy()
    reference, first = weakref.ref(source), cv.buildPyramid(source, 1)[0]
    del source
    gc.collect()
    assert reference() is not None and np.array_equal(first, IMAGE)
    del first
    assert reference() is None
    view = np.asarray(mat := cv.Mat(10, 10, cv.CV_8UC1, cv.Scalar(7)))
    cv.resize(IMAGE, mat, (5, 5))
    others = [cv.Mat(10, 10, cv.CV_8UC1, cv.Scalar(9)) for _ in range(9)]
    assert view.max() == 7 and others


def test_opencv_small_values(load):
    cv = load("opencv")
    assert list(cv.mean(IMAGE)) == pytest.approx([*IMAGE.mean((0, 1)), 0])
    cv.add(IMAGE // 2, cv.Scalar(1, 2, 3), added := cv.Mat())
    assert np.array_equal(added, IMAGE // 2 + [1, 2, 3])
    cv.line(canvas := np.zeros((3, 3), np.uint8), (0, 0), (2, 2), 5)
    assert np.array_equal(canvas, 5 * np.eye(3))
    low, high, _, place = cv.minMaxLoc(np.array([[1.0, 9.0]]))
    assert (low, high, place.x) == (1, 9, 1)
    assert np.allclose(cv.getRotationMatrix2D_((0, 0), 90, 1), [[0, 1, 0], [-1, 0, 0]])


def test_a_plan_keeps_its_arrays(load):
    fftw, source, target = load("fftw"), np.ones((4, 6)), np.zeros((4, 4), complex)
    plan = fftw.fftw_plan_dft_r2c(2, [4, 6], source, target, fftw.FFTW_ESTIMATE)
    reference = weakref.ref(source)
    with pytest.raises(ValueError, match="needs 3, but this has only 2"):
        fftw.fftw_plan_dft_r2c(3, [4, 6], source, target, fftw.FFTW_ESTIMATE)
    del source
    with plan:
        plan.execute()
        assert reference() is not None and target[0, 0] == 24
    assert reference() is None


def test_leptonica_counts_each_reference(load):
    lept = load("leptonica")
    pix, several = lept.pixCreate(8, 8, 1), lept.pixaCreate(0)
    with lept.pixInvert(pix, pix), lept.pixClone(pix), lept.pixInvert(None, pix) as other:
        assert (pix.refcount, other.refcount) == (3, 1)
    lept.pixaAddPix(several, pix, lept.L_INSERT)
    lept.pixaAddPix(several, pix, lept.L_CLONE)
    lept.pixaInsertPix(several, 0, pix, None)
    assert pix.refcount == 4
    with pytest.raises(lept.interop.StatusError):
        lept.pixaInsertPix(several, 99, pix, None)
    del several
    assert pix.refcount == 1
    with pytest.raises(lept.interop.StatusError):
        lept.pixReadMem(b"not the bytes of an image")


def test_tesseract_reads_an_array(load):
    tesseract, lept = load("tesseract"), load("leptonica")
    page = lept.pixCreate(300, 80, 1)
    lept.pixSetTextline(page, lept.bmfCreate(None, 14), "Harbour", 1, 20, 55, None, None)
    ink = [[lept.pixGetPixel(page, x, y) for x in range(300)] for y in range(80)]
    pixels, reader = 255 - 255 * np.array(ink, np.uint8), tesseract.TessBaseAPI()
    with pytest.raises(tesseract.interop.StatusError, match="language data"):
        reader.Init(None, "absent")
    reader.Init(None, "eng")
    with pytest.raises(ValueError, match="needs 24300"):
        reader.SetImage(pixels, 300, 81, 1, 300)
    reader.SetImage(pixels, 300, 80, 1, 300)
    assert reader.GetUTF8Text().strip() == "Harbour"
    with reader.GetThresholdedImage() as seen:
        assert type(seen) is lept.Pix and lept.pixEqual(seen, page)


def test_ffmpeg_planes_scale_and_outlive_their_frame(load):
    av = load("ffmpeg")

    def frame_of(format_):
        frame = av.av_frame_alloc()
        frame.format, frame.width, frame.height = format_, 34, 17
        av.av_frame_get_buffer(frame, 0)
        return frame

    rgb, yuv = frame_of(av.AV_PIX_FMT_RGB24), frame_of(av.AV_PIX_FMT_YUV420P)
    rgb.plane()[:] = 255
    sizes = 34, 17, av.AV_PIX_FMT_RGB24, 34, 17, av.AV_PIX_FMT_YUV420P
    av.sws_scale_frame(av.sws_getContext(*sizes, av.SWS_POINT, None, None, None), yuv, rgb)
    planes = [yuv.plane(n) for n in range(3)]
    with pytest.raises(av.interop.StatusError):
        yuv.plane(3)
    av.av_frame_free(yuv)
    frame_of(av.AV_PIX_FMT_YUV420P).plane()[:] = 0
    assert [(each.shape, *np.unique(each)) for each in planes] == [
        ((17, 34), 235),
        ((9, 17), 128),
        ((9, 17), 128),
    ]


def test_libgit2_objects_keep_their_repository(load, tmp_path):
    git, data = load("libgit2"), b"a\0b"
    repository = git.git_repository_init(tmp_path, 0)
    identifier = git.git_blob_create_from_buffer(repository, data)
    assert str(identifier) == hashlib.sha1(b"blob 3\0" + data).hexdigest()
    config = repository.config()
    config.set_int64("own.number", 2**40)
    assert (config.get_int64("own.number"), repository.is_empty()) == (2**40, 1)
    git.git_tag_create_lightweight(repository, "v1", repository.revparse_single(str(identifier)), 0)
    assert list(git.git_tag_list(repository).strings) == ["v1"]
    assert git.git_repository_discover(tmp_path, 0, None).ptr == f"{tmp_path}/.git/"
    blob = git.git_reference_lookup(repository, "refs/tags/v1").peel(git.GIT_OBJECT_BLOB)
    found = git.git_blob_lookup(repository, identifier)
    del repository, config
    gc.collect()
    assert (found.rawcontent(), str(blob.id())) == (data, str(identifier))
    with git.git_repository_open(tmp_path) as repository:
        found = git.git_blob_lookup(repository, identifier)
    with pytest.raises(ValueError, match="closed"):
        found.rawsize()


TENSORS = """
import gc, weakref
import numpy as np
from libtorch import at, c10

def listed(tensor):
    return np.asarray(tensor).tolist()

array = np.arange(6.0).reshape(2, 3)
assert listed(at.ones([2]).to(c10.Device("cpu"))) == [1, 1]
assert listed(at.add(array, array)) == (2 * array).tolist()
assert listed(at.clone(array[:, ::-1])) == array[:, ::-1].tolist()
column, watch = at.Tensor(array).select(1, 2), weakref.ref(array)
del array
gc.collect()
assert listed(column) == [2, 5]
del column
assert watch() is None

x = at.ones([2, 3])
x[1][0] = 4
assert listed(x.sum(1)) == [3, 6] and x.sum(at.kDouble).scalar_type() is at.kDouble
assert listed(1 - x[1]) == [-3, 0, 0] and not x.max() == 1
assert [listed(row) for row in x] == listed(x)
assert listed(at.tensor([0.1])) == [0.1] and listed(at.full([1], 2**40)) == [2**40]
assert x.getIntrusivePtr().numel() == 6
"""


def test_torch_tensors(load, packages):
    load("torch")
    subprocess.run([sys.executable, "-c", TENSORS], cwd=packages, check=True)
