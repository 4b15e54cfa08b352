"""The emulated device with real compositors and programs that draw. See docs/development.md."""
import itertools
import re
from collections import namedtuple

from . import device_images
from .device import Device, Job

RUNTIME = "/run/desktop"
WESTON_INI = """[core]
idle-time=0
require-input=false
repaint-window=15
[shell]
panel-position=none
startup-animation=none
close-animation=none
[input-method]
path=
[output]
name=Virtual-1
mode=640x480
"""
SWAY_CONFIG = """output * mode 640x480
xwayland disable
swaybg_command -
for_window [title=".*"] floating enable
"""
XORG_CONF = """Section "ServerFlags"
    Option "AutoAddGPU" "false"
EndSection
Section "Device"
    Identifier "bochs"
    Driver "modesetting"
    BusID "PCI:0:2:0"
    Option "AccelMethod" "none"
EndSection
Section "Screen"
    Identifier "screen"
    Device "bochs"
    SubSection "Display"
        Modes "640x480"
    EndSubSection
EndSection
"""
PAGE = ("data:text/html,<style>@keyframes a{to{margin-left:300px}}</style>"
        "<p style='animation:a 2s infinite'>ringtap")
CHROMIUM = ("chromium --no-sandbox --no-first-run --disable-gpu --ozone-platform=wayland "
            f'--user-data-dir=/tmp/chromium --window-size=480,360 "--app={PAGE}"')
VIDEO = "mpv --no-config --really-quiet av://lavfi:testsrc=size=160x120:rate=24"
KEYS = {" ": "spc", "\n": "ret"}

Presentation = namedtuple("Presentation", "seq interval_ns")


class Client:
    """A program on the desktop. Its log stays in the device's memory, which is quick to write."""

    def __init__(self, job: Job, log_path: str):
        self.job, self.pid, self.log_path = job, job.pid, log_path

    def log(self) -> str:
        """The whole lines that it has written so far, to either stream."""
        return self.job.device.run(["cat", self.log_path]).stdout.rpartition("\n")[0]

    def until_logged(self, pattern: str, count: int = 1) -> None:
        """Waits for `count` lines that match the extended regular expression."""
        self.until(f"(($(grep -cE '{pattern}' {self.log_path}) >= {count}))")

    def until(self, condition: str) -> None:
        """Waits until the script succeeds, and fails with the log if the program ends first."""
        self.job.device.until(f"{condition} || ! kill -0 {self.pid}")
        assert self.job.device.run(condition, check=False).returncode == 0, self.log()[-3000:]

    def stop(self) -> None:
        self.job.device.run(f"kill -CONT -- -{self.pid}", check=False)
        self.job.stop()

    def presentations(self) -> list[Presentation]:
        """Of `weston-presentation-shm -f`: each frame's vblank, and the time since the last."""
        return [Presentation(int(seq), int(us) * 1000)
                for us, seq in re.findall(r"p2p +(\d+) us.* seq (\d+)", self.log())]

    def presented_ns(self) -> list[int]:
        """With `protocol`: when its frames were shown, on the clock `mono`, if it asked."""
        return [(int(high) << 32 | int(low)) * 10**9 + int(ns) for high, low, ns in re.findall(
            r"wp_presentation_feedback[@#]\d+\.presented\((\d+), (\d+), (\d+),", self.log())]

    def commits_ns(self) -> list[int]:
        """With `protocol`: when it committed a surface, counted from the first time."""
        times_us = [int(ms + us) for ms, us in re.findall(
            r"\[ *(\d+)\.(\d{3})\] +-> wl_surface@\d+\.commit\(", self.log())]
        return [(us - times_us[0]) % 2**32 * 1000 for us in times_us]


class Desktop(Device):
    """The quick form on the kernel with vblanks, with a 640x480 display at 60 Hz and a keyboard."""

    def __init__(self, cpus: int = 2):
        super().__init__("new", cpus=cpus, memory_mb=2048, disk=device_images.desktop_disk())
        self._programs: list[Client] = []
        self._logs = itertools.count()
        self._display = ""
        try:
            self.load_display()
            self.run(f"""install -d -m 700 -o nobody {RUNTIME}; modprobe evdev
                /lib/systemd/systemd-udevd --daemon &>/dev/null
                udevadm trigger -s drm -s input; udevadm settle""")
        except BaseException:
            self.close()
            raise

    def start_client(self, command: str, protocol: bool = False) -> Client:
        """Starts a program on the running display. `protocol` logs its Wayland messages too."""
        log = f"/tmp/client-{next(self._logs)}.log"
        self.write(log, "")
        job = self.start(f"exec env XDG_RUNTIME_DIR={RUNTIME} {self._display} "
                         f"{'WAYLAND_DEBUG=client' * protocol} stdbuf -oL {command} &>{log}")
        self._programs.append(Client(job, log))
        return self._programs[-1]

    def _start_display(self, command: str, socket: str, variable: str) -> Client:
        assert not self._display, "a display is running: call end_session()"
        self.run(["rm", "-f", socket])
        server = self.start_client(command)
        server.until(f"[[ -S {socket} ]]")
        self._display = variable
        return server

    def start_weston(self, options: str = "", prefix: str = "") -> Client:
        self.write("/etc/xdg/weston/weston.ini", WESTON_INI)
        server = self._start_display(
            f"{prefix}weston --backend=drm-backend.so --tty=2 --use-pixman --drm-device=card0 "
            f"--socket=wayland-1 {options}", f"{RUNTIME}/wayland-1", "WAYLAND_DISPLAY=wayland-1")
        self._await_first_frames()
        return server

    def start_sway(self) -> Client:
        """It refuses to run as root, so seatd opens the devices for it."""
        self.write("/etc/sway/tests", SWAY_CONFIG)
        self.start_client("seatd -u nobody").until("[[ -S /run/seatd.sock ]]")
        server = self._start_display(
            "setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/tmp "
            "WLR_RENDERER=pixman WLR_DRM_DEVICES=/dev/dri/card0 sway -c /etc/sway/tests",
            f"{RUNTIME}/wayland-1", "WAYLAND_DISPLAY=wayland-1")
        self._await_first_frames()
        return server

    def start_xorg(self, prefix: str = "") -> Client:
        self.write("/etc/X11/xorg.conf", XORG_CONF)
        server = self._start_display(f"{prefix}Xorg :0 vt2 -noreset -s 0 -displayfd 1",
                                     "/tmp/.X11-unix/X0", "DISPLAY=:0")
        server.until_logged("^0$")
        return server

    def _await_first_frames(self) -> None:
        """A compositor listens some time before it draws."""
        probe = self.start_client("weston-presentation-shm -f")
        probe.until_logged("p2p", 5)
        probe.stop()

    def press(self, keys: str) -> None:
        """Types lower-case letters, digits, spaces and newlines on the emulated keyboard."""
        for key in keys:
            self.emulator.monitor(f"sendkey {KEYS.get(key, key)} 20")

    def end_session(self) -> None:
        """Ends the clients, then their display."""
        while self._programs:
            self._programs.pop().stop()
        self._display = ""
