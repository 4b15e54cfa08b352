"""The commands that work on a capture that stays in the daemon."""
import os
import random
import re
import shutil
import subprocess

import pytest

from support import analysis
from support.client import AS_NOBODY, markers, ping_pong
from support.paths import BUILD


def test_a_capture_from_start_to_release(client):
    name = client.run("start", "-s", "markers").out.removesuffix("\n")
    for text in ("one", "two"):
        client.run("mark", name, text)
        client.run("fetch", name, "-o", f"{text}.dat")
    assert markers(client.folder / "one.dat", "one|two") == ["one"]
    assert markers(client.folder / "two.dat", "one|two") == ["one", "two"]
    assert re.search(rf"^{name} +running +ring ", client.run("status").out, re.MULTILINE)

    assert client.report("stop", name)["state"] == "stopped"
    assert re.search(r"stopped .* requested; kept for \d", client.run("stop", name).out)
    assert client.report("fetch", name)["file"].startswith(f"{name}-20")
    client.run("release", name)
    assert client.run("status").out == "No captures.\n"


@pytest.mark.parametrize("command", ["stop x", "fetch x", "release x", "mark x y", "trigger x y",
                                     "status x", "list x"])
def test_an_unknown_name_is_an_error(client, command):
    assert "'x'" in client.run(*command.split(), status=1).err and client.files() == []


def test_start_reports_and_refuses_a_name_in_use(client):
    report = client.report("start", "--name", "own", "-s", "kgsl", "-e", "sched:sched_sw*")
    assert report["name"] == "own" and "sched:sched_switch" in report["enabled"]
    assert "kgsl:adreno_gpu_fault" in report["missing"]
    assert "'own'" in client.run("start", "--name", "own", status=1).err
    done = client.run("start", "--name", "own", "--replace", "-s", "markers,kgsl")
    assert done.out == "own\n" and "lacks kgsl:" in done.err


def test_list_shows_what_the_device_has(client):
    assert re.search(r"^kgsl +0 of [1-9]", client.run("list").out, re.MULTILINE)
    assert re.search(r"available: .*sched:sched_switch", client.run("list", "sched").out)
    assert [row["name"] for row in client.report("list", "irq", "sched")] == ["irq", "sched"]


def test_the_ending_picks_the_format(client):
    client.run("start", "--name", "own", "-s", "markers")
    client.run("mark", "own", "B|1|kept")
    client.run("stop", "own")
    starts = {"a.dat": b"\x17\x08Dtracing6", "a.dat.zst": b"\x28\xb5\x2f\xfd", "a.pftrace": b"\n",
              "a.txt": b"# tracer", "a.json": b"{", "a.html": b"<!DOCTYPE html>", "a.zip": b"PK"}
    for name, start in starts.items():
        client.run("fetch", "own", "-o", name)
        assert (client.folder / name).read_bytes().startswith(start), name
    assert client.files() == sorted(starts)
    assert subprocess.check_output(["zstdcat", client.folder / "a.dat.zst"]) == \
        (client.folder / "a.dat").read_bytes()
    client.run("fetch", "own", "--with-text", "-o", "a.html")
    assert "tracing_mark_write: B|1|kept" in (client.folder / "a.html").read_text()


def test_limits_keep_the_newest_events(client):
    client.run("start", "--name", "own", "-s", "sched")
    client.run("mark", "own", "old")
    ping_pong()
    client.run("mark", "own", "new")
    client.run("stop", "own")
    whole = client.report("fetch", "own", "-o", "whole.dat.zst")
    for name, limit in (("a.dat", 1 << 20), ("a.dat.zst", whole["size"] // 2)):
        assert client.report("fetch", "own", "--max-size", limit, "-o", name)["size"] <= limit
        plain = analysis.convert(client.folder / name, client.folder / "plain.dat")
        assert markers(plain, "old|new") == ["new"]
    last = client.report("fetch", "own", "--last", "5ms", "-o", "last.dat")
    assert (last["start_ns"], last["end_ns"]) == (whole["end_ns"] - 5_000_000, whole["end_ns"])
    assert analysis.report("info", client.folder / "last.dat")["events"] == last["events"]


def test_a_vanished_reader_costs_no_data(client):
    client.run("start", "--name", "own", "-s", "sched")
    ping_pong()
    run = client.start("fetch", "own", "-o", "-", stdout=subprocess.PIPE, status=1)
    run.stdout.read(10)
    run.stdout.close()
    assert "Broken pipe" in run.finish().err
    assert client.report("fetch", "own", "-o", "a.dat")["events"] > 10000


@pytest.mark.parametrize("options", ["--format dat", "--format dat.zst --max-size 1G"])
def test_a_daemon_that_dies_during_a_fetch_is_an_error(client, daemon, options):
    client.run("start", "--name", "own", "-e", "ftrace:print")
    # Enough, even when compressed, to fill every pipe on the way.
    with open(daemon.instance("own") / "trace_marker", "wb", buffering=0) as marker:
        for _ in range(6000):
            marker.write(random.randbytes(450).hex().encode())
    run = client.start("fetch", "own", *options.split(), "-o", "-", stdout=subprocess.PIPE,
                       status=1)
    run.stdout.read(10)
    daemon.kill()
    run.stdout.read()
    assert "cut the transfer short" in run.finish().err


def test_a_user_outside_the_group_is_told_what_to_do(client, short_path):
    short_path.chmod(0o755)
    nobody = client.using(*AS_NOBODY, shutil.copy(BUILD / "ringtap", short_path))
    assert "group 'ringtap'" in nobody.run("status", status=1).err


def test_every_command_has_help(client):
    commands = re.findall(r"^  (\w+) ", client.run("--help").out, re.MULTILINE)
    assert {"record", "trigger", "frames"} <= set(commands)
    for command in commands:
        assert client.run("help", command).out.startswith(f"Usage: ringtap {command} ")
    assert "unknown command 'recrod'" in client.run("recrod", status=2).err


def test_a_fetch_gives_way_to_others_and_a_recorded_command_does_not(client, daemon):
    ours = os.getpriority(os.PRIO_PROCESS, 0)
    assert client.run("record", "-o", "a.dat", "--", "nice").out == f"{ours}\n"
    daemon.start(name="c", sets=["markers"])
    for number in range(200):  # more than a pipe holds
        daemon.mark("c", f"{number:1000}")
    with client.start("fetch", "c", "-o", "-", stdout=subprocess.PIPE) as fetch:
        fetch.stdout.read(1)
        assert os.getpriority(os.PRIO_PROCESS, fetch.pid) == max(ours, 10)
        fetch.stdout.read()
