"""The walks that begin the manual, typed on the host as they stand, against weston on a device."""
import shlex
import shutil

import pytest
from support.client import Client
from support.desktop import RUNTIME
from support.manual import WALKS, shell_blocks

pytestmark = pytest.mark.device
GAME = "weston-presentation-shm -f"


def steps(title):
    (section,) = [part for part in WALKS.read_text().split("\n## ") if part.startswith(title)]
    return shell_blocks(section)


@pytest.fixture
def shell(desktop_daemon, tmp_path):
    """A shell in `tmp_path`, whose ssh knows the device."""
    desktop_daemon.start_weston()
    _, *options = desktop_daemon.ssh_command()
    (tmp_path / "ssh").write_text(
        f'#!/bin/sh\nexec {shlex.join([shutil.which("ssh"), *options])} "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    client = Client(tmp_path, {"XDG_CACHE_HOME": str(tmp_path)})
    client.env["PATH"] = f"{tmp_path}:{client.env['PATH']}"
    return client.using("bash", "-ec")


def freeze(game):
    return f"kill -STOP {game.pid}; sleep 0.6; kill -CONT {game.pid}"


def test_why_a_game_stutters(desktop_daemon, shell):
    (record_and_explain,) = steps("Why does my game stutter")
    game = desktop_daemon.start_client(GAME)
    desktop_daemon.start("until ringtap status | grep running; do sleep 0.3; done; sleep 1;"
                         + freeze(game))
    assert "stopped: weston-presenta was stopped by bash" in shell.run(record_and_explain).out
    assert (shell.folder / "stutter.html").stat().st_size


def test_the_mornings_hitches(desktop_daemon, shell):
    evening, morning = steps("Leave it on")
    game = desktop_daemon.start_client(GAME)
    shell.run(evening)
    desktop_daemon.run(f"sleep 2; {freeze(game)}")
    desktop_daemon.until("ringtap status | grep saved")
    assert "weston-presenta was stopped by bash" in shell.run(morning).out
    assert "./device_night_" in (shell.folder / "night/index.html").read_text()
    assert "night" not in desktop_daemon.out("ringtap status")


def test_a_slower_build_fails_both_gates(desktop_daemon, shell):
    record, limits, comparison = steps("Gate a build")
    for build, options in [("main", ""), ("branch", "-d 40")]:
        desktop_daemon.write(f"/opt/{build}/game", f"""#!/bin/sh
            export XDG_RUNTIME_DIR={RUNTIME} WAYLAND_DISPLAY=wayland-1
            stdbuf -oL {GAME} {options} | head -n 120 >/dev/null""")
    desktop_daemon.run("chmod +x /opt/*/game")
    shell.run(record)
    assert "fps" in shell.run(limits, status=3).out
    shell.run(comparison, status=3)
    assert "worse" in (shell.folder / "verdict.md").read_text().lower()
