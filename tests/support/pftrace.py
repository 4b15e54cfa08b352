"""Perfetto files, through protoc and Perfetto's own schema."""
import subprocess
import zlib

from .peers import peer


def _protoc(action, data):
    return subprocess.run(["protoc", "-I", peer("share"), f"--{action}=perfetto.protos.Trace",
                           "perfetto_trace.proto"], input=data, check=True,
                          capture_output=True).stdout


def encode(text, path):
    path.write_bytes(_protoc("encode", text.encode()))
    return path


def decode(path):
    """Fails on a file that is cut short, which the trace processor does not."""
    return _protoc("decode", path.read_bytes()).decode()


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def wrapped(field, data):
    return _varint(field << 3 | 2) + _varint(len(data)) + data


def deflated(packets):
    return wrapped(1, wrapped(50, zlib.compress(packets)))
