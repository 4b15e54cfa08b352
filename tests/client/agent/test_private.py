"""A machine with no bus, or no ringtapd on it; and the static programs."""
import os
import shutil
import signal
import socket
import struct

import pytest

from support import analysis
from support.client import AS_NOBODY, Client, is_running, markers
from support.daemon import TRACEFS, wait_for
from support.paths import BUILD


def daemon_pid(state):
    """Of the private daemon, or None."""
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(state / "run/socket")) != 0:
            return None
        return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


@pytest.fixture
def state(tracefs, short_path):
    yield short_path / "state"
    if pid := daemon_pid(short_path / "state"):
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not is_running(pid))


@pytest.fixture
def alone(state, folder):
    return Client(folder, {"RINGTAP_STATE_DIR": str(state)})


def test_record_runs_a_daemon_that_leaves_nothing_behind(alone, state):
    with alone.recording("record", "--name", "own", "-o", "a.dat") as run:
        pid = daemon_pid(state)
        manifest = (state / "run/captures/own/manifest").read_text()
        [instance] = [path for path in (TRACEFS / "instances").iterdir()
                      if f"= {path.name}\n" in manifest]
        alone.run("mark", "own", "private")
        os.killpg(run.pid, signal.SIGINT)
    assert "private" in markers(alone.folder / "a.dat")
    wait_for(lambda: not is_running(pid))
    assert not instance.exists() and not list(state.glob("*/captures/*"))


def test_a_bus_without_ringtapd_is_like_none(alone, state, bus):
    alone.run("start", "--name", "own", env={"DBUS_SYSTEM_BUS_ADDRESS": bus.address})
    assert daemon_pid(state) and alone.report("fetch", "own")["events"] > 0


def test_clients_that_start_together_share_one_daemon(alone):
    for run in [alone.start("start", "--name", f"c{n}", "-s", "markers") for n in range(4)]:
        run.finish()
    assert sorted(row["name"] for row in alone.report("status")) == ["c0", "c1", "c2", "c3"]


def test_record_restarts_a_daemon_that_was_killed(alone, state):
    with alone.recording("record", "--name", "own", "-s", "markers", "-o", "a.dat") as run:
        alone.run("mark", "own", "before")
        os.kill(daemon_pid(state), signal.SIGKILL)
        wait_for(lambda: "lost ringtapd" in run.err and daemon_pid(state))
        run.terminate()
    assert "before" in markers(alone.folder / "a.dat")


def test_without_root_it_says_what_to_do(alone, short_path):
    short_path.chmod(0o755)
    nobody = alone.using(*AS_NOBODY, shutil.copy(BUILD / "ringtap", short_path))
    assert "needs root: use sudo" in nobody.run("status", status=1).err


def test_a_daemon_that_cannot_start_gives_its_cause(alone, state):
    state.write_text("not a folder")
    said = alone.run("record", status=1).err
    assert "a private one did not start" in said and str(state) in said and alone.files() == []


def test_the_static_programs_record_a_device_that_has_nothing_else(alone, state, dropbear,
                                                                   tmp_path):
    root = tmp_path / "root"
    shutil.copytree(BUILD / "static", root / "my tools")
    enter = tmp_path / "enter"
    enter.write_text(f"""#!/usr/bin/env -S unshare --mount sh -e
        for shared in /proc /sys /dev {state.parent}; do
            mkdir -p {root}$shared
            mount --rbind $shared {root}$shared
        done
        exec /usr/sbin/chroot {root} '/my tools/ringtap' "$@"\n""")
    enter.chmod(0o755)
    remote = alone.through(dropbear)
    remote.command += ["--remote-program", enter]

    with remote.recording("record", "-o", "a.pftrace", status=1) as run:
        assert os.readlink(f"/proc/{daemon_pid(state)}/exe").endswith("/my tools/ringtapd")
        dropbear.wire.cut()
    alone.follow_advice(run)
    assert alone.files() == ["a.pftrace"]
    remote.run("record", "-t", "100ms", "-o", "a.dat")
    assert analysis.report("info", alone.folder / "a.dat")["counts"]["sched_switch"] > 0
