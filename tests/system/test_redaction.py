"""Canaries in a real kernel's trace, with every event set and sampling on."""
import json
import re

import pytest

from support.analysis import convert, report
from support.canaries import FORMATS, found, unpacked, x86_kernel_addresses
from support.device_trace import MARKER

pytestmark = pytest.mark.device
SECRETS = ["zArgument", "zThread", "zMarker", "zPath", "zHost", "zReason", "zCgroup", "hot_three"]


@pytest.fixture(scope="module")
def traces(device, tmp_path_factory):
    """plain.dat and redacted.dat, the boot id, and the addresses of the kernel's functions."""
    folder = tmp_path_factory.mktemp("canaries")
    host = device.out("hostname; hostname zHost")
    daemon = device.start_daemon("--state-dir", "/tmp/canary-state")
    sets = [each["name"] for each in json.loads(device.out("ringtap list --json"))
            if each["available"]]
    device.run(f"""mkdir -p /tmp/zPath; cp $(which split) /tmp/zPath/zThread
        ringtap start --name c --arguments --sample=500 -s {",".join(sets)} \\
            -e 'syscalls:sys_enter_execve,kmem:kfree' --before 60s --after 0s
        sh -c 'sleep 1; :' zArgument &
        SECRET=zEnvironment /tmp/zPath/zThread 300; flip 30
        for text in zMarker 'B|1|zMarker' 'C|1|zMarker|3'; do echo "$text" >{MARKER}; done
        [ -d /sys/fs/cgroup/init.scope ] || mount -t cgroup2 none /sys/fs/cgroup || true
        mkdir /sys/fs/cgroup/zCgroup; echo 1 >/sys/fs/cgroup/zCgroup/cgroup.freeze
        rmdir /sys/fs/cgroup/zCgroup; wait
        ringtap trigger c zReason; ringtap stop c""")
    device.until("ringtap status | grep -w saved")
    device.run("""ringtap fetch 'c-*' -o /tmp/zPath/plain; mv /tmp/zPath/plain/* /tmp/plain.dat
        ringtap fetch 'c-*' --redact -o /tmp/zPath/r; mv /tmp/zPath/r/* /tmp/redacted.dat""")
    for name in ("plain.dat", "redacted.dat"):
        device.get(f"/tmp/{name}", folder / name)
    boot_id = device.out("cat /proc/sys/kernel/random/boot_id")
    daemon.stop()
    device.run(f"hostname '{host}'; rm -rf /tmp/zPath /tmp/canary-state /tmp/*.dat")
    return folder, boot_id


def test_the_plain_trace_has_every_canary(traces):
    folder, boot_id = traces
    assert found(folder / "plain.dat", SECRETS + [boot_id]) == SECRETS + [boot_id]
    assert len(x86_kernel_addresses((folder / "plain.dat").read_bytes())) > 100


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("source, flags", [("redacted.dat", []), ("plain.dat", ["--redact"])])
def test_no_format_has_any(traces, tmp_path, format, source, flags):
    folder, boot_id = traces
    header = (folder / "plain.dat").read_bytes()
    addresses = [int(digits, 16) for digits in re.findall(rb"(?m)^(ff\w{14}) [tT] ", header)][::20]
    output = convert(folder / source, tmp_path / "out", "--format", format, "--with-text", *flags)
    for path in (output, folder / "redacted.dat"):
        assert found(path, [*SECRETS, "zEnvironment", boot_id], addresses) == []
    if format in ("dat", "text", "json"):
        assert x86_kernel_addresses(unpacked(output.read_bytes())) == []


def test_it_still_tells_of_frames_and_of_the_kernels_functions(traces):
    plain, redacted = (traces[0] / name for name in ("plain.dat", "redacted.dat"))
    assert x86_kernel_addresses(redacted.read_bytes()) == []

    def kernel_functions(path):
        return {(row["name"], row["self"]) for row in report("flame", path, "--top", 0)["functions"]
                if row["module"] == "[kernel]"}

    def frames(path):
        found_frames = report("frames", path)
        return found_frames["frames"], [late["cause"] for late in found_frames["late"]]

    assert kernel_functions(redacted) == kernel_functions(plain) != set()
    assert frames(redacted) == frames(plain) and frames(plain)[0] >= 25
