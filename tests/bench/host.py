"""The machine under the benchmarks: its tracefs, its processes and how busy it is."""
import os
import re
import resource
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RINGTAP_BUILD", ROOT / "build"))
TRACEFS = Path("/sys/kernel/tracing")
MIB = 1 << 20

Command = Sequence[str | Path | int]


class Failure(Exception):
    """Something could not be measured."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def run(*command: str | Path | int, **options: Any) -> str:
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(words(command), stderr=subprocess.PIPE, text=True, **options)
    if done.returncode:
        raise Failure(f"{' '.join(words(command))} failed: {done.stderr.strip()}")
    return str(done.stdout)


@contextmanager
def background(*command: str | Path | int, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(words(command), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(what: str, condition: Callable[[], object], period_s: float = 0.01) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting for {what}")
        time.sleep(period_s)


def seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def enter_private_mounts() -> None:
    """Runs this program again in a mount namespace of its own, with tracefs mounted."""
    if "RINGTAP_BENCH_UNSHARED" not in os.environ:
        os.environ["RINGTAP_BENCH_UNSHARED"] = "1"
        os.execvp("unshare", ["unshare", "--mount", *sys.orig_argv])
    if not TRACEFS.is_mount():
        run("mount", "-t", "tracefs", "tracefs", TRACEFS)
    # Perfetto resets every tracefs that it finds, and debugfs holds another.
    if Path("/sys/kernel/debug").is_mount():
        run("mount", "-t", "tmpfs", "tmpfs", "/sys/kernel/debug")


@dataclass(frozen=True)
class RingCounts:
    read: int
    waiting: int
    lost: int


@dataclass(frozen=True)
class Instance:
    path: Path

    def write(self, control: str, value: str | int) -> None:
        (self.path / control).write_text(str(value))

    def counts(self) -> RingCounts:
        text = "".join(path.read_text() for path in self.path.glob("per_cpu/cpu*/stats"))

        def total(names: str) -> int:
            return sum(map(int, re.findall(rf"^(?:{names}): (\d+)$", text, re.MULTILINE)))

        return RingCounts(total("read events"), total("entries"),
                          total("overrun|commit overrun|dropped events"))

    def ring_bytes(self) -> int:
        return int((self.path / "buffer_total_size_kb").read_text().split()[0]) * 1024


@contextmanager
def new_instance() -> Iterator[Instance]:
    path = TRACEFS / "instances" / f"bench-{secrets.token_hex(4)}"
    path.mkdir()
    try:
        yield Instance(path)
    finally:
        path.rmdir()


def instances_open_in(pid: int) -> list[Instance]:
    targets = (Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir())
    return list({Instance(target.parents[2]) for target in targets
                 if target.name == "trace_pipe_raw" and target.parents[3].name == "instances"})


def cpu_ns(pid: int) -> int:
    """User and system time of all of a process's threads, as clock_getcpuclockid(3) gives it."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def family(pid: int) -> list[int]:
    """The process, and its descendants that are alive."""
    try:
        children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in path.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        children = []
    return [pid, *(member for child in children for member in family(child))]


def children_cpu_ns() -> int:
    """Of all that this process has waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return int((usage.ru_utime + usage.ru_stime) * 1e9)


def _proc_number(path: Path, name: str) -> int:
    return sum(map(int, re.findall(rf"^{name}:\s+(\d+)", path.read_text(), re.MULTILINE)))


def pss_bytes(pid: int) -> int:
    return _proc_number(Path(f"/proc/{pid}/smaps_rollup"), "Pss") * 1024


def peak_rss_bytes(pid: int) -> int:
    return _proc_number(Path(f"/proc/{pid}/status"), "VmHWM") * 1024


def wake_ups(pid: int) -> int:
    return sum(_proc_number(path, "voluntary_ctxt_switches")
               for path in Path(f"/proc/{pid}/task").glob("*/status"))


def tree_bytes(folder: Path) -> int:
    return int(run("du", "--summarize", "--block-size=1", folder).split()[0])


def busy_share() -> float:
    """The share of all CPUs that other work takes, seen over a short pause of ours."""
    def ticks() -> tuple[int, int]:
        fields = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
        return sum(fields), fields[3] + fields[4]

    total_before, idle_before = ticks()
    time.sleep(0.2)
    total, idle = ticks()
    return 1 - (idle - idle_before) / max(total - total_before, 1)


def description() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = os.uname()
    return (f"{os.cpu_count()} CPUs ({model[1] if model else system.machine}), "
            f"Linux {system.release.split('-')[0]}")
