"""Emulated devices unlike the usual one, each with ringtap and `markers` on its PATH."""
import tempfile
from pathlib import Path

from . import cross, device_images, upstart
from .device import Device
from .paths import BUILD

BUS = "dbus-send --system --print-reply=literal --dest=org.freedesktop.DBus / org.freedesktop.DBus"
DROPBEAR_PORT = 2222
WORKLOADS = [BUILD / "tests/markers", BUILD / "tests/stock"]


class System:
    """`proof` is a script that succeeds only on the system that was meant."""

    def __init__(self, device, proof, programs=None):
        self.device, self.proof = device, proof
        if programs is None:
            device.install_build()
        for program in programs or []:
            device.put(program, f"/usr/local/bin/{program.name}")
        device.ssh_command(DROPBEAR_PORT)
        device.run("dropbearkey -t ed25519 -f /etc/host-key")

    def start_daemon(self):
        self.device.until(f"! {BUS}.GetNameOwner string:org.ringtap.Tracer1")
        self.device.start_daemon()

    def daemon_pid(self):
        return self.device.out(
            f"{BUS}.GetConnectionUnixProcessID string:org.ringtap.Tracer1").split()[-1]

    def ssh_without_ringtap(self):
        """Its logins find neither our programs nor the bus, and the daemon has ended."""
        self.device.run(f"kill {self.daemon_pid()}")
        self.device.start(f"""exec dropbear -FEsm -r /etc/host-key -p {DROPBEAR_PORT} -P /run/pid \
            -c 'PATH=/bin:/usr/bin DBUS_SYSTEM_BUS_ADDRESS=unix:path=/none; \
                export DBUS_SYSTEM_BUS_ADDRESS; eval "$SSH_ORIGINAL_COMMAND"'""")
        self.device.until("[[ -s /run/pid ]]")
        return self.device.ssh_command(DROPBEAR_PORT)


class Debian13(System):
    def __init__(self):
        device = Device("6.12", "systemd", disk=device_images.debian_13_disk())
        super().__init__(device, """grep ^13 /etc/debian_version; pgrep -x dbus-broker
            [[ $(grep -c mount-rootfs/ /proc/$(pgrep -ox ringtapd)/mounts) == 0 ]]""",
                         WORKLOADS)
        device.put(*BUILD.glob("ringtap_*.deb"), "/tmp/ringtap.deb")
        device.run("""dpkg -i ringtap.deb; mv /usr/bin/ringtap /usr/local/bin
            echo 2 >/proc/sys/kernel/perf_event_paranoid""")

    def start_daemon(self):
        self.device.until("ringtap status")


class LikeChromeOS(System):
    def __init__(self):
        device = Device("5.10")
        super().__init__(device, """cp /bin/true /tmp; ! /tmp/true && ! touch /etc/file &&
            [[ $(pgrep -cu ringtap) -ge 2 ]]""")
        upstart.install_minijail(device)
        with tempfile.TemporaryDirectory() as folder:
            self._job = upstart.install_jobs(device, Path(folder))["ringtapd"]
        device.start_bus()
        device.run("""echo 2 >/proc/sys/kernel/perf_event_paranoid
            for folder in /var/lib /var/tmp; do mount -t tmpfs -o noexec tmpfs $folder; done
            for folder in /tmp /run; do mount -o remount,noexec $folder; done
            mount -o remount,bind,ro /""")

    def start_daemon(self):
        self.device.until(f"! {BUS}.GetNameOwner string:org.ringtap.Tracer1")
        upstart.start(self.device, self._job)


def _oldest():
    programs = [*cross.build_with_oldest("ringtapd", "ringtap"), *WORKLOADS]
    return System(Device("5.10"), "[[ $(uname -r) == 5.10.* ]]", programs)


def _arm(kernel, processor, proof):
    programs = cross.build(processor, "ringtapd", "ringtap", "tests/markers", "tests/stock")
    return System(Device(kernel, disk=cross.root_disk(processor)), proof, programs)


SYSTEMS = {
    "5.10, built by Debian 11": _oldest,
    "PREEMPT_RT": lambda: System(Device("rt"), "uname -v | grep PREEMPT_RT"),
    "32-bit arm": lambda: _arm("arm", "arm", "[[ $(uname -m) == armv7l ]]"),
    "arm on arm64": lambda: _arm("arm64", "arm", "[[ $(uname -m) == aarch64 ]]"),
    "16 KiB pages": lambda: _arm("16k", "arm64", "[[ $(getconf PAGESIZE) == 16384 ]]"),
    "Debian 13": Debian13,
    "like ChromeOS": LikeChromeOS,
}
