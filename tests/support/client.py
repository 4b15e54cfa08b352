"""Runs build/ringtap as a user would, in a folder and an environment of the test's own."""
import copy
import json
import os
import pty
import re
import select
import shlex
import subprocess
import tempfile
import termios
from contextlib import contextmanager
from pathlib import Path

from .daemon import report_text, wait_for
from .paths import BUILD

TIMEOUT = 120
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# Makes some 40,000 context switches.
PING_PONG = ("taskset", "-c", str(min(os.sched_getaffinity(0))),
             "perf", "bench", "-f", "simple", "sched", "pipe", "-l", "20000")


def ping_pong():
    subprocess.run(PING_PONG, stdout=subprocess.DEVNULL, check=True)


def markers(path, pattern=".*"):
    """The markers that match, as trace-cmd reads them."""
    return re.findall(rf" print: +\S+ ({pattern})$", report_text(path), re.MULTILINE)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Running(subprocess.Popen):
    """A client in a process group of its own. `status` is what it is expected to return."""

    def __init__(self, command, status=0, **options):
        self.status = status
        self._streams = [tempfile.TemporaryFile() for _ in range(2)]
        defaults = dict(stdin=subprocess.DEVNULL, stdout=self._streams[0], stderr=self._streams[1],
                        start_new_session=True)
        super().__init__(command, **defaults | options)

    def _read(self, stream):
        return os.pread(self._streams[stream].fileno(), 1 << 30, 0).decode(errors="surrogateescape")

    @property
    def out(self):
        return self._read(0)

    @property
    def err(self):
        return self._read(1)

    def finish(self):
        assert self.wait(TIMEOUT) == self.status, f"status {self.returncode}: {self.err}"
        return self


class Client:
    """Works in `folder`. Unless `env` gives it a bus or a service, it finds none."""

    def __init__(self, folder, env=None, program=BUILD / "ringtap"):
        self.folder, self.command = folder, [program]
        self.device_env = {
            "PATH": f"{BUILD}:{os.environ['PATH']}",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "RINGTAP_STATE_DIR": f"{folder}/no/such/folder",
            "TMPDIR": tempfile.mkdtemp(prefix="tmp-", dir=folder.parent),
            "PERFETTO_PRODUCER_SOCK_NAME": f"{folder}/no-producers",
            "PERFETTO_CONSUMER_SOCK_NAME": f"{folder}/no-consumers"} | dict(env or {})
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("SUDO_", "SSH_"))} | self.device_env

    def using(self, *command):
        """The same, with these words in place of the program."""
        other = copy.copy(self)
        other.command = list(command)
        return other

    def under(self, *prefix):
        return self.using(*prefix, *self.command)

    def through(self, server, kind="openssh"):
        """A client that reaches this one's daemon and services only through that ssh server."""
        server.log_in_with(self.device_env)
        return Client(self.folder, {"HOME": str(server.home)}).using(*self.command,
                                                                     *server.options(kind))

    def start(self, *arguments, env=None, **options):
        command = [*self.command, *arguments]
        return Running([word if isinstance(word, bytes) else str(word) for word in command],
                       cwd=self.folder, env=self.env | (env or {}), **options)

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).finish()

    def report(self, command, *arguments, **options):
        """What a command prints with --json."""
        return json.loads(self.run(command, "--json", *arguments, **options).out)

    @contextmanager
    def recording(self, *arguments, **options):
        """Enters once events flow, and leaves once the client has ended as expected."""
        run = self.start(*arguments, **options)
        try:
            wait_for(lambda: "Recording" in run.err or run.poll() is not None)
            assert "Recording" in run.err, run.err
            yield run
            run.finish()
        finally:
            run.kill()
            run.wait()

    def follow_advice(self, failed):
        """Runs the command that a failed run printed last."""
        program, *arguments = shlex.split(failed.err.splitlines()[-1])
        assert program == "ringtap", failed.err
        return self.run(*arguments)

    def kept(self):
        """The copies of perfetto's and atrace's output that are on the device."""
        return list(Path(self.device_env["TMPDIR"]).glob("ringtap-kept-*/*"))

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


class Terminal:
    """A client in the foreground of a terminal. On leaving, it must have given `status`."""

    def __init__(self, client, *arguments, status=0):
        self._master, slave = pty.openpty()
        self._unread = ""
        # Tests that were started in the background have SIGINT ignored.
        self._run = client.under("env", "--default-signal=INT", "setsid", "--ctty").start(
            *arguments, status=status, stdin=slave, stdout=slave, stderr=slave,
            start_new_session=False)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self._run.finish()
        finally:
            self._run.kill()
            self._run.wait()
            os.close(self._master)

    def echoes(self):
        return bool(termios.tcgetattr(self._master)[3] & termios.ECHO)

    def type(self, text):
        os.write(self._master, text.encode())

    def expect(self, pattern):
        while not (match := re.search(pattern, self._unread, re.DOTALL)):
            assert select.select([self._master], [], [], TIMEOUT)[0], self._unread
            try:
                self._unread += os.read(self._master, 4096).decode()
            except OSError:
                raise AssertionError(f"it ended after {self._unread!r}") from None
        self._unread = self._unread[match.end():]
