"""Builds traces that hold samples, and programs to be sampled."""
import re
import subprocess

from .tracedat import TraceBuilder

KERNEL_TEXT = 0xffffffff81000000


class SampledTrace(TraceBuilder):
    """A TraceBuilder with the sampler's events. Frames are (mapping id, file offset)."""

    def __init__(self, boot_id="another boot", start_ns=1, **more):
        super().__init__(**more)
        self.start_ns = start_ns
        self.define("ringtap:sample", "pid_t tgid; u64[] kernel_stack; u64[] user_stack",
                    '"tgid=%d", REC->tgid')
        self.define("ringtap:sampling", "u32 hz; string source; string boot_id")
        self.define("ringtap:mapping", "u32 id; u32 tgid; u64 inode; u64 seen_realtime_ns; "
                                       "string build_id; string path")
        self.define("ringtap:perf_counter", "string name; u64 count; u64 interval_ns")
        self.kallsyms = "".join(f"{KERNEL_TEXT + 0x100 * n:x} t {name}\n" for n, name in
                                enumerate(["do_syscall_64", "vfs_read", "_etext"]))
        self.names, self.frames = b"", {}
        self._own(start_ns, 0, 0, "sampling", hz=1000, source="cpu-clock", boot_id=boot_id)

    def _own(self, *event, **values):
        self.add(*event, _buffer="samples", **values)

    def task(self, tid, comm, tgid=None):
        super().task(tid, comm, tgid)
        self.add(self.start_ns, 0, 0, "task", _buffer="ringtap", tid=tid, tgid=tgid or 0, comm=comm,
                 cmdline="")

    def mapping(self, number, path, build_id="", **more):
        self._own(self.start_ns + 1, 0, 0, "mapping", id=number, path=str(path), build_id=build_id,
                  **more)

    def function(self, number, name):
        """Names a function in the trace itself, and returns a frame inside it."""
        if (number, name) not in self.frames:
            start = 0x100 * (self.names.count(b"\n") + 1)
            self.names += b"F %x %x 80 %s\n" % (number, start,
                                                name.encode(errors="surrogateescape"))
            self.frames[number, name] = number, start + 8
        return self.frames[number, name]

    def sample(self, ts_ns, tid, *frames, kernel=(), cpu=0, **more):
        """`frames` go from the outermost to the running one, and so does `kernel`."""
        self._own(ts_ns, cpu, tid, "sample", tgid=self.tgids.get(tid, tid),
                  user_stack=[number << 48 | offset for number, offset in reversed(frames)],
                  kernel_stack=[KERNEL_TEXT + offset for offset in reversed(kernel)], **more)

    def count(self, ts_ns, cpu, name, count, interval_ns):
        self._own(ts_ns, cpu, 0, "perf_counter", name=name, count=count, interval_ns=interval_ns)

    def build(self):
        names = b"ringtap-symbols 1\n" + self.names
        names += b"ringtap-symbols %016x\n" % len(names)
        return super().build() + (names if self.names else b"")


def compile_program(target, source, *flags, language="c"):
    """With frame pointers and a build id, unless `flags` say otherwise."""
    subprocess.run(["gcc" if language == "c" else "g++", "-O1", "-fno-omit-frame-pointer",
                    "-fno-inline", "-Wl,--build-id", "-x", language, "-", "-x", "none",
                    "-o", target, *flags], input=source, text=True, check=True)
    return target


def _tool(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def build_id(binary):
    return re.search(r"Build ID: (\w+)", _tool("readelf", "-n", binary))[1]


def file_offset(binary, symbol):
    """Where the function starts in the file, according to binutils."""
    listing = _tool("objdump", "-F", f"--disassemble={symbol}", binary)
    return int(re.search(rf"<{symbol}> \(File Offset: (\w+)\):", listing)[1], 16)


def shares(report):
    """{function: percentage of samples in which it ran} of `flame --json`."""
    return {row["name"]: row["self_percent"] for row in report["functions"]}


def assert_split(report):
    """The workload `split` must come out within 5 points of 75% and 25%.

    That is of its own time: on a busy or emulated machine the kernel takes a varying part.
    """
    large, small = (shares(report)[name] for name in ("hot_three_quarters", "hot_one_quarter"))
    assert large + small > 60 and abs(100 * large / (large + small) - 75) <= 5, shares(report)
