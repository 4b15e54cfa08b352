"""Ways in which kernels and their mounts differ."""
import pytest

from support.device import Device
from support.device_trace import MARKER, TRACING, fetch, instances, read

pytestmark = pytest.mark.device
CPU_1 = "/sys/devices/system/cpu/cpu1/online"


def without_tracefs(script):
    """In a mount namespace with no tracefs and no bus, so that the client runs its own daemon."""
    return f"""unshare -m bash -ec 'umount {TRACING}; mount -t tmpfs none /run
        {script}'"""


@pytest.mark.parametrize("kib", [8, 64])
def test_sub_buffer_sizes(new, kib):
    new.run(f"ringtap start --name a -s markers --subbuffer {kib}K; markers {MARKER} 5000")
    assert str(kib) in new.out(f"cat {TRACING}/instances/*/buffer_subbuf_size_kb").split()
    assert fetch(new, "a").numbers() == list(range(5000))


def test_a_top_level_sub_buffer_size_does_not_mislead(new):
    new.run(f"echo 16 >{TRACING}/buffer_subbuf_size_kb")
    try:
        new.run(f"ringtap record -o large.dat -- markers {MARKER} 5000")
    finally:
        new.run(f"echo 4 >{TRACING}/buffer_subbuf_size_kb")
    assert read(new, "large.dat").numbers() == list(range(5000))


def test_a_cpu_that_comes_and_goes(each):
    each.run(f"""trap 'echo 1 >{CPU_1}' EXIT
        echo 0 >{CPU_1}; ringtap start --name a; markers {MARKER} 10
        echo 1 >{CPU_1}; taskset -c 1 markers {MARKER} 2000
        echo 0 >{CPU_1}; markers {MARKER} 30; ringtap stop a""")
    trace = fetch(each, "a")
    assert trace.numbers() == [*range(10), *range(2000), *range(30)]
    assert [event.cpu for event in trace.named("print")] == [0] * 10 + [1] * 2000 + [0] * 30
    assert trace.lost() == 0
    assert {event.cpu for event in trace.named("sched_switch")} == {0, 1}


@pytest.mark.long
@pytest.mark.parametrize("kernel", ["6.12", "new"])
def test_a_cpu_that_has_never_been_online(kernel):
    """It has no ring yet. On 6.12 its markers also cross from one page size to another."""
    with Device(kernel, append="maxcpus=1") as device:
        device.install_build()
        device.run(f"echo 16 >{TRACING}/buffer_subbuf_size_kb")
        device.start_daemon()
        device.run(f"""ringtap start --name a --subbuffer 8K; markers {MARKER} 1000
            echo 1 >{CPU_1}; taskset -c 1 markers {MARKER} 5000; ringtap stop a""")
        trace = fetch(device, "a")
    assert trace.numbers() == [*range(1000), *range(5000)]
    assert trace.lost() == 0
    assert {event.cpu for event in trace.named("sched_switch")} == {0, 1}


def test_tracefs_under_debugfs(old_device):
    old_device.run(without_tracefs(f"""mount -t debugfs none /sys/kernel/debug
        mount -t tmpfs -o ro none {TRACING}
        ringtap record -o debug.dat -- markers /sys/kernel/debug/tracing/trace_marker 10"""))
    assert read(old_device, "debug.dat").numbers() == list(range(10))
    assert instances(old_device) == []


def test_root_needs_no_mounted_tracefs(old_device):
    old_device.run(without_tracefs("ringtap record -t 200ms -o unmounted.dat"))
    assert read(old_device, "unmounted.dat").named("sched_switch")


def test_no_tracefs_is_a_clear_error(old_device):
    done = old_device.run(without_tracefs("""mount -t tmpfs -o ro none /sys/kernel
        ringtap record -t 1 -o none.dat"""), check=False)
    assert done.returncode == 1
    assert "tracefs" in done.stderr
    old_device.run("[[ ! -e none.dat ]]")
