"""ringtapd on this machine's kernel and a bus of its own, called through an independent library.

The tests trace only in the daemon's instances. tracefs is mounted in a mount namespace that this
process enters, so the machine's own mounts stay as they are.
"""
import ctypes
import grp
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from .paths import BUILD, ROOT

NAME = "org.ringtap.Tracer1"
PATH = "/org/ringtap/Tracer1"
TRACEFS = Path("/sys/kernel/tracing")
PATIENCE_S = 120
OUTSIDER = 65534

BUS_CONFIGURATION = """<busconfig>
  <listen>unix:path={socket}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/>
    <deny own="*"/>
    <deny send_type="method_call"/>
    <allow send_type="signal"/>
    <allow send_requested_reply="true" send_type="method_return"/>
    <allow send_requested_reply="true" send_type="error"/>
    <allow receive_sender="*"/>
    <allow send_destination="org.freedesktop.DBus"/>
  </policy>
  <include>{policy}</include>
</busconfig>"""


def wait_for(condition, what="the condition"):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def enter_tracefs():
    """Gives this thread, and what it starts, mounts of their own with tracefs among them."""
    clone_newns = 0x20000
    if ctypes.CDLL(None).unshare(clone_newns) != 0:
        return False
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    return (TRACEFS / "instances").exists() or subprocess.run(
        ["mount", "-t", "tracefs", "tracefs", TRACEFS], capture_output=True).returncode == 0


class Bus:
    """A dbus-daemon with the system bus's default rules and our shipped policy."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ringtap-bus-"))
        self.folder.chmod(0o755)
        self.address = f"unix:path={self.folder}/socket"
        (self.folder / "bus.conf").write_text(BUS_CONFIGURATION.format(
            socket=self.folder / "socket", policy=ROOT / "dbus" / f"{NAME}.conf"))
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["dbus-daemon", "--config-file", self.folder / "bus.conf", "--print-address"],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self.process.stdout:
            assert self.process.stdout.readline(), "dbus-daemon did not start"

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class CallError(Exception):
    """`kind` is the last word of the error's name, such as NotFound."""

    def __init__(self, name, text):
        super().__init__(f"{name}: {text}")
        self.kind, self.text = name.rsplit(".", 1)[1], text


def _variant(key, value):
    if isinstance(value, tuple):
        return value
    if isinstance(value, list):
        return ("au" if key == "pids" else "as", value)
    if isinstance(value, (bool, str)):
        return ("b" if isinstance(value, bool) else "s", value)
    return ("u" if key == "sample_hz" else "t", value)


def _options(options):
    return {key: _variant(key, value) for key, value in options.items()}


def _plain(dictionary):
    return {key: value for key, (_, value) in dictionary.items()}


class Caller:
    """One connection to the bus. An option is a plain value, or a (signature, value) pair."""

    def __init__(self, address):
        self.connection = open_dbus_connection(address, enable_fds=True, auth_timeout=PATIENCE_S)
        rule = MatchRule(type="signal", interface=NAME)
        self.connection.send_and_get_reply(message_bus.AddMatch(rule))
        self.signals = self.connection.filter(rule, bufsize=100000).queue

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def call(self, member, signature=None, *arguments, interface=NAME, path=PATH):
        reply = self.connection.send_and_get_reply(new_method_call(
            DBusAddress(path, NAME, interface), member, signature, arguments), timeout=PATIENCE_S)
        if reply.header.message_type == MessageType.error:
            raise CallError(reply.header.fields[HeaderFields.error_name], reply.body[0])
        return reply.body

    def start(self, **options):
        """Returns the report, with the capture's `name` added."""
        name, report = self.call("Start", "a{sv}", _options(options))
        return {"name": name, **_plain(report)}

    def stop(self, name):
        return _plain(self.call("Stop", "s", name)[0])

    def release(self, name):
        self.call("Release", "s", name)

    def mark(self, name, text):
        self.call("Mark", "ss", name, text)

    def trigger(self, name, reason):
        self.call("Trigger", "ss", name, reason)

    def captures(self):
        return {status["name"]: status for status in map(_plain, self.call("ListCaptures")[0])}

    def sets(self):
        return {each["name"]: each for each in map(_plain, self.call("ListEventSets")[0])}

    def open_fetch(self, name, **options):
        """Returns the pipe, as a file, and the report."""
        pipe, report = self.call("Fetch", "sa{sv}", name, _options(options))
        return pipe.to_file("rb"), _plain(report)

    def fetch(self, name, path, **options):
        """Writes the trace to `path`, checks its size, and returns the report."""
        pipe, report = self.open_fetch(name, **options)
        with pipe, open(path, "wb") as file:
            shutil.copyfileobj(pipe, file)
        assert report.get("size", os.path.getsize(path)) == os.path.getsize(path)
        return report

    def next_signal(self, member):
        """The arguments of the next signal of that name. Others before it are dropped."""
        while True:
            message = self.connection.recv_until_filtered(self.signals, timeout=PATIENCE_S)
            if message.header.fields[HeaderFields.member] == member:
                return message.body


def connect_as(daemon, uid, group="users"):
    """A caller in that group, unless it is OUTSIDER.

    The bus notes a caller's credentials when it connects, so ours are put back afterwards.
    """
    groups = os.getgroups()
    os.setgroups([] if uid == OUTSIDER else [grp.getgrnam(group).gr_gid])
    os.seteuid(uid)
    try:
        return Caller(daemon.bus.address)
    finally:
        os.seteuid(0)
        os.setgroups(groups)


class Daemon(Caller):
    """A sandboxed ringtapd, and a root caller of it. `env` lets other programs find it."""

    def __init__(self, bus, state_dir, *flags, prefix=()):
        self.bus, self.state_dir, self.flags = bus, Path(state_dir), flags
        self.state_dir.mkdir(exist_ok=True)
        self.log = self.state_dir.parent / f"{self.state_dir.name}.log"
        self.env = {**os.environ, "DBUS_SYSTEM_BUS_ADDRESS": bus.address}
        super().__init__(bus.address)
        self.launch(prefix)

    def has_name(self):
        return self.connection.send_and_get_reply(message_bus.NameHasOwner(NAME)).body[0]

    def launch(self, prefix=()):
        """Starts the process, again if need be, and waits until it answers."""
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                [*map(str, prefix), os.environ.get("RINGTAP_DAEMON", BUILD / "ringtapd"),
                 "--state-dir", self.state_dir, "--sets-dir", self.state_dir / "sets",
                 *map(str, self.flags)], env=self.env, stderr=log)
        wait_for(lambda: self.process.poll() is not None or self.has_name(), "ringtapd")
        assert self.process.poll() is None, self.log.read_text()
        self.call("Ping", interface="org.freedesktop.DBus.Peer")

    def end(self, how=signal.SIGTERM):
        """Signals the process, and returns its status once the bus has seen it go."""
        self.process.send_signal(how)
        status = self.process.wait(PATIENCE_S)
        wait_for(lambda: not self.has_name(), "the name to be free")
        return status

    def kill(self):
        self.end(signal.SIGKILL)

    def reconnect(self):
        self.connection.close()
        super().__init__(self.bus.address)

    def folder(self, name):
        return next(self.state_dir.glob(f"*/captures/{name}/manifest")).parent

    def instance(self, name):
        """The main tracefs instance of a capture. Its trace_marker reaches that capture alone."""
        manifest = (self.folder(name) / "manifest").read_text()
        return TRACEFS / "instances" / re.search(r"^instance = (.*)$", manifest, re.M)[1]

    def write_markers(self, name, count, per_second=None, cpu=None):
        """Starts a process that writes n=0, n=1, ... into a capture."""
        pinned = [] if cpu is None else ["taskset", "-c", str(cpu)]
        return subprocess.Popen([*pinned, BUILD / "tests" / "markers",
                                 self.instance(name) / "trace_marker",
                                 str(count), *([str(per_second)] if per_second else [])])

    def ringtap(self, *arguments, status=0, **more):
        """Runs the client, and returns the finished process."""
        done = subprocess.run([BUILD / "ringtap", *map(str, arguments)], env=self.env, text=True,
                              capture_output=True, timeout=PATIENCE_S, **more)
        assert done.returncode == status, done.stderr
        return done

    def close(self):
        """Fails if the daemon has died unasked, or leaves an instance behind."""
        died = self.process.poll() not in (None, 0, -signal.SIGKILL)
        if self.process.poll() is not None:
            self.launch()
        instances = [self.instance(path.parent.name)
                     for path in self.state_dir.glob("run/captures/*/manifest")]
        status = self.end()
        self.connection.close()
        assert status == 0 and not died, self.log.read_text()
        assert not [left for each in instances if each.name.startswith("ringtap-")
                    for left in each.parent.glob(each.name + "*")]


def report_text(path, *flags):
    """What `trace-cmd report` makes of a file, about which it must have no complaint."""
    done = subprocess.run(["trace-cmd", "report", "-N", *flags, "-i", path], capture_output=True,
                          text=True, errors="replace")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def marker_numbers(path):
    """The numbers of write_markers() in a trace, in the order of their times."""
    return [int(number) for number in re.findall(r": n=(\d+)$", report_text(path), re.M)]


@pytest.fixture(scope="session")
def tracefs():
    if not enter_tracefs():
        pytest.skip("needs root, and a kernel with tracefs")
    return TRACEFS


@pytest.fixture
def bus():
    made = Bus()
    yield made
    made.close()


@pytest.fixture
def start_daemon(tracefs, bus, tmp_path):
    """Gives a function that starts the test's one daemon, with more flags."""
    started = []

    def start(*flags, **more):
        started.append(Daemon(bus, tmp_path / "state", *flags, **more))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
