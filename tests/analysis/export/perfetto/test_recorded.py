"""Real traces, exported and loaded by Perfetto's trace processor, against `trace-cmd report`."""
import re
import struct
import zipfile
from collections import Counter, defaultdict

import pytest

from support import pftrace
from support.analysis import convert, report
from support.device_trace import Trace
from support.paths import trace_file
from support.trace_processor import load

FRAMES = "recorded/frames-7.2-v6.dat"
SCHED = "SELECT ts, cpu, tid FROM sched JOIN thread USING (utid) ORDER BY cpu, ts, sched.id"
MARKERS = """SELECT ts, tid, slice.name FROM slice JOIN thread_track ON track_id = thread_track.id
             JOIN thread USING (utid) WHERE slice.name != 'dma_fence_wait' ORDER BY 1, 2, 3"""
ASYNC = """SELECT ts, slice.name FROM slice JOIN process_track track ON track_id = track.id
           WHERE track.type = 'atrace_async_slice' ORDER BY 1, 2"""
COUNTERS = """SELECT ts, name, value FROM counter
              JOIN process_counter_track track ON track_id = track.id
              WHERE name != 'oom_score_adj' ORDER BY 1, 2"""
EVENTS = "SELECT name, count(*) FROM ftrace_event GROUP BY 1"


class Peer:
    """What `trace-cmd report` finds in a file, in the shape of the queries above."""

    def __init__(self, path):
        self.events = Trace(path).events
        self.counts = Counter(event.name for event in self.events)
        self.sched = sorted(((e.ts_ns, e.cpu, int(re.findall(r" next_pid=(\d+)", e.text)[-1]))
                             for e in self.events if e.name == "sched_switch"),
                            key=lambda row: (row[1], row[0]))
        self.prints = [(e.ts_ns, e.pid, e.text.split(": ", 1)[1]) for e in self.events
                       if e.name == "print"]
        phases = defaultdict(list)
        for ts, tid, marker in self.prints:
            phases[marker[:2]].append((ts, tid, *marker.split("|")[2:]))
        self.markers = sorted(phases["B|"])
        self.async_markers = sorted((ts, name) for ts, _, name, _ in phases["S|"])
        self.counters = sorted((ts, name, int(value)) for ts, _, name, value in phases["C|"])


@pytest.mark.parametrize("name", ["frames-7.2-v6.dat", "frames-6.1-v7-zstd.dat",
                                  "instance-7.2-v6.dat"])
def test_perfetto_agrees_with_trace_cmd_row_for_row(name, tmp_path):
    path = trace_file(f"recorded/{name}")
    peer, exported = Peer(path), convert(path, tmp_path / "out.pftrace")
    sched, markers, async_markers, counters, events, vblanks, waits, states, threads = load(
        exported, SCHED, MARKERS, ASYNC, COUNTERS, EVENTS,
        """SELECT ts FROM slice JOIN track ON track_id = track.id
           WHERE track.name = 'vblank-0' AND slice.name = 'signal' ORDER BY 1""",
        "SELECT ts, dur FROM slice WHERE name = 'dma_fence_wait' ORDER BY 1",
        """SELECT state, ts, dur FROM thread_state JOIN thread USING (utid)
           WHERE name = 'work' AND dur > 0 AND state IN ('Running', 'D') ORDER BY ts""",
        "SELECT name FROM thread")
    assert sched == peer.sched and sched
    assert (markers, async_markers, counters) == (peer.markers, peer.async_markers, peer.counters)
    assert dict(events) == peer.counts
    assert [ts for ts, in vblanks] == [row["ts_ns"] for row in report("query", path,
                                                                      "display:vblank")]
    assert waits == [(row["ts_ns"], row["dur_ns"]) for row in report("query", path, "fence:wait")]
    ours = {({"running": "Running", "blocked": "D"}.get(row["name"]), row["ts_ns"], row["dur_ns"])
            for row in report("query", path, "state:(thread=work)")}
    assert states and set(states) <= ours
    assert {"Web Content", "[brackets]", "a-1 [002] b", "x (  7) y:z", "k ==> prio=1"} <= {
        name for name, in threads}
    assert pftrace.decode(exported).count("ftrace_events {") > 0


@pytest.mark.parametrize("ending, options", [("txt", []), ("json", []), ("html", ["--with-text"])])
def test_text_exports_agree_with_trace_cmd(ending, options, tmp_path):
    peer = Peer(trace_file(FRAMES))
    sched, markers, async_markers, counters = load(
        convert(trace_file(FRAMES), tmp_path / f"out.{ending}", *options),
        SCHED, MARKERS, ASYNC, COUNTERS)
    assert [row[1:] for row in sched] == [row[1:] for row in peer.sched]
    for found, expected in [(markers, peer.markers), (async_markers, peer.async_markers),
                            (counters, peer.counters)]:
        assert Counter(row[1:] for row in found) == Counter(row[1:] for row in expected)
        assert all(abs(ours[0] - theirs[0]) <= 1000 for ours, theirs in zip(found, expected))


def amd_trace_for_trace_cmd(path):
    """The file keeps tgids under an option id that has since got another meaning."""
    with zipfile.ZipFile(trace_file("public/amdgpu-steamvr.zip")) as archive:
        data = bytearray(archive.read(archive.namelist()[0]))
    at = data.index(b"options  \0") + 10
    while (option := struct.unpack_from("<HI", data, at))[0] != 8:
        at += 6 + option[1]
    data[at] = 32
    path.write_bytes(data)
    return path


def test_amd_trace(tmp_path):
    peer = Peer(amd_trace_for_trace_cmd(tmp_path / "amd.dat"))
    exported = convert(trace_file("public/amdgpu-steamvr.zip"), tmp_path / "out.pftrace")
    sched, markers, events, jobs, vblanks, processes = load(
        exported, SCHED, MARKERS, EVENTS,
        """SELECT track.name, count(*) FROM slice JOIN track ON track_id = track.id
           WHERE category = 'gpu' AND dur > 0 GROUP BY 1""",
        "SELECT count(*) FROM slice WHERE name = 'signal'",
        "SELECT pid FROM thread JOIN process USING (upid) WHERE tid = 1150")
    assert sched == peer.sched and len(sched) == 43_806
    assert markers == sorted(peer.prints) and len(markers) == 6027
    assert dict(events) == peer.counts
    assert (dict(jobs), vblanks, processes) == ({"gfx": 639, "sdma1": 2}, [(247,)], [(1128,)])


def test_losses_are_marked_and_no_run_spans_one(tmp_path):
    path = trace_file("recorded/lost-7.2-v6.dat")
    runs, marks, flagged = load(
        convert(path, tmp_path / "out.pftrace"),
        """SELECT ts, cpu, tid, dur FROM sched JOIN thread USING (utid) WHERE tid != 0""",
        """SELECT ts, dur, extract_arg(arg_set_id, 'debug.cpu'),
           extract_arg(arg_set_id, 'debug.events') FROM slice WHERE category = 'loss'""",
        "SELECT idx FROM stats WHERE name = 'ftrace_cpu_has_data_loss' AND value")
    lost = Counter()
    for start, duration, cpu, events in marks:
        lost[cpu] += events
        assert not [run for run in runs if run[1] == cpu and run[0] < start + duration and
                    run[0] + run[3] > start + 1]
    assert (len(marks), lost, flagged) == (10, {0: 3448, 1: 2610}, [(0,), (1,)])
    recorded = {row for row in Peer(path).sched if row[2]}
    assert recorded <= {run[:3] for run in runs}
    # A switch after a gap needs its thread to be on the CPU, if only for no time.
    assert {run[3] for run in runs if run[:3] not in recorded} <= {0}


def test_markers_from_text(tmp_path):
    path = trace_file("public/atrace-markers.txt")
    markers, counters = load(convert(trace_file("public/atrace-markers.z"),
                                     tmp_path / "out.pftrace"), MARKERS, COUNTERS)
    assert Counter(name for _, _, name in markers) == Counter(
        re.findall(r": B\|\d+\|(.*)", path.read_text()))
    assert (len(markers), len(counters)) == (463, path.read_text().count(": C|"))


def test_old_kernel_gets_thread_states_from_sched_wakeup(tmp_path):
    sched, wakers = load(
        convert(trace_file("public/systrace-2012.html"), tmp_path / "out.pftrace"), SCHED,
        "SELECT ts FROM thread_state WHERE state = 'R' AND waker_utid IS NOT NULL")
    assert len(sched) == 58 and 25 <= len(wakers) <= 33


@pytest.mark.parametrize("name, columns, count", [
    # Perfetto's own reader ignores an E of another name than its B, which this file has.
    ("chrome-simple.json", "ts, category, name", 18),
    ("chrome-async.json", "ts, category, name, dur", 11)])
def test_chrome_slices_are_those_that_perfetto_reads_itself(name, columns, count, tmp_path):
    path = trace_file(f"public/{name}")
    select = f"SELECT {columns} FROM slice ORDER BY 1, 3"
    slices, = load(convert(path, tmp_path / "out.pftrace"), select)
    assert [slices] == load(path, select) and len(slices) == count


def test_32_bit_thermal_trace(tmp_path):
    path = trace_file("public/arm32-thermal.dat.zst")
    events, temperatures, texts = load(
        convert(path, tmp_path / "out.pftrace"), EVENTS,
        """SELECT value FROM counter JOIN counter_track track ON track_id = track.id
           WHERE name LIKE '% Temperature' ORDER BY ts""",
        "SELECT extract_arg(arg_set_id, 'text') FROM ftrace_event WHERE name = 'bprint'")
    assert dict(events) == {"bprint": 501, "cdev_update": 18, "thermal_temperature": 6}
    assert [value / 1000 for value, in temperatures] == [
        row["args"]["value"] for row in report("query", path, "counter:(unit=°C)")]
    assert all(text and "%" not in text for text, in texts)


def test_video_buffers(tmp_path):
    path = trace_file("recorded/v4l2-7.2-v7-zstd.dat")
    events, slices = load(convert(path, tmp_path / "out.pftrace"), EVENTS,
                          "SELECT count(*) FROM slice WHERE name GLOB 'VIDIOC_DQBUF*'")
    assert (dict(events), slices) == (Peer(path).counts, [(60,)])
