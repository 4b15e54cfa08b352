"""--ssh, through real OpenSSH and Dropbear servers whose shell prints a banner."""
import json
import re
import shutil
import signal
import subprocess

import pytest

from support import analysis
from support.client import PING_PONG, TIMEOUT, Terminal, is_running, markers, ping_pong
from support.daemon import wait_for
from support.debian import tool
from support.paths import BUILD

AWKWARD = ["a b", "", "$(touch hit)", "`touch hit`", "'\"\\", "; touch hit", "*", "new\nline", "é"]


@pytest.fixture(params=["openssh", "dropbear"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("kind", ["openssh", "dropbear"])
def test_ctrl_c_saves_through_either_ssh(client, server, kind):
    remote = client.through(server, kind)
    with Terminal(remote, "record", "--name", "own", "-s", "markers", "-o", "a.dat") as terminal:
        terminal.expect(r"\r0:00 .* held")
        client.run("mark", "own", "from afar")
        terminal.type("\x03")
        terminal.expect("Wrote a.dat")
    assert "from afar" in markers(client.folder / "a.dat")
    assert len(server.wire.connections) == 1 and client.report("status") == []


def test_a_trace_arrives_compressed_and_unchanged(client, server):
    client.run("start", "--name", "own", "-s", "sched")
    ping_pong()
    client.run("stop", "own")
    client.run("fetch", "own", "-o", "near.dat")
    summary = client.through(server).report("fetch", "own")
    assert re.fullmatch(r"own-device-\d{8}-\d{6}\.dat", summary["file"])
    trace = (client.folder / summary["file"]).read_bytes()
    assert trace == (client.folder / "near.dat").read_bytes()
    assert server.wire.downloaded < len(trace) / 3


def test_arguments_arrive_as_text(client, server):
    done = client.through(server).run(
        "record", "-q", "-s", "markers", "-o", "a.dat", "--",
        "sh", "-c", 'printf "%s\\0" "$SSH_CONNECTION" "$@"; echo aside >&2; exit 3', "-",
        *AWKWARD, b"\xff", status=3)
    connection, *words = done.out.split("\0")
    assert connection.startswith("127.0.0.1 ") and words == [*AWKWARD, "\udcff", ""]
    assert done.err == "aside\n" and not (server.home / "hit").exists()


def test_each_command_works_over_one_connection(client, remote, openssh):
    text = "$(touch hit) 'a' \"b\""
    assert remote.run("start", "--name", "own", "-s", "markers").out == "own\n"
    remote.run("mark", "own", text)
    assert remote.report("status")[0]["state"] == "running"
    assert remote.report("list") == client.report("list")
    assert remote.report("stop", "own")["state"] == "stopped"
    remote.run("fetch", "own", "-o", "a.txt")
    remote.run("release", "own")
    assert f"tracing_mark_write: I|0|{text}\n" in (client.folder / "a.txt").read_text()
    assert len(openssh.wire.connections) == 7 and client.report("status") == []


def test_the_devices_end_creates_no_file(remote, openssh, tmp_path_factory):
    log = tmp_path_factory.mktemp("strace") / "log"
    program = openssh.home / "watched ringtap"
    program.write_text(f'#!/bin/sh\nexec strace -f -o {log} -e trace=%file ringtap "$@"')
    program.chmod(0o755)
    remote.run("--remote-program", "~/watched ringtap", "record", "-t", "10ms", "-o", "a.html")
    calls = log.read_text()
    assert "openat(" in calls and not re.search("O_CREAT|O_TMPFILE|mkdir", calls)


def test_a_dropped_connection_stops_the_capture_and_keeps_it(client, server):
    remote = client.through(server)
    with remote.recording("record", "--name", "own", "-s", "markers", "-o", "my trace.dat", "--",
                          "sh", "-c", "echo $$; exec sleep 600", status=1) as run:
        command = int(wait_for(lambda: run.out))
        client.run("mark", "own", "precious")
        server.wire.cut()
    assert "the connection to device dropped" in run.err and re.search(r"kept for \d", run.err)
    wait_for(lambda: client.report("status")[0]["state"] == "stopped" and not is_running(command))
    assert client.files() == []
    client.follow_advice(run)
    assert "precious" in markers(client.folder / "my trace.dat")


@pytest.mark.parametrize("name", ["a.dat", "a.json"])
def test_a_cut_transfer_is_an_error_and_keeps_the_old_file(client, remote, openssh, name):
    (client.folder / name).write_text("old")
    openssh.wire.reset(cut_after=100_000)
    done = remote.run("record", "-s", "sched", "-o", name, "--", *PING_PONG, status=1)
    assert "dropped" in done.err
    assert client.files() == [name] and (client.folder / name).read_text() == "old"
    openssh.wire.reset()
    client.follow_advice(done)
    assert analysis.report("info", client.folder / name)["events"] > 10000


def test_a_wrong_remote_program_gets_advice(client, server):
    done = client.through(server).run("--remote-program", "absent", "status", status=1)
    assert "device has no 'absent'" in done.err and "brings itself" in done.err


def test_a_refused_login_is_not_blamed_on_ringtap(client, openssh):
    client.through(openssh)
    command = [*openssh.ssh_command(), "-oPubkeyAuthentication=no"]
    done = client.run("--ssh", "device", "--ssh-command", " ".join(command), "status", status=1)
    assert "Permission denied" in done.err and "could not log in to device" in done.err


def test_ssh_can_ask_for_a_passphrase(remote, openssh, tmp_path):
    key = shutil.copy(openssh.folder / "key", tmp_path)
    tool("ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", key)
    config = (openssh.folder / "config").read_text().replace("BatchMode yes", "")
    (tmp_path / "config").write_text(config.replace(str(openssh.folder / "key"), key))
    arguments = ("--ssh", "device", "--ssh-command", f"ssh -F {tmp_path}/config", "status")
    with Terminal(remote.using(BUILD / "ringtap"), *arguments) as terminal:
        terminal.expect("passphrase.*: ")
        terminal.type("open sesame\n")
        terminal.expect("No captures")
    with Terminal(remote.using(BUILD / "ringtap"), *arguments, status=1) as terminal:
        terminal.expect("passphrase.*: ")
        terminal.type("\x03")
        terminal.expect("interrupted")
        wait_for(terminal.echoes)


def test_a_second_ctrl_c_gives_up_on_a_silent_connection(client, remote, openssh):
    with remote.recording("record", "-s", "markers", "-o", "a.dat", status=1) as run:
        with openssh.wire.silence:
            wait_for(lambda: run.send_signal(signal.SIGINT) or run.poll() is not None)
    assert "interrupted" in run.err and client.files() == []
    client.follow_advice(run)
    assert client.files() == ["a.dat"]


def test_both_sides_notice_silence_and_neither_mistakes_idleness(client, openssh, dropbear):
    idle, silent = client.through(dropbear), client.through(openssh)
    with idle.recording("record", "--name", "idle", "-s", "markers", "-o", "idle.dat") as lasting:
        with silent.recording("record", "--name", "own", "-s", "markers", "-o", "a.dat", "--",
                              "yes", status=1, stdout=subprocess.DEVNULL) as run, \
                openssh.wire.silence:
            run.wait(TIMEOUT)
            wait_for(lambda: client.report("status", "own")[0]["state"] == "stopped")
        assert client.report("status", "idle")[0]["state"] == "running"
        lasting.terminate()
    assert "the connection to device went silent" in run.err
    client.follow_advice(run)
    assert client.files() == ["a.dat", "idle.dat"]


def test_a_key_that_may_only_run_ringtap_serves(client, openssh):
    remote = client.through(openssh)
    with open(openssh.home / ".bashrc", "a") as login:
        print("exec ringtap serve", file=login)
    assert remote.report("status") == []
    assert "runs its own ringtap" in remote.run("uninstall", status=1).err


def test_a_forced_terminal_is_named_as_the_cause(client, openssh):
    client.through(openssh)
    command = [*openssh.ssh_command(), "-tt"]
    done = client.run("--ssh", "device", "--ssh-command", " ".join(command), "status", status=1)
    assert "remove -t" in done.err


def test_another_protocol_is_refused_with_both_versions(remote, openssh):
    program = openssh.home / "future"
    program.write_text(r"#!/bin/sh" "\n" r"printf '\0ringtap-link 2 9.0\n'; cat")
    program.chmod(0o755)
    done = remote.run("--remote-program", program, "status", status=1)
    assert "ringtap 9.0 with protocol 2" in done.err and "upgrade the older one" in done.err


def test_the_ssh_on_the_path_is_the_default(client, openssh):
    client.through(openssh)
    (client.folder / "ssh").write_text(
        f'#!/bin/sh\nexec /usr/bin/{" ".join(openssh.ssh_command())} "$@"')
    (client.folder / "ssh").chmod(0o755)
    done = client.run("--ssh", "device", "status", "--json", env={"PATH": str(client.folder)})
    assert json.loads(done.out) == [] and len(openssh.wire.connections) == 1


@pytest.mark.parametrize("host", ["-V", "a b", "a;b"])
def test_what_is_no_host_name_never_reaches_ssh(client, host):
    done = client.run(f"--ssh={host}", "--ssh-command", "false", "status", status=2)
    assert "is not a host name" in done.err
