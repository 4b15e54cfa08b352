"""The formats of Debian's kernels, read once in the emulated device and kept in the cache."""
import json
import re
from pathlib import Path

from . import device_images
from .debian import cached
from .device import Device

# The newest is unstable's, whichever version that has reached.
KERNELS = {"linux-6.1": "old", "linux-6.12": "6.12", "linux-7.2": "new"}
MODULES = "amdgpu i915 xe radeon gpu-sched virtio-gpu videobuf2-v4l2"
SYSTEMS = """ftrace sched task power thermal workqueue drm dma_fence gpu_scheduler amdgpu amdgpu_dm
    i915 xe radeon virtio_gpu v4l2 vb2""".split()


def debian_formats(name: str) -> dict[str, str]:
    """{"system:event": text} of one of KERNELS. The drivers load without their hardware."""
    kernel = KERNELS[name]

    def build(folder: Path) -> None:
        with Device(kernel) as device:
            listing = device.run(f"""for module in {MODULES}; do
                    if modprobe -n $module; then modprobe $module; fi
                done
                cd /sys/kernel/tracing/events; shopt -s nullglob
                tail -vn+1 {{{",".join(SYSTEMS)}}}/*/format >/tmp/all; cat /tmp/all""").stdout
        _, *parts = re.split(r"\n?==> (\S+)/format <==\n", listing)
        (folder / "formats.json").write_text(json.dumps(
            {path.replace("/", ":"): text for path, text in zip(parts[::2], parts[1::2])}))

    recipe = (device_images.KERNELS[kernel], MODULES, SYSTEMS)
    return json.loads((cached(f"formats-{kernel}", recipe, build) / "formats.json").read_text())
