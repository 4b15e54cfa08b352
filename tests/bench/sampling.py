"""Whole stacks from a program without frame pointers, beside `perf record --call-graph dwarf`."""
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import host
from host import BUILD, run
from recorders import Ringtap
from report import Bystanders, Plan, Row, compared

HZ = 997


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _family(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(each for child in children for each in _family(int(child)))]


def _ours(work_ms: int) -> tuple[float, int]:
    """The workers end with their capture, so they are read before it stops."""
    script = f"sleep 1; exec {BUILD}/tests/stock {work_ms}"
    with Ringtap() as ringtap, host.background("sh", "-c", script) as work:
        path, before_s = ringtap.folder / "samples.dat", _children_s()
        idle_ns = sum(map(host.cpu_ns, _family(ringtap.pid)))
        ringtap.call("start", "--name", "bench", "-s", "markers", f"--sample={HZ}",
                     "--pid", work.pid)
        work.wait()
        ringtap.call("fetch", "bench", "-o", path)
        daemon_ns = sum(map(host.cpu_ns, _family(ringtap.pid))) - idle_ns
        ringtap.call("flame", path)
        return _children_s() - before_s - work_ms / 1e3 + daemon_ns / 1e9, path.stat().st_size


def _theirs(work_ms: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        path, before_s = Path(folder) / "perf.data", _children_s()
        run("perf", "record", "-q", "-N", "--no-bpf-event", "-F", HZ, "--call-graph", "dwarf",
            "-o", path, BUILD / "tests/stock", work_ms)
        run("perf", "report", "-i", path, "--stdio")
        return _children_s() - before_s - work_ms / 1e3, path.stat().st_size


def stacks(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    """The program stops at a set CPU time, so the kernel's copying within it counts for neither."""
    bystanders.look()
    work_ms = int(plan.desktop_s * 1000)
    ours, theirs = zip(*((_ours(work_ms), _theirs(work_ms)) for _ in range(plan.rounds)))
    yield compared("Whole stacks: CPU to record and report", "ms",
                   1e3 * median(each[0] for each in ours),
                   "perf", 1e3 * median(each[0] for each in theirs), 0.5)
    yield compared("Whole stacks: file", "MB", median(each[1] for each in ours) / host.MIB,
                   "perf", median(each[1] for each in theirs) / host.MIB, 0.05)
