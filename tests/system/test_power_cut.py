"""The emulator is killed, and another boots from the disk that it leaves."""
import json

import pytest

from support import device_images
from support.debian import tool
from support.device import Device
from support.device_trace import MARKER, fetch

pytestmark = pytest.mark.device
CAPTURES = "/var/lib/ringtap/captures"


@pytest.mark.long
def test_streams_and_saves_survive_a_power_cut(tmp_path):
    disk = tmp_path / "disk"
    tool("cp", "--sparse=always", device_images.root_disk(), disk)
    with Device(disk=disk, keeps_writes=True) as device:
        device.install_build()
        # From here on, only what the daemon asks for reaches the disk.
        device.run("""sync; mount -o remount,commit=3600 /
            echo 0 >/proc/sys/vm/dirty_writeback_centisecs""")
        device.start_daemon()
        device.run(f"""ringtap start --name running --mode stream -s markers
            markers {MARKER} 300""")
        device.until(f"grep -E '^file = main' {CAPTURES}/running/manifest")
        device.run(f"""ringtap start --name stopped --mode stream -s markers --before 1h --after 0
            markers {MARKER} 20000; ringtap trigger stopped test
            until ringtap status | grep saved; do sleep 0.1; done
            markers {MARKER} 5000; ringtap stop stopped""")
    with Device(disk=disk) as device:
        device.start_daemon("--lifetime", "1ms")
        rows = json.loads(device.out("ringtap status --json"))
        statuses = {row["reason"]: row for row in rows}
        assert sorted(statuses) == ["interrupted", "requested", "test"]
        assert {(row["lost"], row["expires_ms"]) for row in rows} == {(0, 0)}
        assert fetch(device, "stopped").numbers() == [*range(20000), *range(5000)]
        assert fetch(device, statuses["test"]["name"]).numbers() == list(range(20000))
        assert fetch(device, "running").numbers()[:300] == list(range(300))
    disk.unlink()
