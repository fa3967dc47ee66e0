"""The hash behind the handshake."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "native"

# The test cases of RFC 4231, section 4. The fifth gives only the first 128 bits.
RFC_4231 = [
    (b"\x0b" * 20, b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
    (
        b"Jefe",
        b"what do ya want for nothing?",
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    ),
    (
        b"\xaa" * 20,
        b"\xdd" * 50,
        "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe",
    ),
    (
        bytes(range(1, 26)),
        b"\xcd" * 50,
        "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b",
    ),
    (b"\x0c" * 20, b"Test With Truncation", "a3b6167473100ee06e0c796c2955552b"),
    (
        b"\xaa" * 131,
        b"Test Using Larger Than Block-Size Key - Hash Key First",
        "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
    ),
    (
        b"\xaa" * 131,
        b"This is a test using a larger than block-size key and a larger than block-size data. "
        b"The key needs to be hashed before being used by the HMAC algorithm.",
        "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2",
    ),
]


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    program = tmp_path_factory.mktemp("crypto") / "check_crypto"
    sources = [HERE / "native/check_crypto.cpp"]
    sources += [NATIVE / "src/network/crypto.cpp", NATIVE / "src/core/system.cpp"]
    flags = ["-std=c++17", f"-I{NATIVE}/include", f"-I{NATIVE}/src", "-o", program]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, *sources], check=True)
    return lambda *parts: subprocess.check_output([program, *map(bytes.hex, parts)], text=True)


@pytest.mark.parametrize(("key", "message", "expected"), RFC_4231, ids=range(1, 8))
def test_hmac_gives_the_published_values(digest, key, message, expected):
    assert digest(key, message).startswith(expected)


def test_sha256_at_each_length_round_the_padding(digest):
    for length in (0, 1, 55, 56, 63, 64, 65, 119, 120, 256):
        message = bytes(range(length))
        assert digest(message).strip() == hashlib.sha256(message).hexdigest()
