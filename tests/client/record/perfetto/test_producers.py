"""Perfetto's producers beside our capture, with the real traced, perfetto and Chromium."""
import bisect
import os
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from support import analysis, trace_processor
from support.client import Client, is_running
from support.daemon import wait_for
from support.paths import BUILD
from support.peers import peer
from support.producers import chromium, started

MS = 1_000_000
SCHEDULED = "SELECT count(*) FROM sched"
CONFIGURATION = "SELECT str_value FROM metadata WHERE name = 'trace_config_pbtxt'"


def share_while_running(starts, runs, shift):
    """Of the slices, moved by `shift`, those that begin while their thread is on a CPU."""
    count = 0
    for thread, ts in starts:
        at = bisect.bisect(runs[thread], (ts + shift,))
        count += at > 0 and ts + shift <= runs[thread][at - 1][1]
    return count / len(starts)


@pytest.mark.browser
def test_chromiums_slices_line_up_with_our_scheduling_through_ssh(remote, tools):
    summary = remote.report(
        "record", "--follow", "-s", "sched", "--category", "chrome.top*",
        "--no-category", "chrome.toplevel.flow", "-o", "a.pftrace", "--", *chromium(tools))
    assert summary["perfetto"]["track_events"] > 0 and remote.files() == ["a.pftrace"]
    assert len(started(tools, "traced")) == 1 and not any(map(is_running, started(tools)))

    starts, scheduled, categories = trace_processor.queries(
        remote.folder / "a.pftrace",
        """SELECT tid, slice.ts FROM slice JOIN thread_track ON track_id = thread_track.id
           JOIN thread USING (utid) WHERE category = 'toplevel' AND thread.name = 'CrBrowserMain'
           OR category = 'toplevel' AND thread.name = 'Chrome_IOThread'""",
        """SELECT tid, ts, dur FROM sched JOIN thread USING (utid)
           WHERE thread.name IN ('CrBrowserMain', 'Chrome_IOThread') AND dur > 0 ORDER BY ts""",
        "SELECT DISTINCT category FROM slice")
    assert not {("toplevel.flow",), ("navigation",), ("v8",)} & set(categories)
    runs = defaultdict(list)
    for thread, ts, duration in scheduled:
        runs[thread].append((ts, ts + duration))
    early, aligned, late = (share_while_running(starts, runs, shift) for shift in (-MS, 0, MS))
    # Not all, since some kernels leave a few switches out. The threads mostly run in short bursts,
    # so an error of 1 ms is plain.
    assert len(starts) > 100 and aligned > 0.95 and max(early, late) < 0.75


def test_record_cros_trace_stops_only_what_it_started(client, tools):
    theirs = [subprocess.Popen([peer("bin/traced")], env=client.env, stderr=subprocess.DEVNULL)]
    try:
        wait_for((tools / "consumers").exists)
        theirs.append(subprocess.Popen(
            [peer("bin/perfetto"), "-t", "10m", "-o", os.devnull, "sched/sched_switch"],
            env=client.env, stderr=subprocess.DEVNULL))
        old_tool = client.using(BUILD / "compat/record_cros_trace")
        with old_tool.recording("--gpu", "--write-args", "title", "mesa") as run:
            run.send_signal(signal.SIGUSR1)
        assert [process.poll() for process in theirs] == [None, None]
    finally:
        for process in reversed(theirs):
            process.terminate()
            process.wait()
    assert not started(tools, "traced") and len(started(tools, "pps-producer")) == 1
    assert not any(map(is_running, started(tools)))
    assert "no gpu_counters: no producer offers them" in run.err
    assert "no track_events: no program was connected" in run.err
    assert (client.folder / "title").read_text() == "gpu-mesa"

    [trace] = client.folder.glob("perfetto-trace-gpu-mesa-*")
    [(scheduled,)], [(configuration,)], counters = trace_processor.load(
        trace, SCHEDULED, CONFIGURATION, "SELECT name FROM counter_track")
    assert scheduled > 0 and ("MemAvailable",) in counters
    for source in ("counters.i915", "counters.msm", "counters.panfrost", "renderstages.msm"):
        assert f'"gpu.{source}"' in configuration
    assert configuration.count("counter_period_ns: 100000") == 3


@pytest.mark.parametrize("broken, cause", [
    ("perfetto", "cannot run"), ("traced", "traced failed: out of order"),
    ("pps-producer", "pps-producer failed: out of order")])
def test_a_broken_source_does_not_cost_the_kernels_trace(client, tools, broken, cause):
    (tools / "bin" / broken).write_text("#!/bin/sh\necho out of order >&2; exit 1")
    if broken == "perfetto":
        (tools / "bin/perfetto").unlink()
    summary = client.report("record", "--gpu-counters", "--perfetto", tools / "bin/perfetto",
                            "-s", "sched", "-t", "50ms")
    assert any(cause in warning for warning in summary["warnings"])
    assert client.files() == [summary["file"]] and summary["file"].endswith(".pftrace")
    assert trace_processor.query(client.folder / summary["file"], SCHEDULED) != [(0,)]


def test_a_dropped_connection_ends_what_was_started(remote, openssh, tools):
    with remote.recording("record", "--gpu-counters", "-s", "markers", status=1):
        openssh.wire.cut()
    assert started(tools, "traced") and started(tools, "pps-producer")
    wait_for(lambda: not any(map(is_running, started(tools))))


@pytest.mark.parametrize("mode", ["--set=markers", "--no-kernel"])
def test_a_perfetto_that_something_else_stops_is_reported(client, tools, mode):
    with client.recording("record", mode, "--gpu-counters", "-t", "1h") as run:
        [consumer] = filter(is_running, started(tools, "perfetto"))
        os.kill(consumer, signal.SIGTERM)
        wait_for(lambda: not Path(f"/proc/{consumer}").exists())
        run.terminate()
    assert "its events end early" in run.err
    assert "early" not in client.run("record", mode, "--gpu-counters", "-t", "200ms").err


def test_a_category_stays_text_and_needs_no_daemon(client, daemon):
    daemon.end()
    client.run("record", "--no-kernel", "--category", 'a" } "\\b', "-t", "50ms", "-o", "a.pftrace")
    [(configuration,)] = trace_processor.query(client.folder / "a.pftrace", CONFIGURATION)
    assert r'enabled_categories: "a\" } \"\\b"' in configuration


@pytest.mark.parametrize("arguments, cause", [
    ("--category gfx -o a.dat", "cannot hold"), ("--gpu-counters -o a.zip", "cannot hold"),
    ("--category chrome.", "has no name"), ("--no-kernel", "nothing to record"),
    ("--adb --dry-run -o a.dat", "Android gives no dat"),
    ("--adb --dry-run --sample", "needs ringtapd"), ("--adb --dry-run -s kgsl", "no set 'kgsl'")])
def test_refusals_come_before_recording(folder, arguments, cause):
    assert cause in Client(folder).run("record", *arguments.split(), status=2).err
    assert list(folder.iterdir()) == []


@pytest.mark.browser
def test_chromiums_slices_are_read_as_the_trace_processor_reads_them(client, tools):
    client.run("record", "--follow", "-s", "sched",
               "--category", "chrome.toplevel,chrome.navigation", "-o", "a.pftrace",
               "--", *chromium(tools))
    path = client.folder / "a.pftrace"
    for category in "toplevel", "navigation":
        theirs = trace_processor.query(path, f"""SELECT ts, dur, name FROM slice
            WHERE ',' || category || ',' GLOB '*,{category},*' AND dur >= 0 ORDER BY 1, 2, 3""")
        assert theirs and theirs == sorted(
            (row["ts_ns"], row["dur_ns"], row["name"])
            for row in analysis.report("query", path, "--anywhere", f"{category}:")
            if not row.get("unfinished"))


@pytest.mark.browser
def test_a_page_holds_chromiums_slices_beside_our_scheduling(client, tools):
    client.run("record", "--follow", "-s", "sched", "--category", "chrome.toplevel", "--with-text",
               "-o", "a.html", "--", *chromium(tools))
    assert client.files() == ["a.html"]
    counts = analysis.report("info", client.folder / "a.html")["counts"]
    assert counts["sched_switch"] > 100 and counts["print"] > 100
