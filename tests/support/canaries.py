"""Searches all that can be unpacked from a trace, in any format, for what must not be there."""
import base64
import io
import re
import subprocess
import zipfile
import zlib

FORMATS = {"dat": ".dat", "dat.zst": ".dat.zst", "dat7": ".dat", "gpuvis": ".dat", "zip": ".zip",
           "perfetto": ".pftrace", "text": ".txt", "json": ".json", "html": ".html"}
ZSTD = b"\x28\xb5\x2f\xfd"


def unpacked(data):
    """The bytes, and those of every zip member, zstd frame and block of a page inside them."""
    parts = [data]
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts += [archive.read(name) for name in archive.namelist()]
    for frame in re.finditer(re.escape(ZSTD), data):
        parts.append(subprocess.run(["zstd", "-dc"], input=data[frame.start():],
                                    capture_output=True).stdout)
    blocks = re.findall(rb">\s*([A-Za-z0-9+/]{16,}=*)\s*<", data) if b"<html" in data[:999] else []
    parts += [zlib.decompress(base64.b64decode(block), 47) for block in blocks]
    assert len(parts) > 1 or b"<html" not in data[:999], "the page's tables were not found"
    return b"\n".join(parts)


def _varint(number):
    return bytes([number & 127 | 128]) + _varint(number >> 7) if number >> 7 else bytes([number])


def spellings(address):
    """An address as binary formats, protobuf and text would hold it."""
    size = 8 if address >> 32 else 4
    return [address.to_bytes(size, "little"), address.to_bytes(size, "big"), _varint(address),
            b"%x" % address, b"%X" % address, b"%d" % address]


def found(path, secrets=(), addresses=()):
    data = unpacked(path.read_bytes())
    return ([secret for secret in secrets if secret.encode() in data] +
            [hex(address) for address in addresses
             if any(form in data for form in spellings(address))])


def x86_kernel_addresses(data):
    """Of its code and modules, its direct map and vmalloc, with 4 or 5 levels; as words or text."""
    binary = rb"(?s)...[\x81-\xc7]\xff\xff\xff\xff|.....[\x88-\xe9]\xff\xff|......[\x11-\xd3]\xff"
    words = {data[at:at + 8] for at in range(0, len(data), 4) if data[at + 7:at + 8] == b"\xff"}
    return ([word[::-1].hex() for word in words if re.fullmatch(binary, word) and
             word[4:] != b"\0\0\0\0" and b"\xff\xff\xff" not in word[:4]
             # A small field before the header of a record that came after a long silence.
             and word[2:4] != b"\0\0" and word.count(0) < 3] +
            re.findall(rb"\bff(?:ffffff[89a-c][0-9a-f]{7}|ff[89a-e][0-9a-f]{11})\b", data))
