"""Bombs, absurd counts and deep nesting are refused under a cap on memory and on CPU time."""
import gzip
import io
import struct
import subprocess
import zipfile
import zlib

import pytest

from support.game_trace import game
from support.analysis import report, run
from support.busy_trace import write_busy_trace
from support.caps import MIB, capped
from support.paths import scaled
from support.tracedat import TraceBuilder

TEXT_START = b"# tracer: nop\n"


def zstd_bomb(gib=64):
    """Each block of four bytes repeats a newline 128 Ki times."""
    def block(kind, size, data):
        return (size << 3 | kind << 1).to_bytes(3, "little") + data

    return (b"\x28\xb5\x2f\xfd\0\x38" + block(0, len(TEXT_START), TEXT_START) +
            block(1, 128 << 10, b"\n") * (gib << 13))


def deflate_bomb(gib=2):
    packer = zlib.compressobj(9, wbits=-15)
    start, run_of_zeros = (packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)
                           for data in (TEXT_START, bytes(MIB)))
    return start + run_of_zeros * (gib << 10)


def zip_bomb():
    with_descriptor, deflated = 8, 8
    return struct.pack("<4sHHH16xHH", b"PK\3\4", 20, with_descriptor, deflated, 1, 0) + b"a" + \
        deflate_bomb()


def version_7(*sections, packing=b"zstd"):
    """The first section is the list of options."""
    start = b"\x17\x08\x44tracing7\0\0\x08" + struct.pack("<I", 4096) + packing + b"\0\0"
    return start + struct.pack("<Q", len(start) + 8) + b"".join(
        struct.pack("<HHIQ", 0, flags, 0, len(data)) + data for flags, data in sections)


def version_7_bomb():
    bomb = zstd_bomb()
    return version_7((1, struct.pack("<II", len(bomb), 4096) + bomb))


def options_in_a_circle():
    own_offset = len(version_7())
    return version_7((0, struct.pack("<HIQ", 0, 8, own_offset)))


def patched(label, skip, data):
    """A sound trace.dat, overwritten at `skip` bytes from the start of `label`."""
    whole = bytearray(game().build())
    at = whole.index(label) + skip
    whole[at:at + len(data)] = data
    return bytes(whole)


def shared_pages():
    trace = game(cpus=2000)
    pages = trace.pages("", 1) * 20
    header = trace.header([""], [[0] * 2000])
    return header.replace(struct.pack("<QQ", len(header), 0),
                          struct.pack("<QQ", len(header), len(pages))) + pages


def many_buffers():
    return TraceBuilder(cpus=1).header(["", *map(str, range(300))], [[0]] * 301)


def many_options():
    trace = game()
    trace.options += [(99, b"")] * 70_000
    return trace


def nested(times, wrap, data=TEXT_START):
    for _ in range(times):
        data = wrap(data)
    return data


def many_members():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for n in range(5000):
            archive.writestr(str(n), b"no trace")
    return out.getvalue()


HUGE = b"\xff" * 4
REFUSED = {
    "zstd bomb": (zstd_bomb, "unpacks to over 256"),
    "gzip bomb": (lambda: b"\x1f\x8b\x08" + bytes(7) + deflate_bomb(), "unpacks to over 256"),
    "atrace bomb": (lambda: b"TRACE:\n\x78\x9c" + deflate_bomb(), "unpacks to over 256"),
    "zip bomb": (zip_bomb, "unpacks to over 256"),
    "bomb in a bomb": (lambda: gzip.compress(zstd_bomb()), "unpacks to over 256"),
    "bomb in trace.dat": (version_7_bomb, "unpacks to over 256"),
    "wrappers": (lambda: nested(5, gzip.compress), "packed more than 4 times"),
    "zip members": (many_members, "holds no trace"),
    "JSON arrays": (lambda: b'[{"args":' + b"[" * 10**6, "nested more than 100 deep"),
    "JSON objects": (lambda: b'{"a":' * 10**6, "nested more than 100 deep"),
    "CPUs": (lambda: patched(b"options  ", -4, HUGE), "4294967295 CPUs; the limit is 8192"),
    "page size": (lambda: patched(b"header_page", -4, HUGE), "pages of 4294967295 bytes"),
    "no page size": (lambda: patched(b"header_page", -4, bytes(4)), "pages of 0 bytes"),
    "section size": (lambda: patched(b"header_page", 12, HUGE * 2), "truncated or damaged"),
    "formats": (lambda: patched(b"name: print", -12, HUGE), "4294967295 kinds of event"),
    "shared pages": (shared_pages, "overlap"),
    "buffers": (many_buffers, "more than 256 buffers"),
    "options": (many_options, "more than 65536 options"),
    "options in a circle": (options_in_a_circle, "more than 65536 options"),
    "kinds of event": (lambda: "".join(f"a-1 [000] 1.0: e{n}: x\n" for n in range(17_000)),
                       "more than 16384 kinds"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case, save):
    make, cause = REFUSED[case]
    assert cause in run("info", save(make()), status=1, **capped()).stderr


def test_an_endless_pipe_of_rubbish():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as source:
        assert "not a trace" in run("info", "-", stdin=source.stdout, status=1, **capped()).stderr


def test_what_lies_at_the_limits_is_read(save):
    deep = '[{"ph":"i","ts":1,"args":' + '{"a":' * 98 + "1" + "}" * 99 + "]"
    wide = TraceBuilder(cpus=8192)
    wide.marker(1, 8191, 1, "last")
    for content in nested(4, gzip.compress, b"a-1 [000] 1.0: b: c\n"), deep, wide:
        assert report("info", save(content), **capped())["events"] == 1


@pytest.mark.parametrize("start, end", [
    (TEXT_START, b"\na-1 [000] 1.0: b: c\n"),
    (b'[{"name": "', b'"}, {"ph": "i", "ts": 1}]'),
], ids=["line", "JSON event"])
def test_one_huge_item_is_skipped(start, end, save):
    info = report("info", save(start + b"x" * 80 * MIB + end), **capped())
    assert (info["events"], info["odd_lines"]) == (1, 1)


@pytest.mark.parametrize("line", [
    "a-1 [000] 1.0: sched_switch: " + "prev_comm=a prev_pid=1 prev_prio=1 prev_state=S " * 5000,
    "a-1 [000] 1.0: sched_switch: " + "a:1 [1] S ==> " * 15000,
    "a-1 [000] 1.0: b: " + "".join(f"k{n}=1 " for n in range(25000)),
    "-1 " * 80000,
], ids=["switch", "plugin switch", "keys", "dashes"])
def test_lines_that_invite_backtracking(line, save):
    text = TEXT_START.decode() + (line + "\n") * 20 + "a-1 [000] 2.0: b: c\n"
    info = report("info", save(text), **capped())
    assert info["events"] + info["odd_lines"] == 21


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.dat"
    yield path, write_busy_trace(path, scaled(2_000_000, 20_000_000))
    path.unlink()


@pytest.mark.parametrize("option", ["text", "perfetto", "dat7"])
def test_a_trace_larger_than_the_heap_is_converted(option, long_trace):
    path, _ = long_trace
    assert path.stat().st_size > 64 * MIB
    assert run("convert", path, "-o", "/dev/null", "--format", option, **capped(100)).stderr == ""


def test_a_trace_larger_than_the_heap_is_unpacked(long_trace, tmp_path):
    path, count = long_trace
    # With a small window, since this trace repeats itself and would pack past the limit.
    subprocess.run(["zstd", "-q", "--zstd=wlog=12", path, "-o", tmp_path / "a.dat.zst"], check=True)
    assert report("info", tmp_path / "a.dat.zst", **capped(100))["events"] == count
