"""Compresses in one call and as a stream, and checks both against Python's zlib."""

import zlib

import zlib_py as z

data = b"cffi-bindgen " * 1000
packed = z.compress(data)
print("compress agrees:", zlib.decompress(packed) == data)
print("uncompress agrees:", z.uncompress(len(data), zlib.compress(data)) == data)
print("crc32 agrees:", z.crc32(0, data) == zlib.crc32(data))

stream = z.z_stream(next_in=data, avail_in=len(data))
z.deflateInit(stream, z.Z_BEST_COMPRESSION)
window, pieces, status = bytearray(16), [], z.Z_OK
while status != z.Z_STREAM_END:
    stream.next_out, stream.avail_out = window, len(window)
    status = z.deflate(stream, z.Z_FINISH)
    pieces.append(window[: len(window) - stream.avail_out])
z.deflateEnd(stream)
print("stream agrees:", len(pieces) > 1 and zlib.decompress(b"".join(pieces)) == data)

try:
    z.uncompress(100, b"not zlib")
except z.interop.StatusError as error:
    print(f"bad data raises: {error} ({error.code})")
