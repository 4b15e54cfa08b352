"""Valid inputs from which the fuzzers start, by the name of the run."""
import gzip
import io
import json
import re
import struct
import subprocess
import zipfile
import zlib

from support import analysis, perf_data, pftrace
from support.paths import ROOT, trace_file
from support.pftrace_examples import GRAPHICS, TRACK_EVENTS
from support.sampled import SampledTrace
from support.tracedat import TraceBuilder

MARKERS = ["B|10|frame", "C|10|n|1.5", "S|10|load|7", "I|10|now", "N|10|row|now", "G|10|row|a|1",
           "H|10|row|1", "F|10|load|7", "E|10", "E", "draw (duration=-1.5)", "a (begin_ctx=3)",
           "a (end_ctx=3) tid=11 offset=5", "b lduration=9 ltime=100 dtime=4",
           "trace_event_clock_sync: parent_ts=1.5"]

KGSL = {"queued": "u32 id; u32 timestamp", "submitted": "u32 id; u32 timestamp; u64 ticks",
        "retired": "u32 id; u32 timestamp; u64 start; u64 retire; int rb_id"}

PRINT_FORMATS = [
    '"%d %u %08llx %+5hd %c %% %-8s|", REC->a, REC->b, REC->c, REC->a, REC->b, REC->comm',
    '"%s %.*s %ps %pS %p", __get_str(s), REC->a, REC->comm, (void *)REC->c, REC->c, REC->p',
    '"%s", REC->a & (1 << 3) ? __print_flags(REC->b, "|", { 1, "A" }, { 1UL << X, "B" }) : "-"',
    '"%s %s", __print_symbolic(REC->a / REC->b, { 0, "Z" }, { -1, NULL }), str_yes_no(!REC->c)',
    '"%s %s", __print_array(__get_dynamic_array(v), __get_dynamic_array_len(v) / sizeof(u64), 8), '
    '__print_hex(REC->comm, 4)',
    '"%s %pI4 %*ph %s %d", __get_bitmask(v), REC->comm, 3, REC->comm, REC->p, REC->v[\'a\' % 2]',
]


def built(**layout):
    trace = TraceBuilder(page_size=512, **layout)
    trace.task(10, "game", tgid=10)
    trace.add(0, 0, 0, "coverage", end_ns=10**6, lost=3, _buffer="ringtap")
    trace.add(0, 0, 0, "task", tid=11, tgid=10, comm="render", _buffer="ringtap")
    trace.wake(1000, 0, 0, 10)
    trace.switch(2000, 0, 0, 10)
    for n, text in enumerate(MARKERS[:9]):
        trace.marker(3000 + 1000 * n, n % 2, 10, text, _lost=3 * (n == 4))
    for n, (step, fields) in enumerate(KGSL.items()):
        trace.define(f"kgsl:adreno_cmdbatch_{step}", fields)
        trace.add(20000 + 1000 * n, 1, 10, f"adreno_cmdbatch_{step}", id=1, timestamp=2)
    trace.define("drm:drm_vblank_event_delivered", "void *file; int crtc; u32 seq")
    trace.add(30000, 1, 0, "drm_vblank_event", time=29000, high_prec=1)
    for at_ns in 40000, 50000:
        trace.add(at_ns, 1, 0, "drm_vblank_event_delivered", seq=at_ns // 10000)
        trace.marker(at_ns, 0, 10, MARKERS[0])
    trace.switch(10**9, 0, 10, 0)
    return trace


def sampled():
    trace = SampledTrace(page_size=512)
    trace.task(10, "game", tgid=10)
    trace.mapping(1, "/none/game", "9f1c")
    frames = [trace.function(1, name) for name in ("main", "_ZN5scene4drawEv")]
    for n in range(3):
        trace.marker(1000 * n + 10, 0, 10, "B|10|frame")
        trace.sample(1000 * n + 20, 10, *frames, kernel=[8])
        trace.count(1000 * n + 30, 1, "cycles", 99, 1000)
    return trace


def converted(folder, name, *arguments):
    return analysis.convert(built().write(folder / "seed.dat"), folder / name,
                            *arguments).read_bytes()


def tracedat(folder):
    yield built().build()
    yield built(long_size=4, big_endian=True).build()
    yield sampled().build()
    yield converted(folder, "7.dat", "--format", "dat7")
    for packing in "none", "zstd":
        subprocess.run(["trace-cmd", "convert", "-i", folder / "7.dat", "-o", folder / "out.dat",
                        "--file-version", "7", "--compression", packing], check=True,
                       capture_output=True)
        yield (folder / "out.dat").read_bytes()


def text(folder):
    plain = converted(folder, "seed.txt")
    yield plain
    for flag in "-N", "-l", "-R":
        yield subprocess.run(["trace-cmd", "report", flag, folder / "seed.dat"], check=True,
                             capture_output=True).stdout
    source = (ROOT / "analysis/read/text/layouts.c").read_text()
    for names, pattern in re.findall(r'\{ "(\w+)[^"]*",\s*\{ "([^"]*\{[^"]*)"', source):
        body = re.sub(r"\{[^}]*\}", "1", pattern).replace("*", "a=1")
        yield f"a-1 ( 1) [000] d..1. 1.000001: {names}: {body}\n".encode()
    yield b'<html>\n  var linuxPerfData = "\\\n' + plain[:900].replace(b"\n", b"\\n\\\n") + b'";\n'
    yield b'<html>\n<script class="trace-data">\n' + plain[:900] + b"<\\/script\n</script>\n"
    yield b"TRACE:\r\n" + zlib.compress(plain).replace(b"\n", b"\r\n")
    yield gzip.compress(plain, mtime=0)
    yield plain[:600].decode().encode("utf-16")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("trace"), plain[:900])
    yield archive.getvalue()


def chrome(folder):
    yield converted(folder, "seed.json")
    events = [dict(ph=ph, name="thread_name", cat="c", pid=1, tid="t" if ph == "X" else 2, ts=n / 2,
                   dur=2, id2={"local": "0x1"}, s="p", args={"name": "é😀", "v": 1})
              for n, ph in enumerate("MBXCiEbneSTF")]
    yield json.dumps(events).encode()[:-1]
    yield json.dumps({"a": [1, {"b": "\\"}], "traceEvents": events[:3], "c": None,
                      "samples": [{"ts": 1, "tid": 2, "sf": 1}],
                      "stackFrames": {"1": {"parent": 1}},
                      "systemTraceEvents": "é😀-1 [000] 1.0: 0: B|1|\"\n"}).encode()


def perfetto(folder):
    yield converted(folder, "seed.pftrace")
    yield analysis.convert(sampled().write(folder / "s.dat"), folder / "s.pftrace").read_bytes()
    for text in TRACK_EVENTS, GRAPHICS:
        yield pftrace.encode(text, folder / "built.pftrace").read_bytes()
    yield pftrace.deflated((folder / "built.pftrace").read_bytes())


def perf(_):
    yield from map(perf_data.pipe, "<>")
    whole = subprocess.run(["zstd", "-dc", trace_file("public/perf-lost.data.zst")], check=True,
                           capture_output=True).stdout
    yield whole


def formats(_):
    trace = built()
    trace.define("ftrace:bprint", "unsigned long ip; const char *fmt; u32 buf[]", '"%s", REC->fmt')
    for n, source in enumerate(PRINT_FORMATS):
        trace.define(f"s:e{n}", "int a; u32 b; u64 c; const char *p; char comm[8]; string s; "
                     "u64[] v", source)
    record = struct.pack("<QQQ8sII", 0x1004, 1, 2, b"comm", 4 << 16 | 48, 16 << 16 | 48) + b"x" * 24
    for n, format_text in enumerate(trace.formats.values()):
        yield bytes([4 * n]) + re.sub(r"ID: \d+", "ID: 0", format_text).encode() + b"\0" + record


def pages(_):
    for long_size in 8, 4:
        trace = built(long_size=long_size)
        trace.page_size = 4096
        yield bytes([long_size == 4]) + trace.pages("", 0).rstrip(b"\0")


def framing(_):
    def frame(kind, flags, payload):
        return struct.pack("<BBBBI", kind, flags, 0, 0, len(payload)) + payload

    packed = subprocess.run(["zstd", "-c", "--stream-size=300"], input=b"abc" * 100, check=True,
                            capture_output=True).stdout
    frames = frame(64, 0, b'["name", {"a": 1}]') + frame(66, 1, packed) + frame(67, 0, b"[]")
    yield b"\x08" + frames
    yield b"\x09banner\n\0ringtap-link 1 0.1.0\n" + frames


def passing(folder):
    trace = TraceBuilder(cpus=1)
    trace.define("ringtap:sampling", "u32 hz; string boot_id")
    trace.define("ringtap:mapping", "u32 id; pid_t tgid; u64 inode; u64 seen_realtime_ns; "
                 "string build_id; string path")
    trace.define("ringtap:sample", "pid_t tgid; u64[] user_stack")
    trace.add(1, 0, 0, "sampling", boot_id="b", _buffer="samples")
    trace.add(2, 0, 0, "mapping", id=1, path="/bin/true", _buffer="samples")
    trace.add(3, 0, 1, "sample", user_stack=[1 << 48 | 16], _buffer="samples")
    names = b"ringtap-symbols 1\nB 1 9f1c\nF 1 10 5e draw\n"
    names += b"ringtap-symbols %016x\n" % len(names)
    yield trace.build() + names
    yield names
    yield converted(folder, "seed.pftrace")


def profile(_):
    yield (b"\xef\xbb\xbfTitle\r\n[capture]\r\nset = sched, gpu\nevent = a:b*\nmode = ring\n"
           b"buffer = 1.5M ; comment\ntime = 20ms\npid = 1,2\ndate = yes\nsample = 99\n"
           b"trigger = flip:30ms\nname = \"x\"\nclock = boot\ncounter = cycles\n")
    yield from (b"slice:frame:20ms", b"marker:a*", b"optional:hitch:50ms", b"gpu-fault",
                b"sched:sched_switch if prev_pid == 1")


SEEDS = {
    "tracedat": tracedat, "text": text, "chrome": chrome, "format": formats, "pages": pages,
    "perfetto": perfetto, "perf": perf, "framing": framing, "passing": passing, "profile": profile,
    "merge": lambda folder: [converted(folder, "seed.pftrace")],
    "policy": lambda _: [b"# a\nread: 1\nopenat: return EPERM\n"
                         b"mmap: arg2 in ~PROT_EXEC || arg0 == 0x1 && arg1 & 2\n"],
    "triggers": lambda _: ["\n".join(MARKERS * 2).encode()],
    "markers": lambda _: ["\n".join(MARKERS).encode()],
    "selector": lambda _: [b"android:frame/android:a::b*(layer=2;s=x)/:", b"gpu:(seqno=1.5)"],
    "arguments": lambda _: [b"\0\0\x04name\x01\x01\x02\x03gpu\x05sched\x04\x02\0\0\0\x01\0\0\0\0"],
    "packer": lambda _: [b"\0\x02\x03\x03\x18" + bytes(16) +
                         b"\x01\0\x02\x08\0\0\0\x02" + bytes(8)],
    "store": lambda _: [bytes([n, 40, 0, 1, 7]) for n in range(5)],
}
