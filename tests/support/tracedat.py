"""Builds trace.dat files for tests. It shares no code with the product.

    trace = TraceBuilder(cpus=2)
    trace.task(10, "game", tgid=10)
    trace.switch(1000, 0, 0, 10)
    trace.marker(2000, 0, 10, "B|10|frame")
    trace.define("kgsl:adreno_cmdbatch_sync", "u32 id; u32 timestamp; u64 ticks")
    trace.add(3000, 0, 10, "adreno_cmdbatch_sync", id=1, timestamp=5, ticks=99)
    path = trace.write(tmp_path / "built.dat")

Events may be added in any order. Those of BUILT_IN need no define().
"""
import functools
import io
import re
import struct
import subprocess
import tarfile
from collections import defaultdict

from .debian_formats import debian_formats
from .paths import shared

STATES = {"R": 0, "S": 1, "D": 2, "T": 4, "t": 8, "X": 16, "Z": 32, "P": 64, "I": 128, "R+": 256}
_STATE_NAMES = ", ".join(f'{{ {bit}, "{name}" }}' for name, bit in STATES.items() if bit & 255)
_WAKE = ("char comm[16]; pid_t pid; int prio; int target_cpu",
         '"comm=%s pid=%d prio=%d target_cpu=%03d", '
         "REC->comm, REC->pid, REC->prio, REC->target_cpu")
_FENCE = ("string driver; string timeline; u32 context; u32 seqno",)

BUILT_IN = {
    "ftrace:print": ("unsigned long ip; char buf[]", '"%ps: %s", (void *)REC->ip, REC->buf'),
    "sched:sched_switch": (
        "char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state; "
        "char next_comm[16]; pid_t next_pid; int next_prio",
        '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
        'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, (REC->prev_state & 255) ? '
        f'__print_flags(REC->prev_state & 255, "|", {_STATE_NAMES}) : "R", '
        'REC->prev_state & 256 ? "+" : "", REC->next_comm, REC->next_pid, REC->next_prio'),
    "sched:sched_waking": _WAKE,
    "sched:sched_wakeup": _WAKE,
    "power:cpu_frequency": ("u32 state; u32 cpu_id",),
    "power:cpu_idle": ("u32 state; u32 cpu_id",),
    "drm:drm_vblank_event": (
        "int crtc; u32 seq; s64 time; bool high_prec",
        '"crtc=%d, seq=%u, time=%lld, high-prec=%s", REC->crtc, REC->seq, REC->time, '
        'REC->high_prec ? "true" : "false"'),
    "dma_fence:dma_fence_signaled": _FENCE,
    "dma_fence:dma_fence_wait_start": _FENCE,
    "dma_fence:dma_fence_wait_end": _FENCE,
    "ringtap:coverage": ("u64 start_ns; u64 end_ns; u64 lost; u64 evicted",),
    "ringtap:task": ("pid_t tid; pid_t tgid; pid_t ppid; string comm; string cmdline",),
    "ringtap:gap": ("string source; string reason; u64 start_ns; u64 end_ns",),
}

MARKER_ADDRESS = 0xc1000000
_SIZES = {"char": 1, "bool": 1, "short": 2, "int": 4, "pid_t": 4}
_COMMON = [("unsigned short", "common_type", 0, 2, 0), ("unsigned char", "common_flags", 2, 1, 0),
           ("unsigned char", "common_preempt_count", 3, 1, 0), ("int", "common_pid", 4, 4, 1)]


@functools.cache
def real_formats(archive):
    """{"system:event": text} of a Debian kernel, such as "linux-7.2", or of "android-devices".

    Of the latter the keys are "folder/system:event", as in "synthetic/kgsl:gpu_frequency".
    """
    if archive != "android-devices":
        return debian_formats(archive)
    packed = subprocess.run(["zstd", "-dc", shared(f"formats/{archive}.tar.zst")], check=True,
                            capture_output=True).stdout
    formats = {}
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        for member in tar:
            if match := re.search(r"([^/]+)/events/([^/]+)/([^/]+)/format$", member.name):
                formats["{}/{}:{}".format(*match.groups())] = (
                    tar.extractfile(member).read().decode())
    return formats


def _bytes(text):
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


class TraceBuilder:
    def __init__(self, cpus=2, long_size=8, big_endian=False, page_size=4096, clock="mono"):
        self.cpus, self.long_size, self.page_size, self.clock = cpus, long_size, page_size, clock
        self.order = "big" if big_endian else "little"
        self.formats = {}  # "system:event" -> text
        self.comms, self.tgids = {}, {}
        self.options = [(5, b"Linux built 6.12.0 x86_64\0")]  # (id, bytes)
        self.kallsyms = f"{MARKER_ADDRESS:x} t tracing_mark_write\n{MARKER_ADDRESS + 256:x} t z\n"
        self.printk_formats = ""
        self._types = {}
        self._events = defaultdict(list)

    def task(self, tid, comm, tgid=None):
        self.comms[tid] = comm
        if tgid:
            self.tgids[tid] = tgid

    def define(self, event, fields, print_format=None):
        """`fields` is C: "u32 id; char comm[16]; void *fence; string name; u64[] stack"."""
        rows, offset, conversions, arguments = [], 8, [], []
        for declaration in fields.split(";"):
            kind, name, count = re.fullmatch(r"\s*(.*?)\s*(\w+)(\[\d*\])?\s*", declaration).groups()
            dynamic = kind == "string" or kind.endswith("[]")
            item = 4 if dynamic else self._size(kind)
            size = item * (int(count[1:-1] or 0) if count else 1)
            signed = bool(re.fullmatch(r"s\d+|int|short|pid_t|long|long long", kind))
            offset += -offset % item
            spelled = "__data_loc " + kind.replace("string", "char[]") if dynamic else kind
            rows.append((spelled, name + (count or ""), offset, size, int(signed)))
            offset += size
            conversions.append(name + "=" + (
                "%s" if kind == "string" or kind == "char" and count else "%p" if "*" in kind
                else "%" + "ll" * (item == 8) + ("d" if signed else "u")))
            arguments.append(f"__get_str({name})" if dynamic else f"REC->{name}")
        common, own = ("".join(f"\tfield:{kind} {name};\toffset:{at};\tsize:{size};\tsigned:{s};\n"
                               for kind, name, at, size, s in part) for part in (_COMMON, rows))
        print_format = print_format or f'"{" ".join(conversions)}", {", ".join(arguments)}'
        self.use_format(event, f"name: {event.split(':')[1]}\nID: 0\nformat:\n{common}\n{own}\n"
                               f"print fmt: {print_format}\n")

    def use_format(self, event, text):
        """Takes a real format, such as real_formats("linux-7.2")[event], and gives it an id."""
        event = event.split("/")[-1]
        number = len(self.formats) + 1000
        assert event not in self.formats, f"{event} is defined already"
        self.formats[event] = re.sub(r"(?m)^ID: \d+", f"ID: {number}", text)
        fields = {name: (kind, count, int(at), int(size)) for kind, name, count, at, size in
                  re.findall(r"field:(.*?)(\w+)(\[.*\])?;\s*offset:(\d+);\s*size:(\d+)", text)}
        self._types[event] = self._types[event.split(":")[1]] = number, fields

    def fields(self, event):
        """{name: (C type, "[N]" or "", offset, size)}"""
        return {name: field for name, field in self._type(event)[1].items()
                if not name.startswith("common_")}

    def add(self, ts_ns, cpu, tid, event, /, _buffer="", _lost=0, _flags=0, **values):
        """Fields left out are 0. `_lost` events, or True for an unknown number, come before it."""
        number, fields = self._type(event)
        record = bytearray(max(at + size for _, _, at, size in fields.values()))
        for name, value in dict(values, common_type=number, common_flags=_flags,
                                common_pid=tid).items():
            kind, _, at, size = fields[name]
            if isinstance(value, int):
                record[at:at + size] = self._number(value, size)
                continue
            if isinstance(value, list):
                data = b"".join(self._number(item, self._size(kind)) for item in value)
            else:
                data = _bytes(value) + b"\0"
            if "_loc" in kind:
                start = len(record) - (at + 4 if "__rel_loc" in kind else 0)
                record[at:at + 4] = self._number(len(data) << 16 | start, 4)
                record += data
            elif size:
                record[at:at + size] = data[:size].ljust(size, b"\0")
            else:
                record[at:] = data
        self.add_record(ts_ns, cpu, bytes(record), _buffer, _lost)

    def add_record(self, ts_ns, cpu, record, buffer="", lost=0):
        self._events[buffer, cpu].append((ts_ns, record, lost))

    def marker(self, ts_ns, cpu, tid, text, **more):
        self.add(ts_ns, cpu, tid, "print", ip=MARKER_ADDRESS, buf=_bytes(text) + b"\n", **more)

    def switch(self, ts_ns, cpu, prev, next, state="S", **more):
        self.add(ts_ns, cpu, prev, "sched_switch", prev_comm=self._comm(prev, cpu), prev_pid=prev,
                 prev_prio=120, prev_state=STATES[state] if prev else 0,
                 next_comm=self._comm(next, cpu), next_pid=next, next_prio=120, **more)

    def wake(self, ts_ns, cpu, waker, tid, target_cpu=0, event="sched_waking", **more):
        self.add(ts_ns, cpu, waker, event, comm=self._comm(tid, cpu), pid=tid, prio=120,
                 target_cpu=target_cpu, **more)

    def event_count(self):
        return sum(map(len, self._events.values()))

    def write(self, path):
        path.write_bytes(self.build())
        return path

    def build(self):
        buffers = list(dict.fromkeys(["", *(name for name, _ in self._events)]))
        pages = [[self.pages(name, cpu) for cpu in range(self.cpus)] for name in buffers]
        return self.header(buffers, [[len(cpu) for cpu in buffer] for buffer in pages]) + b"".join(
            cpu for buffer in pages for cpu in buffer)

    def header(self, buffers, sizes):
        """All before the pages, given the buffers' names and the bytes that each CPU has."""
        clock = f"[{self.clock}]\0".encode()
        tgids = "".join(f"{tid} {tgid}\n" for tid, tgid in self.tgids.items())
        options = self.options + [(4, clock)] + [(32, tgids.encode() + b"\0")] * bool(tgids)
        start = self._parts() + self._number(self.cpus, 4) + b"options  \0" + b"".join(
            self._number(number, 2) + self._sized(data, 4) for number, data in options)
        tables_at = len(start) + sum(15 + len(_bytes(name)) for name in buffers[1:]) + 2
        table_size = 10 + 16 * self.cpus + 8 + len(clock)
        for n, name in enumerate(buffers[1:], 1):
            start += self._number(3, 2) + self._sized(
                self._number(tables_at + n * table_size, 8) + _bytes(name) + b"\0", 4)
        start += b"\0\0"
        end = tables_at + len(buffers) * table_size
        offset = end = end + -end % self.page_size
        for buffer in sizes:
            start += b"flyrecord\0"
            for size in buffer:
                start += self._number(offset, 8) + self._number(size, 8)
                offset += size
            start += self._sized(clock, 8)
        return start.ljust(end, b"\0")

    def pages(self, buffer, cpu):
        room = self.page_size - 8 - 2 * self.long_size
        pages, last = [], 0
        for ts, record, lost in sorted(self._events.get((buffer, cpu), []), key=lambda e: e[0]):
            entry = self._entry(ts - last, record)
            if not pages or lost or len(pages[-1][2]) + len(entry) > room:
                pages.append((ts, lost, bytearray()))
                entry = self._entry(0, record)
                assert len(entry) <= room, "the event does not fit a page"
            pages[-1][2].extend(entry)
            last = ts
        return b"".join(self._page(*page) for page in pages)

    def _page(self, ts, lost, records):
        commit = len(records) | (1 << 31 if lost is True else 3 << 30 if lost else 0)
        count = b"" if lost is True else self._number(lost, self.long_size)
        return (self._number(ts, 8) + self._number(commit, self.long_size) + records +
                count).ljust(self.page_size, b"\0")

    def _entry(self, delta, record):
        def header(kind, time):
            return self._number(kind << 27 | time if self.order == "big" else time << 5 | kind, 4)

        record += bytes(-len(record) % 4)
        extend = b""
        if delta >> 27:
            extend, delta = header(30, delta % (1 << 27)) + self._number(delta >> 27, 4), 0
        if len(record) <= 112:
            return extend + header(len(record) // 4, delta) + record
        return extend + header(0, delta) + self._number(len(record) + 4, 4) + record

    def _parts(self):
        data_at = 8 + self.long_size
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
                "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{data_at};\tsize:{self.page_size - data_at};"
                "\tsigned:0;\n")
        systems = defaultdict(list, ftrace=[])
        for event, text in self.formats.items():
            systems[event.split(":")[0]].append(self._sized(text, 8))
        lists = {name: self._number(len(texts), 4) + b"".join(texts)
                 for name, texts in systems.items()}
        cmdlines = b"".join(b"%d %s\n" % (tid, _bytes(comm).replace(b"\n", b" "))
                            for tid, comm in self.comms.items())
        return b"".join([
            b"\x17\x08\x44tracing6\0", struct.pack("BB", self.order == "big", self.long_size),
            self._number(self.page_size, 4), b"header_page\0", self._sized(page, 8),
            b"header_event\0", self._sized("# compressed entry header\n", 8), lists.pop("ftrace"),
            self._number(len(lists), 4), *(_bytes(name) + b"\0" + lists[name] for name in lists),
            self._sized(self.kallsyms, 4), self._sized(self.printk_formats, 4),
            self._sized(cmdlines, 8)])

    def _type(self, event):
        if event not in self._types:
            known = next((key for key in BUILT_IN if event in (key, key.split(":")[1])), None)
            assert known, f"define {event} first"
            self.define(known, *BUILT_IN[known])
        return self._types[event]

    def _size(self, kind):
        if bits := re.search(r"\b[su](\d+)", kind):
            return self.long_size if "*" in kind else int(bits[1]) // 8
        if "long long" in kind:
            return 8
        if "long" in kind or "*" in kind:
            return self.long_size
        return next((size for word, size in _SIZES.items() if word in kind), 4)

    def _comm(self, tid, cpu):
        return self.comms.get(tid, f"task-{tid}") if tid else f"swapper/{cpu}"

    def _number(self, value, size):
        return (value % (1 << 8 * size)).to_bytes(size, self.order)

    def _sized(self, data, width):
        return self._number(len(_bytes(data)), width) + _bytes(data)
