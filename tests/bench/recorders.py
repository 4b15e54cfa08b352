"""The recorders that are compared. Each runs privately, in a tracefs instance of its own."""
import json
import os
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import host
from host import (BUILD, MIB, TRACEFS, Failure, Instance, background, instances_open_in,
                  new_instance, run, tree_bytes, wait_for)

EVENTS = ("sched/sched_switch", "sched/sched_waking")
# The default of ringtap less `apps`, whose probes are global, and so for the emulated device alone.
USUAL_SETS = "sched,markers,vblank,flip,gpu,stats,fence,freq,io,stalls"
# What Perfetto's recording page gives for scheduling details, CPU frequency and usage, memory and
# markers, with the events of displays and fences.
USUAL_PERFETTO_EVENTS = (
    *EVENTS, "sched/sched_wakeup_new", "sched/sched_process_exit", "sched/sched_process_free",
    "task/task_newtask", "task/task_rename", "power/suspend_resume", "power/cpu_frequency",
    "power/cpu_idle", "power/gpu_frequency", "ftrace/print", "drm/drm_vblank_event",
    "dma_fence/dma_fence_signaled")
USUAL_PERFETTO_SOURCES = """
    data_sources { config {
        name: "linux.process_stats"
        process_stats_config { scan_all_processes_on_start: true }
    } }
    data_sources { config {
        name: "linux.sys_stats"
        sys_stats_config {
            stat_period_ms: 1000 stat_counters: STAT_CPU_TIMES stat_counters: STAT_FORK_COUNT
            meminfo_period_ms: 1000 meminfo_counters: MEMINFO_MEM_AVAILABLE
        }
    } }"""
STORE_BYTES = 64 * MIB

Self = TypeVar("Self", bound="Recorder")


class Recorder(ABC):
    """Entering starts its daemons, idle. Leaving ends them and removes all that they made."""

    name: str
    pids: list[int]
    instance: Instance

    def __init__(self, is_usual: bool = False) -> None:
        """`is_usual`: with its usual configuration for graphics, and not with EVENTS alone."""
        self.is_usual = is_usual

    def __enter__(self: Self) -> Self:
        self.pids = []
        with ExitStack() as self.cleanup:
            self.folder = Path(self.cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="ringtap-bench-", dir="/dev/shm")))
            self.launch()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def spawn(self, *command: str | Path | int,
              env: dict[str, str] | None = None) -> "subprocess.Popen[str]":
        log = self.cleanup.enter_context((self.folder / "log").open("a"))
        process = self.cleanup.enter_context(background(*command, env=env, stdout=log, stderr=log))
        self.pids.append(process.pid)
        return process

    def launch(self) -> None:
        """Starts what runs while nothing is recorded."""

    @abstractmethod
    def start(self) -> None:
        """Returns as soon as events flow."""

    def finish(self) -> None:
        """Returns when it has dealt with the events so far, or with all that it ever would."""
        time.sleep(0.3)

    def cpu_ns(self) -> int:
        return sum(map(host.cpu_ns, self.processes()))

    def pss_bytes(self) -> int:
        return sum(map(host.pss_bytes, self.processes()))

    def processes(self) -> list[int]:
        return [member for pid in self.pids for member in host.family(pid)]

    def events(self) -> int:
        return self.instance.counts().read

    def lost(self) -> int:
        return self.instance.counts().lost

    def outside_bytes(self) -> int:
        """Memory that it holds outside its processes."""
        return self.instance.ring_bytes()

    def held_bytes(self) -> int:
        """The size of the recording, after finish()."""
        return 0

    def wait_for_events(self) -> None:
        def flowing() -> bool:
            counts = self.instance.counts()
            return counts.read + counts.waiting > 0

        wait_for(f"the first event of {self.name}", flowing, period_s=0.001)


class Splice(Recorder):
    name = "splice"

    def start(self) -> None:
        self.instance = self.cleanup.enter_context(new_instance())
        self.instance.write("buffer_size_kb", 4096)
        for event in EVENTS:
            self.instance.write(f"events/{event}/enable", 1)
        self.spawn(BUILD / "bench/splice", *self.instance.path.glob("per_cpu/cpu*/trace_pipe_raw"))
        self.wait_for_events()


def peer(name: str) -> Path:
    path = Path(os.environ.get("RINGTAP_PEERS", "/usr")) / "bin" / name
    if not path.exists():
        raise Failure(f"there is no {path}: set RINGTAP_PEERS to a folder whose bin/ has perfetto, "
                      "traced and traced_probes")
    return path


def perfetto_config(is_usual: bool, store_bytes: int = STORE_BYTES) -> str:
    events = " ".join(f'ftrace_events: "{event}"'
                      for event in (USUAL_PERFETTO_EVENTS if is_usual else EVENTS))
    return f"""
        buffers {{ size_kb: {store_bytes // 1024} }}
        data_sources {{ config {{
            name: "linux.ftrace"
            ftrace_config {{ {events} compact_sched {{ enabled: true }} }}
        }} }} {USUAL_PERFETTO_SOURCES * is_usual}"""


class Perfetto(Recorder):
    name = "Perfetto"

    def launch(self) -> None:
        self.instance = self.cleanup.enter_context(new_instance())
        self.env = os.environ | {"PERFETTO_PRODUCER_SOCK_NAME": str(self.folder / "producer"),
                                 "PERFETTO_CONSUMER_SOCK_NAME": str(self.folder / "consumer")}
        self.spawn(peer("traced"), env=self.env)
        wait_for("traced", (self.folder / "consumer").exists)
        # It uses the top-level buffer, so it is shown our instance in that place.
        self.spawn("unshare", "--mount", "sh", "-c", 'mount --bind "$1" "$2" && exec "$3"', "sh",
                   self.instance.path, TRACEFS, peer("traced_probes"), env=self.env)
        wait_for("traced_probes",
                 lambda: "linux.ftrace" in run(peer("perfetto"), "--query", env=self.env))
        (self.folder / "config").write_text(perfetto_config(self.is_usual))

    def start(self) -> None:
        self.client = self.spawn(peer("perfetto"), "--txt", "-c", self.folder / "config",
                                 "-o", self.folder / "trace", env=self.env)
        self.wait_for_events()

    def held_bytes(self) -> int:
        self.client.terminate()
        self.client.wait()
        size = (self.folder / "trace").stat().st_size
        if not 0 < size < STORE_BYTES * 0.9:
            raise Failure(f"Perfetto's trace of {size} bytes cannot be the whole recording")
        return size


class Ringtap(Recorder):
    name = "ringtap"

    def __init__(self, is_usual: bool = False, buffer_bytes: int = STORE_BYTES) -> None:
        super().__init__(is_usual)
        self.buffer_bytes = buffer_bytes

    def launch(self) -> None:
        address = f"unix:path={self.folder}/bus"
        self.env = os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": address}
        self.spawn("dbus-daemon", "--session", f"--address={address}")
        wait_for("the bus", (self.folder / "bus").exists)
        self.pids.clear()  # A device has its bus in any case.
        self.pid = self.spawn(BUILD / "ringtapd", "--state-dir", self.folder / "state",
                              env=self.env).pid
        wait_for("ringtapd", lambda: "org.ringtap.Tracer1" in run(
            "dbus-send", f"--bus={address}", "--print-reply", "--dest=org.freedesktop.DBus", "/",
            "org.freedesktop.DBus.ListNames"))

    def call(self, *arguments: str | Path | int) -> str:
        return run(BUILD / "ringtap", *arguments, env=self.env)

    def start(self, *options: str) -> None:
        events = ",".join(event.replace("/", ":") for event in EVENTS)
        self.call("start", "--name", "bench", "-b", self.buffer_bytes, *options,
                  *(("-s", USUAL_SETS) if self.is_usual else ("-e", events)))

    def captures(self) -> list[dict[str, Any]]:
        return list(json.loads(self.call("status", "--json")))

    def status(self) -> dict[str, int]:
        return next(capture for capture in self.captures() if capture["name"] == "bench")

    def outside_bytes(self) -> int:
        rings = sum(map(Instance.ring_bytes, instances_open_in(self.pid)))
        return rings + tree_bytes(self.folder / "state")

    def finish(self) -> None:
        # It would sleep on what is below the watermark, which asking for its status drains.
        super().finish()
        self.status()

    def events(self) -> int:
        status = self.status()
        return status["events"] + status["evicted"]

    def lost(self) -> int:
        return self.status()["lost"]

    def held_bytes(self) -> int:
        return self.status()["held_bytes"]

    def release(self) -> None:
        self.call("release", "bench")
