"""`ringtap record` against the real daemon and kernel."""
import json
import os
import re
import shutil
import signal
import sys
import time

import pytest

from support import analysis
from support.client import PING_PONG, Terminal, is_running, markers, ping_pong
from support.daemon import TRACEFS, report_text, wait_for
from support.paths import BUILD

QUIET = ("-s", "markers")


def test_a_timed_recording_is_summed_up_and_leaves_no_capture(client):
    said = client.run("record", "-t", "300ms").err
    [name] = client.files()
    assert re.fullmatch(r"ringtap-\d{8}-\d{6}\.dat", name) and f"Wrote {name} (" in said
    assert re.search(r"interval +\d.*\n +events +[1-9]\d*\n +lost +0\n", said)
    assert "sched_switch" in report_text(client.folder / name)
    assert client.report("status") == []
    # The default asks only for the GPUs that are there.
    assert "amdgpu:" not in said or (TRACEFS / "events/amdgpu").exists()


def test_the_json_summary_agrees_with_the_file(client):
    summary = client.report("record", "-t", "200ms", "-s", "sched,kgsl", "-o", "a.dat")
    info = analysis.report("info", client.folder / "a.dat")
    assert (summary["file"], summary["format"], summary["reason"]) == ("a.dat", "dat", "duration")
    assert summary["size"] == (client.folder / "a.dat").stat().st_size
    assert summary["lost"] == info["lost"] == 0
    assert summary["events"] == info["events"]
    assert summary["end_ns"] - summary["start_ns"] >= 190_000_000
    assert "kgsl:adreno_cmdbatch_queued" in summary["missing"]


def test_loss_is_stated(client, daemon):
    with client.recording("record", "--name", "own", "--cpu-buffer", "8K", "-s", "sched",
                          "-o", "a.dat") as run:
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            ping_pong()
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        run.terminate()
    lost = analysis.report("info", client.folder / "a.dat")["lost"]
    assert lost > 0 and f"lost      {lost}; a larger --cpu-buffer" in run.err


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])
def test_a_signal_stops_and_saves(client, name):
    with client.recording("record", *QUIET, "--name", "own", "-o", "a.dat") as run:
        client.run("mark", "own", "before the signal")
        # Twice, and to the whole group, as a closing terminal and timeout(1) send it.
        for _ in range(2):
            os.killpg(run.pid, getattr(signal, name))
    assert "before the signal" in markers(client.folder / "a.dat")
    assert client.report("status") == []


def test_a_terminal_gets_a_live_line_and_progress(client):
    with Terminal(client, "record", "-s", "sched", "-o", "a.dat") as terminal:
        terminal.expect(r"\r0:00 .* held +\d+ events +0 lost")
        terminal.type("\x03")
        terminal.expect(r"\rSaving: .* of .*%\).*\r +\rWrote a\.dat")
    assert "\r" not in client.run("record", *QUIET, "-t", "10ms", "-o", "a.dat").err


def test_under_nohup_a_hang_up_changes_nothing(client):
    with client.under("nohup").recording("record", *QUIET, "--name", "own", "--json") as run:
        run.send_signal(signal.SIGHUP)
        client.run("stop", "own")
    assert json.loads(run.out)["reason"] == "requested"


@pytest.mark.parametrize("prefix", [
    "env", "nohup", "env --ignore-signal=INT,QUIT,PIPE,CHLD,XFSZ", "env --block-signal=HUP,USR2"])
def test_the_command_inherits_signals_as_it_would_without_us(client, prefix):
    show = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    recorded = client.under(*prefix.split()).run("record", *QUIET, "-o", "a.dat", "--", *show)
    assert recorded.out == client.using(*prefix.split()).run(*show).out


def test_under_nohup_the_command_outlives_a_hang_up(client):
    script = "kill -HUP 0; exit 6"
    client.under("nohup").run("record", *QUIET, "-o", "a.dat", "--", "sh", "-c", script, status=6)


def test_a_command_that_was_made_deaf_to_our_signal_is_ended_by_another(client):
    with client.under("env", "--ignore-signal=INT").recording(
            "record", *QUIET, "--json", "--", "sh", "-c", "echo ready; exec sleep 600") as run:
        wait_for(lambda: "ready" in run.err)
        run.send_signal(signal.SIGINT)
    assert json.loads(run.out)["command_status"] == 128 + signal.SIGTERM


def test_ctrl_c_reaches_the_command_once_and_the_trace_is_saved(client):
    script = """trap 'caught=$((caught + 1))' INT; echo ready
        until [ "$caught" ]; do sleep 0.1; done; sleep 0.3; exit $((8 + caught))"""
    with Terminal(client, "record", *QUIET, "-o", "a.dat", "--", "sh", "-c", script,
                  status=9) as terminal:
        terminal.expect("ready")
        terminal.type("\x03")
        terminal.expect(r"Wrote a\.dat")


def test_the_command_starts_once_events_flow_and_gives_its_status(client):
    done = client.run("record", "-s", "sched", "--follow", "--json", "-o", "a.dat", "--",
                      "sh", "-c", "echo $$; exit 7", status=7)
    assert json.loads(done.out)["command_status"] == 7
    report = report_text(client.folder / "a.dat")
    [pid] = re.findall(r"^\d+$", done.err, re.MULTILINE)
    assert re.findall(r"sched_process_exec: +filename=\S*/(\S+) pid=(\d+)", report) == [("sh", pid)]


def test_the_command_has_our_streams(client):
    with open(__file__) as source:
        done = client.run("record", "-q", *QUIET, "-o", "a.dat", "--", "head", "-1", stdin=source)
    assert done.out == f'"""{__doc__}"""\n' and done.err == ""


def test_a_command_that_outlasts_the_time_is_ended(client):
    done = client.run("record", *QUIET, "-t", "200ms", "-o", "a.dat", "--",
                      "sh", "-c", "echo $$; exec sleep 600")
    assert not is_running(int(done.out)) and client.files() == ["a.dat"]


def test_a_command_is_left_to_finish_when_the_store_is_full(client):
    done = client.run("record", "-s", "sched", "--mode", "fill", "-b", "16K", "-o", "a.dat", "--",
                      "sh", "-c", '"$@"; sleep 0.2; exit 5', "-", *PING_PONG, status=5)
    assert "the capture stopped early: full" in done.err and client.files() == ["a.dat"]


@pytest.mark.parametrize("arguments, status, cause", [
    ("-- no-such-program", 127, "cannot run 'no-such-program'"),
    ("-e sched:sched_swich -- touch ran", 1, "sched_switch"),
    ("-s shed", 1, "sched"),
    ("-o missing/a.dat", 1, "cannot write 'missing/a.dat'"),
    ("-o missing/a.html", 1, "cannot write 'missing/a.html'"),
    ("-o a.doc", 2, "names no format"),
    ("-t soon", 2, "--time"),
    ("--mode circle", 2, "ring, fill, stream"),
    ("--follow", 2, "needs a command"),
    ("--json -o -", 2, "both need standard output"),
    ("--profile missing.conf", 1, "missing.conf"),
])
def test_mistakes_leave_nothing_behind(client, arguments, status, cause):
    assert cause in client.run("record", *arguments.split(), status=status).err
    assert client.files() == [] and client.report("status") == []


def test_standard_output_holds_the_trace_alone(client):
    with open(client.folder / "out.dat", "wb") as out:
        done = client.run("record", "-s", "sched", "-o", "-", "--", "echo", "noise", stdout=out)
    assert "noise\n" in done.err
    assert analysis.report("info", client.folder / "out.dat")["counts"]["sched_process_exec"] >= 1


@pytest.mark.parametrize("name", ["a.dat", "a.html"])
def test_under_sudo_the_file_is_the_callers(client, name):
    client.run("record", *QUIET, "-t", "10ms", "-o", name,
               env={"SUDO_UID": "1234", "SUDO_GID": "5678"})
    status = (client.folder / name).stat()
    assert (status.st_uid, status.st_gid) == (1234, 5678) and client.files() == [name]


def test_a_failed_write_keeps_the_old_file_and_the_capture(client):
    (client.folder / "a.dat").write_text("old")
    limited = client.under("prlimit", "--fsize=4096")
    done = limited.run("record", "-s", "sched", "-t", "10ms", "-o", "a.dat", status=1)
    assert "cannot write 'a.dat'" in done.err
    assert client.files() == ["a.dat"] and (client.folder / "a.dat").read_text() == "old"
    client.follow_advice(done)
    assert analysis.report("info", client.folder / "a.dat")["events"] > 0


def test_a_killed_client_stops_its_capture_and_its_command(client):
    with client.recording("record", *QUIET, "-o", "a.dat", "--", "sh", "-c",
                          "echo $$; exec sleep 600", status=-signal.SIGKILL) as run:
        command = int(wait_for(lambda: run.out))
        run.kill()
    wait_for(lambda: client.report("status")[0]["reason"] == "caller gone")
    wait_for(lambda: not is_running(command))
    assert client.files() == []


def test_another_client_can_stop_it(client):
    with client.recording("record", *QUIET, "--name", "own", "--json", "-o", "a.dat") as run:
        client.run("stop", "own")
    assert json.loads(run.out)["reason"] == "requested" and client.files() == ["a.dat"]


def test_it_outlasts_a_crash_of_the_daemon(client, daemon):
    with client.recording("record", *QUIET, "--name", "own", "-o", "a.dat") as run:
        client.run("mark", "own", "before")
        daemon.kill()
        daemon.launch()
        client.run("mark", "own", "after")
        run.terminate()
    assert {"before", "after"} <= set(markers(client.folder / "a.dat"))


def test_a_failed_conversion_keeps_the_trace(client, tmp_path):
    alone = client.using(shutil.copy(BUILD / "ringtap", tmp_path))
    arguments = ("record", "-s", "sched", "-t", "10ms", "-o", "a.html")
    done = alone.run(*arguments, env={"PATH": str(tmp_path)}, status=1)
    assert "needs ringtap-analysis" in done.err and "Recording" not in done.err

    shutil.copy("/bin/false", tmp_path / "ringtap-analysis")
    assert "kept as 'a.html.raw.dat'" in alone.run(*arguments, status=1).err
    assert client.files() == ["a.html.raw.dat"]
    assert "sched_switch" in report_text(client.folder / "a.html.raw.dat")


def test_a_profile_gives_what_no_flag_does(client):
    (client.folder / "p.conf").write_bytes(b"[capture]\r\nname = kept\r\nSets = markers\r\ntime=1h")
    summary = client.report("record", "--profile", "p.conf", "-t", "10ms", "-o", "a.dat")
    assert (summary["name"], summary["reason"]) == ("kept", "duration")
    assert "sched_switch" not in analysis.report("info", client.folder / "a.dat")["counts"]


def test_samples_arrive_with_their_names(client):
    client.run("record", "--sample", "--follow", *QUIET, "-o", "a.dat", "--",
               sys.executable, "-c", "for _ in range(5_000_000): pass")
    functions = analysis.report("flame", client.folder / "a.dat")["functions"]
    assert "_PyEval_EvalFrameDefault" in [function["name"] for function in functions]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP])
def test_capture_trace_sh_records_for_gpuvis_and_logs_what_is_missing(client, how):
    log = client.folder / "out.log"
    log.write_text("earlier\n")
    run = client.using(BUILD / "compat/capture_trace.sh").start("out", "1024")
    try:
        wait_for(lambda: "Recording" in log.read_text() or run.poll() is not None)
        assert [status["mode"] for status in client.report("status")] == ["stream"]
    finally:
        run.send_signal(how)
    assert run.finish().err == "" and client.files() == ["out", "out.log"]
    assert re.match(r"earlier\n.*Wrote out .*missing .*kgsl:", log.read_text(), re.DOTALL)

    trace = (client.folder / "out").read_bytes()
    assert trace.startswith(b"\x17\x08Dtracing6\0") and b"[mono_raw]" in trace
    seconds = re.search(r" (\d+)\.\d+: +sched_waking:", report_text(client.folder / "out"))[1]
    assert abs(int(seconds) - time.time()) < 600


@pytest.mark.parametrize("ending", ["dat", "txt"])
def test_redact_keeps_the_commands_name_out_of_the_file(client, tmp_path, ending):
    program = shutil.copy("/bin/sleep", tmp_path / "my-own-diary")
    for name, options in [("plain", []), ("redacted", ["--redact"])]:
        client.run("record", "-s", "sched", *options, "-o", f"{name}.{ending}", "--", program, "0")
        assert (b"my-own-diary" in (client.folder / f"{name}.{ending}").read_bytes()) == (
            not options)
