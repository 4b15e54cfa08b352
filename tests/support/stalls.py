"""Runs the workload `stalls` in the emulated device, and finds its stalls in a frame report."""
from collections import namedtuple

CAUSES = ["cpu", "preempted", "blocked", "io", "fence"]
LIMIT = "120ms"
Stall = namedtuple("Stall", "cause start_ns end_ns")

# Only the workload joins the control group, which allows it 20 reads a second.
THROTTLED = """#!/bin/bash
set -e
root=/tmp/stalls-cgroup
group=$root/throttled
if [[ ! -d $group ]]; then
    mount --mkdir -t cgroup2 cgroup2 $root
    echo +io >$root/cgroup.subtree_control
    mkdir $group
    echo "$(</sys/block/vda/dev) riops=20" >$group/io.max
fi
cat "$(command -v "$1")" >/dev/null
echo $$ >$group/cgroup.procs
exec "$@" >/tmp/stalls.txt
"""


def command(device, count, seed, frames_between):
    device.run("cat >/tmp/throttled; chmod +x /tmp/throttled", input=THROTTLED)
    return f"/tmp/throttled stalls {count} {seed} {frames_between} /dev/vda"


def clean_up(device):
    device.run("""[[ -d /tmp/stalls-cgroup/throttled ]] || exit 0
        rmdir /tmp/stalls-cgroup/throttled
        umount /tmp/stalls-cgroup""")


def injected(device):
    """The stalls of the last run, by the workload's own account."""
    return [Stall(cause, int(start), int(end)) for cause, start, end in
            map(str.split, device.out("cat /tmp/stalls.txt").splitlines())]


def late_frame(report, stall):
    """The late frame that holds the middle of a stall, or None."""
    middle = (stall.start_ns + stall.end_ns) // 2
    return next((late for late in report["late"]
                 if late["ts_ns"] <= middle < late["ts_ns"] + late["dur_ns"]), None)
