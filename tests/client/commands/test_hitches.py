"""`ringtap hitches`, and several names for `fetch` and `release`."""
import csv
import json
import os
import re
import shlex
import subprocess
import sys
import time
from datetime import datetime

import pytest

from support.client import Client
from support.daemon import Bus, CallError, Daemon, wait_for
from support.ssh import Server

# Draws 40 frames, spins through one for so many seconds, and draws on.
GAME = """
import os, sys, time
open("/proc/self/comm", "w").write(sys.argv[2])
marker = os.open(sys.argv[1], os.O_WRONLY)
for number in range(60):
    os.write(marker, b"B|%d|frame" % os.getpid())
    end = time.monotonic() + float(sys.argv[3]) * (number == 40)
    while time.monotonic() < end:
        pass
    os.write(marker, b"E|%d" % os.getpid())
    time.sleep(0.016)
"""
WATCH = dict(name="watch", sets=["sched", "markers"], triggers=["slice:frame:250ms"],
             before_ms=2000, after_ms=100, cooldown_ms=0)


def stall(daemon, seconds, name="game"):
    """Returns the name of its save."""
    subprocess.run([sys.executable, "-c", GAME, daemon.instance("watch") / "trace_marker", name,
                    str(seconds)], check=True)
    return daemon.next_signal("Saved")[1]


def save(daemon, reason):
    def accepted():
        try:
            return daemon.trigger("watch", reason) or True
        except CallError as error:
            assert "cooling down" in error.text

    wait_for(accepted)
    return daemon.next_signal("Saved")[1]


def late(rows):
    return [row for row in rows if int(row["dur_ns"]) > 250e6]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_every_save_is_explained_and_ranked(daemon, client, cache):
    assert client.run("hitches").out == "No saves.\n"
    daemon.start(**WATCH)
    began = time.time()
    names = [stall(daemon, 0.4), stall(daemon, 0.9, "<i>=big")]
    rows = late(client.report("hitches"))
    assert [(row["save"], row["series"]) for row in rows] == list(zip(names, ["game", "<i>=big"]))
    for row, seconds in zip(rows, (0.4, 0.9)):
        assert (row["host"], row["kernel"]) == (os.uname().nodename, os.uname().release)
        assert began < datetime.fromisoformat(row["time"]).timestamp() < time.time()
        assert row["lost_ns"] >= (seconds - 0.05) * 1e9 and row["cause"] in ("cpu", "preempted")
    table = late(csv.DictReader(client.run("hitches", "--csv").out.splitlines()))
    assert [(row["save"], int(row["lost_ns"])) for row in table] == \
        [(row["save"], row["lost_ns"]) for row in rows]

    text = client.run("hitches").out
    assert re.match(r"\d hitch(es)?, \d\.\d s lost: <i>=big ", text)
    client.run(*shlex.split(re.search(r"open: +(.*)", text)[1])[1:])
    assert client.files() == [f"{names[1]}.html"]
    time.sleep(1)  # saves are dated in whole seconds
    assert client.report("hitches", "--since", "1ms") == []
    assert len(late(client.report("hitches", "watch", "--since", "2001-01-01"))) == 2

    client.run("release", "watch-*")
    assert client.report("hitches") == [] and not list(cache.rglob("*.json"))
    assert "no capture 'wach'" in client.run("hitches", "wach", status=1).err
    assert "neither an age" in client.run("hitches", "--since", "dawn", status=2).err


def test_a_folder_keeps_the_traces_and_only_new_saves_travel(daemon, client, remote, openssh,
                                                             folder):
    daemon.start(**WATCH)
    stall(daemon, 0.4, "<i>game")
    save(daemon, "<b>by hand")
    remote.run("hitches", "-o", "night")
    assert len(openssh.wire.connections) == 1
    page = (folder / "night/index.html").read_text()
    links = re.findall(r'href="([^"]+)"', page)
    assert links and all((folder / "night" / link).stat().st_size > 50_000 for link in links)
    assert "&lt;i&gt;game" in page and "<i>" not in page and "<b>" not in page

    kept = {path: path.stat().st_mtime_ns for path in folder.glob("night/*.dat.zst")}
    first = openssh.wire.downloaded
    openssh.wire.reset()
    remote.run("hitches", "-o", "night")
    assert len(kept) == 2 and openssh.wire.downloaded < first / 2
    remote.run("release", "watch-*")
    stall(daemon, 0.4, "other")
    rows = remote.report("hitches", "-o", "night")
    assert {row["series"] for row in late(rows)} == {"<i>game", "other"}
    assert all(path.stat().st_mtime_ns == then for path, then in kept.items())
    assert client.report("frames", folder / "night" / late(rows)[0]["trace"])["late"]


def test_a_fan_out_tool_collects_two_devices(tracefs, tmp_path, folder, request):
    config = ""
    for host in ("dut1", "dut2"):
        bus = Bus()
        request.addfinalizer(bus.close)
        daemon = Daemon(bus, tmp_path / f"{host}-state", prefix=(
            "unshare", "--uts", "sh", "-c", f'hostname {host}; exec "$@"', "-"))
        request.addfinalizer(daemon.close)
        server = Server("openssh", tmp_path / host)
        request.addfinalizer(server.close)
        server.log_in_with(Client(folder, {"DBUS_SYSTEM_BUS_ADDRESS": bus.address}).device_env)
        config += (server.folder / "config").read_text().replace("Host device", f"Host {host}")
        daemon.start(**WATCH)
        stall(daemon, 0.4)
    (tmp_path / "config").write_text(config)
    client = Client(folder)
    client = client.using(*client.command, "--ssh-command", f"ssh -F {tmp_path}/config")
    client.under("pdsh", "-S", "-R", "exec", "-w", "dut[1-2]").run("--ssh", "%h", "hitches", "-o",
                                                                   "lab")
    rows = csv.DictReader(client.run("--ssh", "dut1", "hitches", "-o", "lab", "--csv").out
                          .splitlines())
    assert [row["host"] for row in late(rows)] == ["dut1", "dut2"]


@pytest.mark.long
def test_a_thousand_saves_take_little_memory(daemon, client):
    daemon.start(name="watch", sets=["markers"], before_ms=1, after_ms=0, cooldown_ms=0)
    for number in range(1000):
        save(daemon, f"number {number}")
    done = client.under("/usr/bin/time", "-f", "%M").run("hitches", "--json")
    assert len(json.loads(done.out)) == 1000 and int(done.err.split()[-1]) < 64 << 10


def test_the_mildest_saves_go_first_and_are_counted(daemon, client):
    daemon.start(**WATCH | dict(sets=["markers"], idle_gap_ms=5000, before_ms=100))
    worst = stall(daemon, 1.2)
    quota = int(daemon.captures()[worst]["held_bytes"] * 2.5)
    daemon.start(**WATCH | dict(sets=["markers"], idle_gap_ms=5000, before_ms=100, replace=True,
                                saved_bytes=quota, cooldown_ms=0))
    mild, newest = stall(daemon, 0.3), stall(daemon, 0.6)
    assert {worst, mild, newest} & set(daemon.captures()) == {worst, newest}
    assert daemon.captures()["watch"]["dropped_saves"] == 1

    daemon.start(name="watch", replace=True, sets=["markers"], after_ms=0, cooldown_ms=3600_000)
    save(daemon, "first")
    with pytest.raises(CallError):
        daemon.trigger("watch", "too soon")
    assert daemon.captures()["watch"]["skipped_hits"] == 1
    assert "skipped 1 hit" in client.run("hitches").err + client.run("status").out


def test_fetch_and_release_take_several_names_and_globs(daemon, client, folder):
    for name in ("a1", "a2", "b", "c"):
        daemon.start(name=name, sets=["markers"])
        daemon.mark(name, name)
    summaries = client.report("fetch", "a*", "b", "a1", "-o", "out")
    assert [each["name"] for each in summaries] == ["a1", "a2", "b"]
    assert sorted(folder.glob("out/*")) == [folder / each["file"] for each in summaries]
    assert "takes a folder" in client.run("fetch", "a*", "-o", "one.dat", status=2).err
    assert "z*" in client.run("release", "z*", status=1).err
    assert "absent" in client.run("release", "a?", "absent", "b", status=1).err
    assert list(daemon.captures()) == ["c"]
