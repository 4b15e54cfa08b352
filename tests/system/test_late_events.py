"""Events that come and go with modules and probes while a capture runs."""
import json
import signal

import pytest

from support.analysis import report
from support.device import Device
from support.device_trace import MARKER, TRACING, await_saves, fetch, instances, read
from support.paths import ROOT

pytestmark = pytest.mark.device
VBLANKS = "drm:drm_vblank_event*"
FRAMES = 10
LOAD = "modprobe -a bochs vgem"
UNLOAD = "modprobe -ra vgem bochs drm_kms_helper drm; [[ ! -e /sys/module/drm ]]"
EMPTIED = "the kernel emptied its rings"


@pytest.fixture(scope="module")
def booted():
    with Device() as device:
        device.install_build()
        yield device


@pytest.fixture
def bare(booted):
    """A device with a daemon, and without its display's driver."""
    booted.daemon = booted.start_daemon()
    yield booted
    booted.run("ringtap release a", check=False)
    ended = booted.daemon.stop()
    booted.run(f": >{TRACING}/uprobe_events; {UNLOAD}")
    assert ended.returncode == 0, ended.stderr
    assert instances(booted) == []


def until_on(device, event, instance="ringtap-a-????????"):
    """Asks the kernel, since a call to the daemon would make it look."""
    device.until(f"grep -qx {event} {TRACING}/instances/{instance}/set_event", timeout=60)


def flip(device):
    """Returns the vblanks at which the driver says that it showed the frames."""
    until_on(device, "drm:drm_vblank_event_delivered")
    return device.out(f"flip {FRAMES}").split()


def status(device):
    return json.loads(device.out("ringtap status a --json"))[0]


def fetched(device):
    summary = json.loads(device.out("ringtap fetch a --json -o late.dat"))
    return summary, read(device, "late.dat")


def delivered(trace):
    return [event["seq"] for event in trace.named("drm_vblank_event_delivered")]


def holds_in_order(wanted, found):
    found = iter(found)
    return all(each in found for each in wanted)


def gaps_of(trace, source):
    return [gap for gap in trace.named("gap") if f"source={source} " in gap.text]


def test_a_driver_joins_and_the_trace_says_from_when(bare):
    assert VBLANKS in json.loads(bare.out("ringtap start --name a --json"))["missing"]
    assert VBLANKS in status(bare)["missing"]
    bare.run(LOAD)
    shown = flip(bare)
    assert VBLANKS not in status(bare)["missing"]

    summary, trace = fetched(bare)
    assert holds_in_order(shown, delivered(trace))
    (gap,) = gaps_of(trace, "drm events")
    joined_ns = int(gap["end_ns"])
    first = trace.named("drm_vblank_event_delivered")[-FRAMES]
    assert summary["start_ns"] < joined_ns < first.ts_ns
    (sentence,) = summary["gaps"]
    assert sentence.startswith("no drm events for ")
    assert float(sentence.split()[-1]) == pytest.approx(joined_ns / 1e9, abs=2e-6)
    assert VBLANKS not in summary["missing"] and summary["lost"] == 0

    bare.run(f"{UNLOAD}; ringtap stop a; {LOAD}")
    bare.daemon.stop()
    bare.daemon = bare.start_daemon()
    assert VBLANKS in status(bare)["missing"]


@pytest.mark.long
def test_events_return_when_others_have_taken_their_ids(bare, tmp_path):
    """The set `kgsl` is in the default only where it is present. Probes stand in for it."""
    ids = f"cat {TRACING}/events/{{}}/*/id"
    bare.run(f"{LOAD}; ringtap start --name a")
    first_ids = set(bare.out(ids.format("drm")).split())
    shown = flip(bare)
    bare.run(f"ringtap status a; {UNLOAD}; adreno probes >{TRACING}/uprobe_events")
    assert first_ids & set(bare.out(ids.format("kgsl")).split())
    until_on(bare, "kgsl:adreno_cmdbatch_retired")
    bare.run(f"adreno 5; {LOAD}")
    shown += flip(bare)
    assert "kgsl:adreno_gpu_fault" in status(bare)["missing"]

    bare.daemon.stop(signal.SIGKILL)
    shown += flip(bare)
    bare.run("adreno 3")
    bare.daemon = bare.start_daemon()
    summary, trace = fetched(bare)
    assert holds_in_order(shown, delivered(trace))
    for step in ("queued", "submitted", "retired"):
        assert [job["timestamp"] for job in trace.named(f"adreno_cmdbatch_{step}")] == [*"12345123"]
    assert len(gaps_of(trace, "drm events")) == len(gaps_of(trace, "kgsl events")) == 1
    assert summary["lost"] == 0
    counts = report("info", bare.get("late.dat", tmp_path / "late.dat"))["counts"]
    assert counts["drm_vblank_event_delivered"] == len(delivered(trace))


@pytest.mark.parametrize("absence", [signal.SIGSTOP, signal.SIGKILL], ids=["stalled", "dead"])
def test_what_an_unloading_empties_is_a_gap(bare, absence):
    bare.run(f"{LOAD}; ringtap start --name a -e '{VBLANKS}'")
    bare.daemon.send_signal(absence)
    bare.run(f"markers {MARKER} 100")
    written_ns = float(bare.out(f"grep -m1 n=0 {TRACING}/instances/ringtap-a-????????/trace")
                       .split(": ")[0].split()[-1]) * 1e9
    bare.run(f"{UNLOAD}; markers {MARKER} 7; {LOAD}")
    if absence == signal.SIGKILL:
        bare.daemon = bare.start_daemon()
    else:
        bare.daemon.send_signal(signal.SIGCONT)
    shown = flip(bare)

    summary, trace = fetched(bare)
    assert trace.numbers() == list(range(7))
    (gap,) = gaps_of(trace, "events")
    assert int(gap["start_ns"]) < written_ns < int(gap["end_ns"])
    assert any(EMPTIED in sentence for sentence in summary["gaps"])
    assert holds_in_order(shown, delivered(trace))


def test_a_trigger_waits_for_its_driver_and_outlasts_it(bare):
    started = json.loads(bare.out("""ringtap start --name a -s markers --json \
        --trigger flip:100ms --idle-gap 10s --before 1s --after 10ms --cooldown 10ms"""))
    assert any("until a driver is loaded" in each for each in started["warnings"])
    saves = "ringtap status --json | grep -oP '\"name\": *\"\\Ka-[^\"]+'"
    # The module in between takes the ids that the display's events had.
    for change in (LOAD, f"{UNLOAD}; modprobe videobuf2-common; {LOAD}"):
        bare.run(change)
        until_on(bare, "drm:drm_vblank_event_delivered")
        bare.run("flip 2 4")
        bare.until(saves, timeout=60)
        bare.run(f"{saves} | xargs -n1 ringtap release")
    bare.run("modprobe -r videobuf2-common")


def test_a_missing_event_does_not_end_an_adopted_capture(bare):
    bare.run(f"{LOAD}; ringtap start --name a -s markers --trigger drm:drm_vblank_event_queued")
    bare.daemon.stop(signal.SIGKILL)
    bare.run(UNLOAD)
    bare.daemon = bare.start_daemon()
    now = status(bare)
    assert (now["state"], now["missing"]) == ("running", ["drm:drm_vblank_event_queued"])
    bare.run(LOAD)
    until_on(bare, "drm:drm_vblank_event_queued", "ringtap-a-*-watch")


def test_on_debian_12_too(old):
    old.run("modprobe -ra videobuf2-v4l2 videodev; ringtap start --name a -s sched,media")
    for _ in range(2):
        assert any(each.startswith("v4l2:") for each in status(old)["missing"])
        old.run("modprobe videobuf2-v4l2")
        until_on(old, "v4l2:v4l2_qbuf")
        old.run("modprobe -ra videobuf2-v4l2 videodev")
    assert sum(gap.startswith("no v4l2 events") for gap in status(old)["gaps"]) == 2


@pytest.mark.long
def test_waiting_for_a_driver_wakes_nobody(bare):
    bare.run("ringtap start --name a -s markers,vblank")
    # The birth of a process would wake it, so the shell makes none.
    bare.run(f"""mkfifo never; exec 3<>never; rm never
        until [[ ${{before:-}} == "${{now:-none}}" ]]; do
            before=${{now:-}}; read -rt3 -u3 || true; read -r now </proc/{bare.daemon.pid}/schedstat
        done""", timeout=60)


def test_the_shipped_profile_waits_for_a_gpu_and_saves_its_faults(bare):
    """Probes stand in for kgsl, and a line in the kernel's log for a driver of gpu_scheduler."""
    bare.put(ROOT / "init/background.conf", "background.conf")
    bare.run("ringtap start --name a --profile background.conf --after 10ms --cooldown 10ms")
    assert "gpu-fault (as a trigger)" in status(bare)["missing"]
    bare.run(f"""modprobe gpu-sched; adreno probes |
        sed 'p; s/cmdbatch_retired/gpu_fault/' | sort -u >{TRACING}/uprobe_events""")
    for event, command, reason in [
            ("kgsl:adreno_gpu_fault", "adreno 1", "kgsl:adreno_gpu_fault"),
            ("printk:console", "echo secret >/dev/kmsg; echo '<3>gpu sched timeout' >/dev/kmsg",
             "gpu sched timeout")]:
        until_on(bare, event, "ringtap-a-*-watch")
        bare.run(command)
        (save,) = await_saves(bare, 1)
        assert save["reason"] == f"GPU fault: {reason}"
        assert not fetch(bare, save["name"]).named("console")
        bare.run(f"ringtap release {save['name']}")
    assert "gpu-fault (as a trigger)" not in status(bare)["missing"]
    bare.run("modprobe -r gpu-sched")


@pytest.mark.parametrize("without, reason", [
    ("mount -t tmpfs none /sys/bus/pci/devices", "no graphics hardware"),
    ("echo 1 >one; mount --bind one /proc/sys/kernel/modules_disabled", "loads no modules")])
def test_a_trigger_that_can_never_fire_is_refused(booted, without, reason):
    def record(trigger):
        return booted.run(f"""unshare -m bash -ec 'mount -t tmpfs none /run; {without}
            ringtap record -t 10ms -o none.dat --trigger {trigger}'""", check=False)

    for load, lack in [("true", "no events for page flips"), ("modprobe vgem", "no display")]:
        booted.run(load)
        refused = record("hitch")
        assert refused.returncode == 1 and lack in refused.stderr and reason in refused.stderr
    booted.run(UNLOAD)
    assert "can never fire: this device has no GPU driver" in record("gpu-fault").stderr
    assert "can never fire" not in record("optional:hitch").stderr
