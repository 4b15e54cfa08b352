"""The whole background profile beside Perfetto's usual configuration, in the emulated device."""
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from host import MIB, ROOT
from recorders import perfetto_config
from report import Bystanders, Plan, Row, compared, limited

STORE_BYTES = 16 * MIB  # as in the profile
# Pages on the CPUs' own lists are free too, and MemFree leaves them out.
FREE_PAGES = """sync; echo 3 >/proc/sys/vm/drop_caches; echo 1 >/proc/sys/vm/stat_refresh
    awk '/pages free/ { n += $3 } /count:/ { n += $2 } END { print n }' /proc/zoneinfo"""
RING_KIB = """cd /sys/kernel/tracing; cat buffer_total_size_kb instances/*/buffer_total_size_kb |
    awk '{ n += $1 } END { print n }'"""
GROUP = "/sys/fs/cgroup/recorder"
IN_GROUP = f"sh -c 'echo $$ >{GROUP}/cgroup.procs; exec \"$@\"' sh"


@dataclass(frozen=True)
class Footprint:
    memory_mb: float
    cpu_ms: float
    history_s: float


class Gauge:
    """Made before a recorder's first process starts."""

    def __init__(self, device: Any, duration_s: float) -> None:
        self.device, self.duration_s = device, duration_s
        self.free_before = self._free_mb()

    def _free_mb(self) -> float:
        return int(self.device.out(FREE_PAGES)) * 4096 / MIB

    def watch(self) -> tuple[float, float]:
        """Lets it record, and returns its memory in MB and its CPU time in ms."""
        usage = f"awk '/usage_usec/ {{ print $2 }}' {GROUP}/cpu.stat"
        before, after = map(int, self.device.out(f"{usage}; sleep {self.duration_s}; {usage}")
                            .split())
        return self.free_before - self._free_mb(), (after - before) / 1e3


def of_ringtap(device: Any, duration_s: float) -> tuple[Footprint, float]:
    """Also returns the MB of all kernel rings."""
    gauge = Gauge(device, duration_s)
    daemon = device.start_daemon(prefix=IN_GROUP)
    device.run("ringtap start --name bench --profile background.conf")
    memory_mb, cpu_ms = gauge.watch()
    rings_mb = int(device.out(RING_KIB)) / 1024
    status = json.loads(device.out("ringtap status bench --json"))[0]
    device.run("ringtap release 'bench*'")
    daemon.stop()
    history_s = STORE_BYTES / status["held_bytes"] * status["held_ms"] / 1e3
    return Footprint(memory_mb, cpu_ms, history_s), rings_mb


def of_perfetto(device: Any, duration_s: float) -> Footprint:
    gauge = Gauge(device, duration_s)
    jobs = [device.start(f"exec {IN_GROUP} /opt/peer/bin/{program}")
            for program in ("traced", "traced_probes")]
    device.until("/opt/peer/bin/perfetto --query | grep linux.ftrace")
    client = device.start(f"exec {IN_GROUP} /opt/peer/bin/perfetto --txt -c - -o trace",
                          input=perfetto_config(True, STORE_BYTES))
    device.until("grep sched_switch /sys/kernel/tracing/set_event")
    began_s = float(device.out("cut -d' ' -f1 /proc/uptime"))
    memory_mb, cpu_ms = gauge.watch()
    recorded_s = float(device.out("cut -d' ' -f1 /proc/uptime")) - began_s
    for job in [client, *reversed(jobs)]:
        job.stop()
    return Footprint(memory_mb, cpu_ms,
                     STORE_BYTES / int(device.out("stat -c %s trace")) * recorded_s)


def left_on(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    sys.path.append(str(ROOT / "tests"))
    from support.bundles import bundle_perfetto
    from support.desktop import Desktop

    for cpus in (2, 16):
        bystanders.look()
        with Desktop(cpus) as device, tempfile.TemporaryDirectory() as folder:
            device.install_build()
            bundle_perfetto(Path(folder), "/opt/peer")
            device.put(folder, "/opt/peer")
            device.put(ROOT / "init/background.conf", "background.conf")
            device.run(f"mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup\n"
                       f"mkdir {GROUP}")
            device.start_bus()
            device.start_weston()
            device.start_client("weston-simple-shm")
            ours, rings_mb = of_ringtap(device, plan.quiet_s)
            theirs = of_perfetto(device, plan.quiet_s)
        name = f"Emulated, weston, {cpus} CPUs"
        yield compared(f"{name}: all memory", "MB", ours.memory_mb, "Perfetto", theirs.memory_mb)
        yield limited(f"{name}: kernel rings of each CPU", "MB", rings_mb / cpus, 1.5)
        if cpus == 2:
            yield compared(f"{name}: history in 16 MB", "s", ours.history_s, "Perfetto",
                           theirs.history_s)
            yield compared(f"{name}: recorder's CPU", "ms", ours.cpu_ms, "Perfetto", theirs.cpu_ms)
