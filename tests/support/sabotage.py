"""Injects seeded faults into real programs on the desktop, and scores what `frames` says."""
import random
import signal
import time
from collections import namedtuple

from .analysis import report
from .device_trace import Trace

MS = 10**6
CGROUP = "/sys/fs/cgroup/victim"
MEDIA = "/var/tmp/video.y4m"
CAUSES = {"signal": "stopped", "freezer": "stopped", "hog": "preempted", "quota": "throttled",
          "spin": "cpu", "child": "blocked", "disk": "io", "pageout": "memory",
          "host": "interrupts"}
EVERYWHERE = ["signal", "freezer", "hog", "quota", "spin", "child"]
MPV = ("mpv --no-config --really-quiet --vo=wlshm --loop --cache=no --demuxer-readahead-secs=0 "
       f"--stream-buffer-size=4k {MEDIA}")

# The victim is the display's server where there is a `server`; it draws on the thread `thread`.
Scene = namedtuple("Scene", "display client server thread kinds")
SCENES = {
    "a client of weston": Scene("weston", "weston-simple-shm", False, "", EVERYWHERE + ["pageout"]),
    "weston": Scene("weston", "weston-presentation-shm -f", True, "", EVERYWHERE),
    "a client of Xorg": Scene("xorg", "ico -sleep 0.008 -geometry 200x200", False, "ico",
                              EVERYWHERE + ["pageout"]),
    "Xorg": Scene("xorg", "ico -sleep 0.008 -geometry 200x200", True, "", EVERYWHERE),
    "mpv": Scene("weston", MPV, False, "mpv/vo", EVERYWHERE + ["disk", "disk"]),
}

Fault = namedtuple("Fault", "kind start_ns end_ns tid")
# `outcome` is "harmless", "missed", "right", "unknown" or "wrong". `gap_ns` is the longest gap.
Result = namedtuple("Result", "scene faults gap_ns lost_ns outcome late")


def _length_ms(chance):
    return round(chance.choices([20, 35, 80, 300, 1500], [3, 4, 4, 3, 1])[0] *
                 chance.uniform(0.9, 1.3))


def plan(chance, kinds, count):
    lines, overrun_ms = [], 0
    for _ in range(count):
        ms = _length_ms(chance)
        chosen = chance.sample(sorted(set(kinds)), 2) if chance.random() < 0.15 else [
            chance.choice(kinds)]
        lines.append(f"{chance.randint(600, 800) + overrun_ms} {ms} {' '.join(chosen)}\n")
        # A program that is held takes its signal afterwards.
        overrun_ms = ms * (len(chosen) - 1)
    return "".join(lines)


def _prepare(device):
    device.run(f"""[[ -d {CGROUP} ]] && exit
        mountpoint -q /sys/fs/cgroup || mount -t cgroup2 cgroup2 /sys/fs/cgroup
        echo +cpu +io +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir {CGROUP}
        echo never >/sys/kernel/mm/transparent_hugepage/enabled
        echo 0 >/sys/block/vda/queue/read_ahead_kb
        {{ echo 'YUV4MPEG2 W64 H48 F24:1 Ip C420'
           for _ in {{1..96}}; do echo FRAME; head -c 4608 /dev/urandom; done; }} >{MEDIA}; sync""")


def _start(device, scene):
    """Returns the victim's pid, and the tid that draws."""
    preload = "env LD_PRELOAD=/usr/local/bin/libinterfere.so "
    server = getattr(device, f"start_{scene.display}")(prefix=preload * scene.server)
    client = device.start_client(preload * (not scene.server) + scene.client)
    pid = (server if scene.server else client).pid
    thread = f"grep -lx {scene.thread} /proc/{pid}/task/*/comm | sort -V | tail -n1 | grep ."
    client.until(thread if scene.thread else "true")
    device.run(f"echo {pid} >{CGROUP}/cgroup.procs; sleep 3")
    return pid, int(device.out(thread).split("/")[4]) if scene.thread else pid


def _take_cpus_away(device, chance, count):
    """Stops the emulator, as a busy hypervisor would. The two clocks agree only roughly."""
    offset_ns = round(float(device.out("cut -d' ' -f1 /proc/uptime")) * 1e9) - time.monotonic_ns()
    for _ in range(count):
        time.sleep(0.8)
        start_ns = time.monotonic_ns() + offset_ns
        device.emulator.process.send_signal(signal.SIGSTOP)
        time.sleep(_length_ms(chance) / 1000)
        device.emulator.process.send_signal(signal.SIGCONT)
        yield [Fault("host", start_ns - 50 * MS, time.monotonic_ns() + offset_ns + 150 * MS, 0)]


def record(device, name, seed, count, path):
    """Runs a scene with `count` faults and a few of the host's, or with none for ten seconds.

    Returns the victim's pid, and a list for each time that one or two faults began.
    """
    scene, chance = SCENES[name], random.Random(f"{seed} {name}")
    _prepare(device)
    pid, tid = _start(device, scene)
    device.write("/tmp/plan", plan(chance, scene.kinds, count))
    device.run(f"""ringtap start --name faults; sleep {1 if count else 10}
        saboteur {pid} {tid} {CGROUP} {MEDIA} </tmp/plan >/tmp/faults; sleep 2""", timeout=900)
    of_host = list(_take_cpus_away(device, chance, count // 10))
    device.run("sleep 1; ringtap stop faults")
    device.end_session()
    device.run("ringtap fetch faults -o faults.dat; ringtap release faults")
    device.get("faults.dat", path)
    lines = {}
    for line, kind, *numbers in map(str.split, device.out("cat /tmp/faults").splitlines()):
        lines.setdefault(line, []).append(Fault(kind, *map(int, numbers)))
    return pid, [*lines.values(), *of_host]


def _overlap(start_ns, end_ns, fault):
    return min(end_ns, fault.end_ns) - max(start_ns, fault.start_ns)


def _is_right(late, fault, threads):
    by, text = late["by"] or {}, " ".join(late["evidence"])
    if late["cause"] != CAUSES[fault.kind]:
        return False
    if fault.kind in ("hog", "host"):
        return by.get("tid", 0) == fault.tid
    return (late["thread"] or {}).get("tid") in threads and {
        "signal": by.get("tid") == fault.tid, "freezer": by.get("tid") == fault.tid,
        "quota": "/victim" in text, "child": by.get("name") == "holder"}.get(fault.kind, True)


def late_frames(path):
    found = report("frames", path)
    assert not found["lost"]
    return [late for series in [found, *found["others"]] for late in series["late"]]


def score(name, path, pid, lines):
    """Whether a fault cost a frame is told by the flips alone, as trace-cmd reads them."""
    trace, all_late = Trace(path), late_frames(path)
    threads = {int(task["tid"]) for task in trace.named("task") if int(task["tgid"]) == pid}
    flips = sorted({event["seq"]: event.ts_ns
                    for event in trace.named("drm_vblank_event_delivered")}.values())
    gaps = list(zip(flips, flips[1:]))
    usual_ns = sorted(end - start for start, end in gaps)[len(gaps) * 3 // 4]
    results = []
    for faults in lines:
        first = faults[0]
        start_ns, end_ns = max((gap for gap in gaps if _overlap(*gap, first) > 0),
                               key=lambda gap: gap[1] - gap[0])
        late = max(all_late, default=None, key=lambda each: min(
            each["ts_ns"] + each["dur_ns"], end_ns) - max(each["ts_ns"], start_ns))
        if end_ns - start_ns < usual_ns + 12 * MS:
            outcome = "harmless"
        elif not late or late["ts_ns"] >= end_ns or late["ts_ns"] + late["dur_ns"] <= start_ns + MS:
            outcome = "missed"
        elif any(_is_right(late, fault, threads) for fault in faults):
            outcome = "right"
        else:
            outcome = "unknown" if late["cause"] == "unknown" else "wrong"
        results.append(Result(name, faults, end_ns - start_ns, end_ns - start_ns - usual_ns,
                              outcome, late))
    return results


def _length(result):
    return next(words for limit_ms, words in [
        (25, "One refresh"), (100, "Up to 100 ms"), (1000, "Up to 1 s"), (10**9, "Longer")]
        if result.lost_ns <= limit_ms * MS)


def _cause(result):
    return f"`{CAUSES[result.faults[0].kind]}`" if len(result.faults) == 1 else "Two at once"


def table(results):
    """In the form of docs/frames.md."""
    rows = ["| | Faults | Found | Right | `unknown` | Wrong |", "|---|---|---|---|---|---|"]
    harmful = sorted((each for each in results if each.outcome != "harmless"),
                     key=lambda each: each.lost_ns)
    for key, order in [(_cause, sorted), (_length, list), (lambda each: each.scene, sorted),
                       (lambda each: "All", list)]:
        for label in order(dict.fromkeys(map(key, harmful))):
            outcomes = [each.outcome for each in harmful if key(each) == label]
            counts = [len(outcomes), len(outcomes) - outcomes.count("missed"),
                      *map(outcomes.count, ["right", "unknown", "wrong"])]
            rows.append(f"| {label} | {' | '.join(map(str, counts))} |")
    return "\n".join(rows)
