"""The emulated device offers what the other tests count on, as the kernel itself reports it."""
import signal

import pytest

from support import device as rig

pytestmark = pytest.mark.device


def test_flips_land_on_vblanks_and_wait_for_fences(device):
    text = device.out("""cd /sys/kernel/tracing/instances; mkdir rig; trap 'rmdir rig' EXIT
        echo 'drm:drm_vblank_event dma_fence:dma_fence_signaled' >rig/set_event
        flip 10 | sed 's/^/shown /'; cat rig/trace""")
    shown = [line.split()[1] for line in text.splitlines() if line.startswith("shown ")]
    assert len(set(shown)) == 10
    assert f"seq={shown[-1]}," in text
    assert text.count("dma_fence_signaled: driver=vgem") == 10


def test_commands_give_their_status_and_take_signals(each_device, tmp_path):
    done = each_device.run("cat; echo bad >&2; exit 3", check=False, input="good")
    assert (done.returncode, done.stdout, done.stderr) == (3, "good", "bad\n")
    assert each_device.start("sleep 1000").stop(signal.SIGINT).returncode == 128 + signal.SIGINT

    (tmp_path / "sent").write_bytes(bytes(range(256)))
    each_device.put(tmp_path / "sent", "/tmp/bytes")
    assert each_device.get("bytes", tmp_path / "back").read_bytes() == bytes(range(256))


@pytest.mark.long
def test_a_test_whose_device_hangs_runs_again_on_a_new_one(old_device, monkeypatch, request):
    if not hasattr(request.node, "hung"):
        request.node.hung = old_device
        monkeypatch.setattr(rig, "HUNG_AFTER_S", 10)
        old_device.emulator.monitor("stop")
    assert old_device.out("echo alive") == "alive"
    assert old_device is not request.node.hung
