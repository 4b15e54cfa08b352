"""virtio-gpu's jobs, from the real driver's events while a program flips."""
import re

import pytest

from support import emulator
from support.analysis import report
from support.device import Device
from support.device_trace import TRACING

pytestmark = pytest.mark.device


def answered_commands(text):
    """(tid, number) of each command that the kernel's own text shows queued and answered."""
    queued, answered = {}, []
    for tid, stage, rest in re.findall(r"-(\d+) .* virtio_gpu_cmd_(\w+): (.*)", text):
        fields = dict(word.split("=") for word in rest.split())
        fence = int(fields["fence_id"]) if int(fields["flags"], 16) & 1 else None
        key = fields["vq"], fields.get("seqno", fence)
        if stage == "queue" and key[1] is not None:
            queued[key] = int(tid), fence or int(fields["seqno"])
        elif stage == "response" and key in queued:
            answered.append(queued.pop(key))
    return sorted(answered)


@pytest.mark.parametrize("kernel", [pytest.param("old", marks=pytest.mark.long), "new"])
def test_jobs_agree_with_the_kernels_text(kernel, monkeypatch, tmp_path):
    terminal, machine = emulator.MACHINES["amd64"]
    monkeypatch.setitem(emulator.MACHINES, "amd64", (terminal, [
        "virtio-gpu-pci" if word == "bochs-display" else word for word in machine]))
    with Device(kernel) as device:
        device.install_build()
        device.run("modprobe virtio_gpu")
        device.start_daemon()
        device.run(f"""mkdir {TRACING}/instances/oracle; cd {TRACING}/instances/oracle
            echo 1 >events/virtio_gpu/enable
            ringtap record -o /tmp/gpu.dat -- bash -c \
                'sleep 1 | modetest -M virtio_gpu -s Virtual-1:640x480 -v; sleep 1'
            cp trace /tmp/gpu.txt""")
        paths = [device.get(f"/tmp/{name}", tmp_path / name) for name in ("gpu.dat", "gpu.txt")]
    expected = answered_commands(paths[1].read_text())
    # Linux 6.1 numbers only commands with a fence, and a flip has none: they are no jobs.
    assert len(expected) >= 3 if kernel == "new" else "cmd_queue" in paths[1].read_text()
    for path in paths:
        assert sorted((row["tid"], row["args"]["seqno"])
                      for row in report("query", path, "gpu:")) == expected
