"""QEMU under software emulation: its command line, its monitor and its end."""
import ctypes
import json
import os
import re
import signal
import socket
import subprocess

from . import device_images

# LLVM takes the family that `max` has for a 32-bit processor, and Mesa then aborts.
AMD64_CPU = "max,family=15,model=107"
PR_SET_PDEATHSIG = 1
GUEST_PORTS = (22, 2222, 5555)  # OpenSSH, Dropbear and adbd
# The second line saves time. The third keeps a starved guest from blaming its timers.
KERNEL_ARGUMENTS = ("quiet panic=-1 net.ifnames=0 drm_kms_helper.fbdev_emulation=0 "
                    "mitigations=off cryptomgr.notests init_on_alloc=0 "
                    "no_timer_check tsc=reliable nowatchdog")
MACHINES = {
    "amd64": ("ttyS0", ["qemu-system-x86_64", "-cpu", AMD64_CPU, "-device", "bochs-display"]),
    # It has pages of 16 KiB, and unlike "max" no pointer authentication, which is slow.
    "arm64": ("ttyAMA0", ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a76"]),
    "armhf": ("ttyAMA0", ["qemu-system-arm", "-machine", "virt,highmem=off", "-cpu", "cortex-a15"]),
}


def _die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Emulator:
    """The guest can reach only the folder `shared`.

    Its writes to the disk are dropped at the end, unless `keeps_writes`. `preload` is None, or a
    file and the address at which the memory starts out with it.
    """

    def __init__(self, kernel, disk, shared, console, cpus, memory_mb, append, keeps_writes,
                 preload):
        terminal, (program, *machine) = MACHINES[kernel.architecture]
        qemu = device_images.qemu()
        snapshot = "off" if keeps_writes else "on"
        self.agent, agent_end = socket.socketpair()
        monitor, monitor_end = socket.socketpair()
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:0-:{port}" for port in GUEST_PORTS)
        command = [
            qemu / "bin" / program, "-L", qemu / "share/qemu", "-L", "/usr/share/seabios",
            *machine, "-accel", "tcg", "-smp", str(cpus), "-m", str(memory_mb), "-nodefaults",
            "-display", "none", "-serial", f"file:{console}",
            "-kernel", kernel.image, "-initrd", device_images.initrd(kernel),
            "-append", f"console={terminal} {KERNEL_ARGUMENTS} {append}",
            "-drive", f"file={disk},format=raw,if=virtio,snapshot={snapshot}",
            "-netdev", f"user,id=net,restrict=on{forwards}",
            "-device", "virtio-net-pci,netdev=net,romfile=",
            "-virtfs", f"local,path={shared},mount_tag=host,security_model=none",
            "-virtfs", f"local,path={kernel.modules},mount_tag=modules,security_model=none,"
                       "readonly=on",
            "-chardev", f"socket,id=agent,fd={agent_end.fileno()}",
            "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent",
            "-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}",
            "-mon", "monitor,mode=control"]
        if preload:
            command += ["-device", "loader,file={},addr={:#x},force-raw=on".format(*preload)]
        with agent_end, monitor_end:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, preexec_fn=_die_with_parent,
                env={**os.environ, "QEMU_MODULE_DIR": str(*qemu.glob("lib/*/qemu"))},
                pass_fds=[agent_end.fileno(), monitor_end.fileno()])
        with monitor:
            self._monitor = monitor.makefile("rw")
        self._ask("qmp_capabilities")

    def _ask(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor,
              flush=True)
        for line in self._monitor:
            reply = json.loads(line)
            assert "error" not in reply, reply
            if "return" in reply:
                return reply["return"]
        raise AssertionError("QEMU has ended")

    def monitor(self, command):
        """Runs a command of QEMU's monitor, such as system_reset, and returns its output."""
        return self._ask("human-monitor-command", **{"command-line": command})

    def host_port(self, guest_port):
        """The port on 127.0.0.1 that leads to one of GUEST_PORTS."""
        row = rf"HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)\s+\S+\s+{guest_port}\s"
        return int(re.search(row, self.monitor("info usernet")).group(1))

    def close(self):
        self.process.kill()
        self.process.wait()
        self._monitor.close()
        self.agent.close()
