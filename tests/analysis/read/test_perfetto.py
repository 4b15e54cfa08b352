"""Perfetto's protobuf, against its own trace processor and schema."""
import json
import re
import subprocess

import pytest

from support import pftrace
from support.analysis import convert, report, run
from support.paths import ROOT, trace_file
from support.peers import peer
from support.pftrace import wrapped
from support.pftrace_examples import GRAPHICS, TRACK_EVENTS
from support.trace_processor import load, queries, query

S = 1_000_000_000
APP = "public/android-app.pftrace.zst"
SLICES = """SELECT ts, dur, tid, slice.name FROM slice
            JOIN thread_track ON track_id = thread_track.id
            JOIN thread USING (utid) WHERE dur >= 0 ORDER BY 1, 2, 3, 4"""
RUNS = """SELECT ts, dur, cpu, tid FROM sched JOIN thread USING (utid)
          WHERE dur > 0 AND tid != 0 ORDER BY 1, 3"""
FRAMES = """SELECT ts, dur, pid, name FROM (SELECT ts, dur, upid, name FROM
            actual_frame_timeline_slice) JOIN (SELECT upid, pid FROM process) USING (upid)
            ORDER BY 1, 3, 4, 2"""


def rows(path, selector, *keys):
    return sorted(tuple(row[key] for key in keys)
                  for row in report("query", path, "--anywhere", selector))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    path = tmp_path_factory.mktemp("app") / "app.pftrace"
    subprocess.run(["zstd", "-qd", trace_file(APP), "-o", path], check=True)
    return path


@pytest.fixture
def encode(tmp_path):
    return lambda text: pftrace.encode(text, tmp_path / "built.pftrace")


def test_a_real_apps_slices_and_frames_are_the_trace_processors(app):
    slices, frames = queries(app, SLICES, FRAMES)
    assert len(slices) == 3122 and len(frames) == 1869
    assert sorted((row["ts_ns"], row["dur_ns"], row["tid"], row["name"])
                  for row in report("query", trace_file(APP), "--anywhere", "android:")
                  if row.get("id") is None) == slices
    ours = set(rows(app, "frametimeline:", "ts_ns", "dur_ns", "pid", "name"))
    assert {(ts, max(dur, 0), *rest) for ts, dur, *rest in frames} <= ours
    assert report("info", app)["skipped"] == {"packages_list": 2, "android_log": 1}


def test_androids_verdict_says_which_frames_were_late(app):
    found = report("frames", app, "--pid", 9305, "--all")
    missed = query(app, """SELECT ts + dur FROM actual_frame_timeline_slice
                           JOIN process USING (upid)
                           WHERE pid = 9305 AND jank_type GLOB '*App Deadline*' ORDER BY 1""")
    assert (found["frames"], len(missed)) == (739, 16)
    assert sorted((late["ts_ns"] + late["dur_ns"],) for late in found["late"]) == missed
    assert {late["cause"] for late in found["late"]} == {"unknown"}  # it has no scheduling


def frame(kind, cookie, start, end, fields):
    return f"""
    packet {{ timestamp: {start} frame_timeline_event {{
        {kind}_surface_frame_start {{ cookie: {cookie} pid: 10 layer_name: "a" {fields} }} }} }}
    packet {{ timestamp: {end} frame_timeline_event {{ frame_end {{ cookie: {cookie} }} }} }}"""


def switch(ts, prev, after, state=0):
    return f"""event {{ timestamp: {ts} pid: {prev} sched_switch {{ prev_pid: {prev} prev_prio: 120
        prev_comm: "t{prev}" prev_state: {state} next_pid: {after} next_comm: "t{after}"
        next_prio: 120 }} }}"""


def test_ringtap_adds_why(encode):
    ms, packets, events = S // 1000, "", ""
    for n in range(40):
        start = S + n * 50 * ms // 3 + (n > 20) * 50 * ms
        end = start + (45 if n == 20 else 5) * ms
        packets += frame("expected", 2 * n + 1, start, start + 16 * ms, f"token: {n + 1}")
        packets += frame("actual", 2 * n + 2, start, end,
                         f"token: {n + 1} jank_type: {64 if n == 20 else 1}")
        events += switch(start - 1, 0, 10)
        for ts, text in [(start, "B|10|Choreographer#doFrame"), (start + 2, "B|10|queueBuffer"),
                         (end - 2, "E|10"), (end - 1, "E|10")]:
            events += f'event {{ timestamp: {ts} pid: 10 print {{ buf: "{text}" }} }}'
            if n == 20 and "queue" in text:
                events += switch(start + ms, 10, 99) + switch(start + 41 * ms, 99, 10, state=1)
        events += switch(end, 10, 0, state=1)
    path = encode(f"{packets} packet {{ ftrace_events {{ {events} }} }}")
    [late] = report("frames", path)["late"]
    assert late["cause"] == "preempted" and "t99 (99) for 40.0 ms" in late["evidence"][0]


ALL_SLICES = "SELECT ts, dur, name FROM slice ORDER BY 1"


PACKINGS = {
    "plain": lambda data: data,
    "deflated": pftrace.deflated,
    "zstd": lambda data: wrapped(1, wrapped(133, subprocess.run(
        ["zstd", "-c"], input=data, check=True, capture_output=True).stdout)),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_track_events_with_interning_and_their_own_clock(encode, packing):
    path = encode(TRACK_EVENTS)
    slices, counters = load(path, ALL_SLICES, "SELECT ts, value FROM counter ORDER BY 1")
    path.write_bytes(PACKINGS[packing](path.read_bytes()))
    assert rows(path, "gl:(layer=4)", "ts_ns", "dur_ns", "name") + rows(
        path, "net:", "ts_ns", "dur_ns", "name") == slices
    assert [(row["ts_ns"], row["args"]["value"]) for row in report("query", path, "counter:bytes")
            ] == counters == [(10 * S + 32_000, 20), (10 * S + 33_000, 40)]
    assert report("query", path, "gl:")[0]["thread"] == "render"


@pytest.mark.parametrize("ending", ["pftrace", "json"])
def test_track_events_survive_an_export(encode, tmp_path, ending):
    path = encode(TRACK_EVENTS)
    assert query(convert(path, tmp_path / f"out.{ending}"), ALL_SLICES) == query(path, ALL_SLICES)


def test_an_end_belongs_to_its_own_source_and_name(encode):
    def event(ts, kind, name):
        return f"""packet {{ trusted_packet_sequence_id: 1 timestamp: {ts}
            track_event {{ track_uuid: 1 type: TYPE_SLICE_{kind} name: "{name}" }} }}"""

    path = encode("""packet { track_descriptor { uuid: 1 thread { pid: 5 tid: 5 } } }
        packet { ftrace_events { cpu: 0 event { timestamp: 20 pid: 5 print { buf: "B|5|marker" } }
                                        event { timestamp: 50 pid: 5 print { buf: "E|5" } } } }""" +
                  event(10, "BEGIN", "draw") + event(30, "END", "other") + event(40, "END", ""))
    assert rows(path, ":", "ts_ns", "dur_ns", "name") == [(10, 30, "draw"), (20, 30, "marker")]


def test_packets_whose_state_was_lost_are_counted_and_not_misread(encode):
    path = encode(TRACK_EVENTS + """packet { trusted_packet_sequence_id: 2 sequence_flags: 2
        previous_packet_dropped: true timestamp: 1
        track_event { type: TYPE_INSTANT name_iid: 1 } }""")
    assert report("info", path)["skipped"] == {"packets whose earlier state was lost": 1}
    assert len(report("query", path, "gl:")) == 1


def test_compact_scheduling_generic_events_and_loss(encode):
    path = encode(f"""
    packet {{ ftrace_events {{ cpu: 1 {switch(S, 0, 5)}
        event {{ timestamp: {S + 5} pid: 5 generic {{ event_name: "vendor_thing"
            field {{ name: "level" int_value: -3 }} field {{ name: "who" str_value: "x y" }} }} }}
        compact_sched {{ intern_table: ["six", "five"] switch_timestamp: [{S + 10}, 10]
            switch_prev_state: [1, 0] switch_next_pid: [6, 5] switch_next_prio: [120, 120]
            switch_next_comm_index: [0, 1] }} }} }}
    packet {{ ftrace_events {{ cpu: 1 {switch(S + 30, 5, 0, 1)} }} }}
    packet {{ ftrace_events {{ cpu: 1 lost_events: true {switch(2 * S, 0, 0)} }} }}
    packet {{ process_tree {{ processes {{ pid: 5 cmdline: "/bin/five" }}
        threads {{ tid: 6 tgid: 5 }} }} }}""")
    assert [row for row in rows(path, "cpu:run", "ts_ns", "dur_ns", "tid") if row[2]] == [
        (ts, dur, tid) for ts, dur, _, tid in query(path, RUNS)] != []
    assert "vendor_thing: level=-3 who=x y" in run("convert", path, "-o", "-", "--format",
                                                   "text").stdout
    assert rows(path, "loss:", "ts_ns", "dur_ns") == [(S + 30, S - 30)]
    assert rows(path, "cpu:run(tid=6)", "pid") == [(5,)]


def test_a_wrapped_buffer_covers_only_what_every_cpu_has(encode):
    info = report("info", encode(f"""
    packet {{ ftrace_events {{ cpu: 0 {switch(S, 0, 5)} {switch(4 * S, 5, 0)} }} }}
    packet {{ ftrace_events {{ cpu: 1 {switch(3 * S, 0, 6)} }} }}
    packet {{ trace_stats {{ buffer_stats {{ chunks_overwritten: 9 }} }} }}"""))
    assert info["covered_start_ns"] == 3 * S and "wrapped" in info["warnings"][0]


def test_gpu_counters_and_render_stages(encode):
    path = encode(GRAPHICS)
    assert rows(path, "gpu_render_stage:", "ts_ns", "dur_ns", "name") == query(
        path, "SELECT ts, dur, name FROM gpu_slice")
    assert report("query", path, "counter:Busy")[0]["args"]["value"] == 0.5


@pytest.mark.parametrize("name", [
    "desktop/client-throttled.dat.zst", "desktop/mpv-slow-disk.dat.zst", "recorded/lost-7.2-v6.dat",
    "recorded/instance-7.2-v6.dat", "public/amdgpu-steamvr.zip", "public/chrome-frames.json.gz",
    "public/kgsl-adreno3xx.txt.zst", "public/android-2012.html.zst", APP])
def test_an_export_gives_the_same_frames_causes_and_losses(name, tmp_path):
    def facts(path):
        found, info = report("frames", path, "--all"), report("info", path)
        return ([(each["frames"], each["late"]) for each in [found, *found["others"]]],
                [info[key] for key in ("lost_per_cpu", "gaps", "covered_start_ns")])

    assert facts(convert(trace_file(name), tmp_path / "out.pftrace")) == facts(trace_file(name))


def test_samples_come_back_from_an_export(tmp_path):
    original = trace_file("desktop/stock-samples.dat.zst")
    copy = convert(original, tmp_path / "out.pftrace")
    assert [(report("flame", copy)["samples"],)] == query(
        copy, "SELECT count(*) FROM perf_sample WHERE callsite_id NOTNULL")
    assert len({run("flame", path, "--format", "folded").stdout for path in (original, copy)}) == 1


def test_an_export_keeps_the_frame_timeline(app, tmp_path):
    assert queries(convert(app, tmp_path / "out.pftrace"), SLICES, FRAMES) == queries(
        app, SLICES, FRAMES)


def test_an_export_keeps_a_systraces_binder_slices(tmp_path):
    lines = [("app-10", "binder_transaction: transaction=7 dest_node=1 dest_proc=20 dest_thread=0 "
              "reply=0 flags=0x10 code=0x3"),
             ("app-10", "binder_transaction_alloc_buf: transaction=7 data_size=8 offsets_size=0"),
             ("server-21", "binder_transaction_received: transaction=7"),
             ("server-21", "binder_lock: tag=binder_ioctl"),
             ("server-21", "binder_locked: tag=binder_ioctl"),
             ("server-21", "binder_unlock: tag=binder_ioctl"),
             ("server-21", "binder_transaction: transaction=8 dest_node=0 dest_proc=10 "
              "dest_thread=10 reply=1 flags=0x0 code=0x0"),
             ("app-10", "binder_transaction_received: transaction=8")]
    text = tmp_path / "trace.txt"
    text.write_text("# tracer: nop\n" + "".join(
        f"{task:>20} [000] .... 1.00{n}000: {body}\n" for n, (task, body) in enumerate(lines)))
    rounded = "SELECT round(ts / 1e3), round(dur / 1e3), name FROM slice ORDER BY 1"
    theirs = query(text, rounded)
    assert len(theirs) == 4 and query(convert(text, tmp_path / "out.pftrace"), rounded) == theirs


def test_a_cut_file_gives_what_it_holds_and_says_so(app, save):
    info = report("info", save(app.read_bytes()[:300_001]))
    assert 0 < info["events"] < 9984 and info["gaps"] and "truncated" in info["warnings"][0]


def test_from_a_pipe(app):
    assert report("info", "-", input=app.read_bytes())["events"] == 9984


def test_a_packet_past_the_limit_is_refused(encode, save):
    bomb = pftrace.deflated(wrapped(1, wrapped(2000, bytes(65 << 20))))
    assert "packet of over 64" in run("info", save(encode(TRACK_EVENTS).read_bytes() + bomb),
                                      status=1).stderr


def test_the_table_of_events_follows_perfettos_schema():
    schema = (peer("share") / "perfetto_trace.proto").read_text()
    source = subprocess.run(["gcc", "-E", "-P", "-I.", "analysis/read/perfetto/typed_events.c"],
                            cwd=ROOT, check=True, capture_output=True, text=True).stdout

    def fields(message):
        body = re.search(rf"(?ms)^message {message} \{{(.*?)^\}}", schema)[1]
        return {int(number): (kind, name)
                for kind, name, number in re.findall(r"(\w+) (\w+) =\s+(\d+)", body)}

    table = re.findall(r'\{ (\d+), "\w+", "(\w+)",\s*((?:"[^"]*"\s*)+)',
                       source.split("timeline_events[]")[0])
    assert len(table) > 100
    for number, name, listed in table:
        message, their_name = fields("FtraceEvent")[int(number)]
        assert their_name.endswith(name), name
        words = "".join(map(json.loads, re.findall('"[^"]*"', listed))).split()
        for at, word in enumerate(words, 1):
            if word != "_":
                kind, field = fields(message)[at]
                assert (word.lstrip("#~+$&"), word[0] == "$") == (field, kind == "string"), name
