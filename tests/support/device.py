"""The emulated device, as tests use it. See docs/development.md."""
import contextlib
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from . import device_images
from .debian import tool
from .emulator import Emulator
from .paths import BUILD

TIMEOUT = 300
PULSE_S = 20
HUNG_AFTER_S = 100  # longer than a reboot
LIBRARY_FOLDER = "/usr/lib/x86_64-linux-gnu"
OPEN_BUS = """<busconfig><policy context="default">
<allow own="org.ringtap.Tracer1"/><allow send_destination="org.ringtap.Tracer1"/>
</policy></busconfig>"""


class Job:
    """A command that runs on the device, in a process group of its own."""

    def __init__(self, device, name, command):
        self.device, self.name, self.command = device, name, command
        self.pid = self.returncode = None

    def output(self, stream="out"):
        """What it has written so far to "out" or "err"."""
        path = self.device.shared / "jobs" / f"{self.name}.{stream}"
        return path.read_text(errors="replace") if path.exists() else ""

    def send_signal(self, number):
        self.device.run(f"kill -{int(number)} -- -{self.pid}", check=False)

    def wait(self, check=True, timeout=TIMEOUT):
        self.device.await_agent(lambda: self.returncode is not None, timeout, self._describe)
        assert not check or self.returncode == 0, f"status {self.returncode}: {self._describe()}"
        return subprocess.CompletedProcess(self.command, self.returncode, self.output(),
                                           self.output("err"))

    def stop(self, number=signal.SIGTERM, check=False):
        if self.returncode is None:
            self.send_signal(number)
        return self.wait(check)

    def _describe(self):
        return f"{self.command}\n{self.output()[-3000:]}{self.output('err')[-3000:]}"


class Device:
    """Boots `kernel` (a key of device_images.KERNELS) in the form "quick" or "systemd".

    Commands are bash scripts, run by root in /tmp under `set -eo pipefail`. The host's folder
    `shared` is the device's /host. A device that stops answering is ended, so that whatever waits
    for it fails at once, and is counted in `hangs`.
    """

    hangs = 0

    def __init__(self, kernel="new", form="quick", cpus=2, memory_mb=1024, append="", disk=None,
                 keeps_writes=False, preload=None):
        self.kernel, self.form = kernel, form
        image, disk = device_images.kernel(kernel), disk or device_images.root_disk()
        self.folder = Path(tempfile.mkdtemp(prefix="ringtap-device-"))
        self.shared = self.folder / "shared"
        (self.shared / "jobs").mkdir(parents=True)
        self.console = self.folder / "console"
        self._numbers = itertools.count()
        self._jobs = {}
        self._boots = 0
        self._changed = threading.Condition()
        self._libraries = None
        # QEMU itself may abort while a guest maps its devices, before anything of ours runs.
        for tries_left in (2, 1, 0):
            self._ended = False
            self.emulator = Emulator(image, disk, self.shared, self.console, cpus, memory_mb,
                                     f"form={form} {append}", keeps_writes, preload)
            threading.Thread(target=self._listen, daemon=True).start()
            try:
                self._await_boot(1)
                threading.Thread(target=self._watch, daemon=True).start()
                return
            except BaseException:
                if not (tries_left and self._ended and self._boots == 0
                        and self.emulator.process.wait() == -signal.SIGABRT):
                    self.close()
                    raise
                self.emulator.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.emulator.close()
        shutil.rmtree(self.folder)

    def _listen(self):
        with contextlib.suppress(ConnectionResetError), self.emulator.agent.makefile() as answers:
            for answer in answers:
                with self._changed:
                    self._note(*answer.split())
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _watch(self):
        with self._changed:
            while not self._changed.wait_for(lambda: self._ended, PULSE_S):
                if time.monotonic() - self._last_heard > HUNG_AFTER_S:
                    Device.hangs += 1
                    self.emulator.process.kill()
                    return
                with contextlib.suppress(OSError):  # it is being closed
                    self.emulator.agent.sendall(b"\n")

    def _note(self, what, name=None, number=None):
        self._last_heard = time.monotonic()
        if what == "ready":
            self._boots += 1
            while self._jobs:
                self._jobs.popitem()[1].returncode = -signal.SIGKILL
        elif what == "started":
            self._jobs[name].pid = int(number)
        elif what == "ended":
            self._jobs.pop(name).returncode = int(number)

    def await_agent(self, condition, timeout, describe):
        with self._changed:
            self._changed.wait_for(lambda: condition() or self._ended, timeout)
            assert condition(), (f"gave up waiting for {describe()}\nconsole:\n"
                                 + self.console.read_text(errors="replace")[-3000:])

    def _await_boot(self, number):
        self.await_agent(lambda: self._boots >= number, 2 * TIMEOUT, lambda: "the boot")
        if self.form == "systemd":
            self.run("systemctl is-system-running --wait", check=False)

    def start(self, command, input=b""):
        """Starts a script, or a list of arguments, and returns its Job."""
        if not isinstance(command, str):
            command = shlex.join(map(str, command))
        job = Job(self, str(next(self._numbers)), command)
        (self.shared / "jobs" / f"{job.name}.sh").write_text(command)
        (self.shared / "jobs" / f"{job.name}.in").write_bytes(os.fsencode(input))
        with self._changed:
            self._jobs[job.name] = job
        self.emulator.agent.sendall(f"{job.name}\n".encode())
        self.await_agent(lambda: job.pid or job.returncode is not None, TIMEOUT, lambda: command)
        return job

    def run(self, command, check=True, timeout=TIMEOUT, input=b""):
        """Runs a command to its end, and returns a CompletedProcess with text."""
        return self.start(command, input).wait(check, timeout)

    def out(self, command):
        return self.run(command).stdout.strip()

    def until(self, condition, timeout=TIMEOUT):
        """Waits until the script `condition` succeeds."""
        job = self.start(f"until {{ {condition}\n}}; do sleep 0.1; done")
        try:
            job.wait(timeout=timeout)
        finally:
            job.stop(signal.SIGKILL)  # or it would load the device for every later test

    def write(self, remote, content):
        remote = Path(remote)
        self.run(f"mkdir -p {shlex.quote(str(remote.parent))}; cat >{shlex.quote(str(remote))}",
                 input=content)

    def put(self, local, remote):
        """Copies a file or a folder to the path `remote`."""
        with tempfile.TemporaryDirectory(dir=self.shared) as folder:
            tool("cp", "-RH", "--preserve=mode", local, f"{folder}/item")
            self.run(["cp", "-RT", "--remove-destination", "--preserve=mode",
                      f"/host/{Path(folder).name}/item", remote])

    def get(self, remote, local):
        """Copies a file to the path `local`, and returns that."""
        name = f"file-{next(self._numbers)}"
        self.run(["cp", remote, f"/host/{name}"])
        return Path(shutil.move(self.shared / name, local))

    def install(self, *programs):
        """Puts host programs in /usr/local/bin, with any libraries that the device lacks."""
        self._libraries = self._libraries or set(self.out(f"ls {LIBRARY_FOLDER}").split())
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        with tempfile.TemporaryDirectory() as root:
            for folder in (f"{root}{LIBRARY_FOLDER}", f"{root}/usr/local/bin"):
                os.makedirs(folder)
            for name, path in re.findall(r"(\S+) => (/\S+)", listing):
                if name not in self._libraries:
                    self._libraries.add(name)
                    shutil.copy(path, f"{root}{LIBRARY_FOLDER}/{name}")
            for program in programs:
                shutil.copy(program, f"{root}/usr/local/bin")
            self.put(f"{root}/usr", "/usr")

    def install_build(self, product=True):
        """Installs the workloads and, with `product`, ringtap's own programs."""
        built = [*BUILD.glob("tests/*"), *(BUILD.glob("ringtap*") if product else [])]
        self.install(*[path for path in built if path.is_file() and os.access(path, os.X_OK)])

    def start_bus(self):
        """Gives the quick form a system bus on which anyone may own and call ringtap's name."""
        self.run("""[[ -S /run/dbus/system_bus_socket ]] && exit
            mkdir -p /run/dbus
            cat >/etc/dbus-1/system.d/tests.conf
            dbus-daemon --system --fork --nopidfile --nosyslog &>/dev/null""", input=OPEN_BUS)

    def start_daemon(self, *arguments, prefix=""):
        """Starts ringtapd in the quick form, and returns its Job once it answers."""
        self.start_bus()
        job = self.start(f"exec {prefix} ringtapd {shlex.join(arguments)}")
        self.until(f"""! kill -0 {job.pid} || dbus-send --system --print-reply \
            --dest=org.ringtap.Tracer1 /org/ringtap/Tracer1 org.freedesktop.DBus.Peer.Ping""")
        assert job.returncode is None, job.output("err")
        return job

    def ssh_command(self, port=22):
        """The arguments of an ssh for which the host "device" is this one's root account.

        Starts OpenSSH's server where need be. Another port is for a server that the test starts.
        """
        key, config = self.folder / "key", self.folder / f"ssh_config.{port}"
        if not key.exists():
            tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
            self.write("/root/.ssh/authorized_keys", key.with_suffix(".pub").read_text())
        if self.form == "quick" and port == 22:
            self.run("mkdir -p /run/sshd; [[ -e /run/sshd.pid ]] || /usr/sbin/sshd")
            self.until("[[ -e /run/sshd.pid ]]")
        config.write_text(f"""Host device
            HostName 127.0.0.1
            Port {self.emulator.host_port(port)}
            User root
            IdentityFile {key}
            IdentitiesOnly yes
            BatchMode yes
            KexAlgorithms curve25519-sha256
            StrictHostKeyChecking no
            UserKnownHostsFile /dev/null
            LogLevel ERROR\n""")
        return ["ssh", "-F", str(config)]

    def reboot(self, command="systemctl reboot"):
        """Runs a command that restarts the device, such as a panic. The disk keeps its files."""
        boots = self._boots
        self.start(f"sleep 0.2; {command}")
        self._await_boot(boots + 1)

    def reset(self):
        """As the button does: the memory keeps its content."""
        boots = self._boots
        self.emulator.monitor("system_reset")
        self._await_boot(boots + 1)

    def load_display(self):
        """Loads the drivers that `flip` needs. Only the new kernel's display has vblanks."""
        self.run("modprobe -a bochs vgem")
