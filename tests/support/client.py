"""Runs build/ringtap as a user would, in a folder and an environment of the test's own."""
import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager

from .paths import BUILD

TIMEOUT = 120


def until(condition, timeout=TIMEOUT):
    """Waits until `condition()` is true, and returns it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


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
    """`prefix` goes before the program, and `options` before each command."""

    def __init__(self, folder, env=None, program=BUILD / "ringtap", prefix=(), options=()):
        self.folder, self.program, self.prefix, self.options = folder, program, prefix, options
        # Unless a test gives it a bus or a service, it is to find none.
        self.env = {name: value for name, value in os.environ.items() if "SUDO_" not in name} | {
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "RINGTAP_STATE_DIR": f"{folder}/no-state",
            "PERFETTO_PRODUCER_SOCK_NAME": f"{folder}/no-producers",
            "PERFETTO_CONSUMER_SOCK_NAME": f"{folder}/no-consumers"} | dict(env or {})

    def start(self, *arguments, env=None, **options):
        command = [*self.prefix, self.program, *self.options, *arguments]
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
            until(lambda: "Recording" in run.err or run.poll() is not None)
            assert "Recording" in run.err, run.err
            yield run
            run.finish()
        finally:
            run.kill()
            run.wait()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())
