"""`make check-arm`: cross-builds, and records on an arm64 kernel with the seccomp filter on."""
import signal

import pytest

from support import cross
from support.device import Device
from support.device_trace import MARKER, fetch, instances


@pytest.fixture(scope="module", params=cross.TRIPLETS)
def arm(request):
    programs = cross.build(request.param, "ringtapd", "ringtap", "tests/markers")
    with Device("arm64", disk=cross.root_disk(request.param)) as device:
        for program in programs:
            device.put(program, f"/usr/local/bin/{program.name}")
        yield device


def test_a_capture_through_a_crash(arm):
    daemon = arm.start_daemon()
    assert arm.out(f"grep ^Seccomp: /proc/{daemon.pid}/status").split() == ["Seccomp:", "2"]
    arm.run(f"""ringtap start --name a --sample=97 --trigger marker:hit --after 100ms
        markers {MARKER} 20000; ringtap list""")
    daemon.stop(signal.SIGKILL)
    arm.run(f"markers {MARKER} 100")
    daemon = arm.start_daemon()
    arm.run(f"markers {MARKER} 200; ringtap mark a hit")
    arm.until("ringtap status | grep saved")

    trace = fetch(arm, "a")
    assert trace.numbers() == [*range(20000), *range(100), *range(200)]
    assert trace.lost() == 0
    assert trace.named("sched_switch") and trace.named("sample") and trace.named("meminfo")
    arm.run("ringtap fetch a --max-size 200K -o a.dat.zst; ringtap release a")
    daemon.stop(check=True)
    assert instances(arm) == []


def test_a_private_daemon(arm):
    arm.run("DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nowhere ringtap record -t 1 -o private.dat")
    assert instances(arm) == []
