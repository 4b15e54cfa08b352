"""What the background capture keeps of a boot's start, of a suspend, and through a crash."""
import json
import random

import pytest

from support import device_images
from support.analysis import report
from support.debian import tool
from support.device import Device
from support.device_trace import MARKER, TRACING, fetch, saves
from support.paths import ROOT, scaled

pytestmark = pytest.mark.device
PERSISTENT = "reserve_mem=16M:2M:ringtap trace_instance=ringtap^traceoff@ringtap"
FROM_BOOT = "trace_event=sched:sched_switch,sched:sched_process_exec"
PANIC = "echo c >/proc/sysrq-trigger"


def prepare(device):
    device.install_build()
    device.put(ROOT / "init/background.conf", "/root/background.conf")
    device.run("sync")


def start_background(device):
    device.run("ringtap start --name background --profile /root/background.conf")


@pytest.fixture(scope="module")
def booted():
    # A kernel at a random address now and then displaces the ring.
    with Device(append=f"{PERSISTENT} {FROM_BOOT} nokaslr") as device:
        prepare(device)
        device.daemon = device.start_daemon()
        start_background(device)
        yield device


def test_the_kernels_events_from_before_the_capture_are_taken_over(booted):
    trace = fetch(booted, "background")
    (gap,) = trace.named("gap")
    assert trace.named("sched_switch")[0].ts_ns < int(gap["end_ns"]) - 1e9
    assert any("ringtapd" in event.text for event in trace.named("sched_process_exec"))
    assert booted.out(f"cat {TRACING}/set_event") == ""


@pytest.mark.long
def test_a_suspend_is_shown_and_is_no_hitch(booted, tmp_path):
    booted.load_display()
    booted.run("""echo freezer >/sys/power/pm_test; flip 400 >/dev/null &
        sleep 2; echo mem >/sys/power/state; wait; ringtap fetch background -o slept.dat""")
    path = booted.get("slept.dat", tmp_path / "slept.dat")
    frames = report("frames", path)
    assert frames["suspended"] and frames["worst_ms"] < 3000
    assert "power:suspend " in booted.out("ringtap dump slept.dat")
    assert not [save for save in saves(booted) if float(save["reason"].split()[2]) > 3000]


def crash(device, how, last_words):
    """Returns once a new daemon runs, with what it has announced."""
    device.run(f"ringtap mark background {last_words}")
    if how == "panic":
        device.reboot(PANIC)
    else:
        device.reset()
    device.start_bus()
    monitor = device.start("exec dbus-monitor --system member=Saved")
    device.until(f"[[ -s /host/jobs/{monitor.name}.out ]]")
    device.daemon = device.start_daemon()
    return monitor


@pytest.mark.parametrize("how", scaled(["panic"], ["panic", "reset"] * 10))
def test_the_last_marker_outlasts_a_crash(booted, how, request):
    last_words = f"last-{request.node.callspec.id}"
    booted.run(f"""ringtap release 'last-boot*' || true; sleep 6; taskset 1 markers {MARKER} 50""")
    monitor = crash(booted, how, last_words)
    trace = fetch(booted, "last-boot")
    assert trace.markers()[-1] == last_words and trace.numbers() == list(range(50))
    assert {"ringtapd", "markers"} <= {event["next_comm"] for event in trace.named("sched_switch")}
    assert trace.named("print")[-1].comm == "ringtapd"
    assert {event.cpu for event in trace.named("sched_switch")} == {0, 1}
    assert '"last-boot"' in monitor.stop().stdout
    assert [row["save"] for row in json.loads(booted.out("ringtap hitches --json"))
            if row["save"].startswith("last-boot")]
    start_background(booted)


@pytest.mark.long
def test_an_orderly_end_leaves_no_last_boot(booted):
    booted.run("ringtap release '*'; sync")
    booted.reboot(PANIC)
    booted.start_daemon()
    assert saves(booted) == []


def test_list_says_what_a_device_needs(each):
    told = each.out("ringtap list")
    assert (PERSISTENT in told) == (each.kernel == "new")
    assert ("6.12" in told) == (each.kernel == "old")


@pytest.mark.long
@pytest.mark.parametrize("first, second, garbage", [
    ("6.12", "6.12", False), ("new", "6.12", False), ("6.12", "new", False), ("new", "new", True)])
def test_another_kernel_or_garbage_gives_nothing_wrong(tmp_path, first, second, garbage):
    """The ring lies at a fixed address, so that its memory can be carried to another emulator."""
    start, size = 0x30000000, 16 << 20
    arguments = f"memmap=16M${start:#x} trace_instance=ringtap^traceoff@{start:#x}:16M"
    disk, memory = tmp_path / "disk", tmp_path / "memory"
    tool("cp", "--sparse=always", device_images.root_disk(), disk)
    with Device(first, append=arguments, disk=disk, keeps_writes=True) as device:
        prepare(device)
        device.start_daemon()
        start_background(device)
        release = device.out("uname -r; ringtap mark background last")
        device.emulator.monitor("stop")
        device.emulator.monitor(f'pmemsave {start:#x} {size} "{memory}"')
    if garbage:
        pages = bytearray(memory.read_bytes())
        pages[::61] = random.Random(1).randbytes(len(pages[::61]))
        memory.write_bytes(pages)
    with Device(second, append=arguments, disk=disk, preload=(memory, start)) as device:
        device.start_daemon()
        if first == second and not garbage:
            assert saves(device)
        for save in saves(device):
            trace = fetch(device, save["name"])
            assert trace.markers() == ["last"] and trace.named("sched_switch")
            assert release in device.out("ringtap info fetched.dat")
        start_background(device)
        device.run("ringtap mark background next")
        assert fetch(device, "background").markers() == ["next"]
    disk.unlink()
