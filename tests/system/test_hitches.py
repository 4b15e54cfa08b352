"""Triggers on frames, under weston with unmodified programs."""
import json
import random
import time

import pytest

from support.analysis import report
from support.device_trace import await_saves, saves
from support.paths import ROOT

pytestmark = pytest.mark.device
MS = 10**6
WORDS = "the quick brown fox jumps over a lazy dog".split()


def start_background(device, options=""):
    device.put(ROOT / "init/background.conf", "background.conf")
    device.run(f"ringtap start --name background --profile background.conf {options}")


def clock_ns(device):
    return json.loads(device.out("ringtap fetch background --last 1ms --json -o now.dat"))["end_ns"]


def freezes(device, save, tmp_path):
    """Where the report on a save finds them, and where the save begins."""
    device.run(f"ringtap fetch {save['name']} -o save.dat")
    path = device.get("save.dat", tmp_path / f"{save['name']}.dat")
    found = report("frames", path)
    return ([late for series in [found, *found["others"]] for late in series["late"]
             if late["freeze"]], report("info", path)["covered_start_ns"])


@pytest.mark.long
def test_blinking_and_typing_save_nothing(desktop_daemon):
    device, chance = desktop_daemon, random.Random(1)
    device.start_weston()
    device.write("blink", """#!/bin/bash
        while :; do for cursor in _ ' '; do
            printf '%s\\b' "$cursor"; read -rn1 -t0.6
        done; done""")
    device.run("chmod +x blink")
    terminal = device.start_client("weston-terminal --shell=/tmp/blink", protocol=True)
    terminal.until_logged(r"wl_surface@[0-9]+\.attach", 6)
    start_background(device)
    device.run("ringtap start --name flips --trigger flip:50ms")
    drawn, end = len(terminal.commits_ns()), time.monotonic() + 600
    while time.monotonic() < end:
        for key in " ".join(chance.sample(WORDS, 3)) + "\n":
            device.press(key)
            time.sleep(chance.uniform(0.06, 0.3))
        time.sleep(chance.uniform(1, 5))
    device.run("ringtap stop flips; ringtap stop background")
    assert len(terminal.commits_ns()) - drawn > 600
    assert [save["reason"] for save in saves(device)] == []


@pytest.mark.parametrize("victim, options", [
    ("client", ""),
    pytest.param("client", "-s sched --trigger flip:200ms", marks=pytest.mark.long),
    pytest.param("compositor", "", marks=pytest.mark.long)])
def test_a_stall_and_each_freeze_are_saved_once(desktop_daemon, tmp_path, victim, options):
    device = desktop_daemon
    programs = {"compositor": device.start_weston(),
                "client": device.start_client("weston-presentation-shm -f")}
    pid = programs[victim].pid
    programs["client"].until_logged("p2p", 30)
    start_background(device, f"--before 2s --after 200ms --cooldown 200ms {options}")
    for length_ms in (300, 2000, None):
        earlier = saves(device)
        stopped_ns = clock_ns(device) + 1500 * MS
        thaw = f"sleep {length_ms / 1000}; kill -CONT {pid}" if length_ms else "sleep 5"
        device.run(f"sleep 1.5; kill -STOP {pid}; {thaw}; sleep 0.5")
        await_saves(device, len(earlier) + 1)
        if not length_ms:
            device.run(f"kill -CONT {pid}; sleep 0.5; ringtap stop background")

        # A busy host stalls the emulator too, and the report must bear out those saves as well.
        found = []
        for save in saves(device)[len(earlier):]:
            frozen, start_ns = freezes(device, save, tmp_path)
            assert frozen, save["reason"]
            longest = max(frozen, key=lambda late: late["dur_ns"])
            if longest["dur_ns"] >= (length_ms or 3000) * MS and longest["ts_ns"] > stopped_ns:
                found.append((save["reason"], longest["ts_ns"] - start_ns))
        ((reason, lead_up_ns),) = found
        assert reason.startswith("freeze: ") and reason.endswith("so far") == (not length_ms)
        assert lead_up_ns > 900 * MS
