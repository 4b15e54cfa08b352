"""Markers in the syntaxes of atrace and gpuvis, and Chrome's events."""
import json

import pytest

from support.analysis import report
from support.paths import trace_file
from support.tracedat import real_formats

MS = 1_000_000


def write(trace, *texts, tid=11):
    """One marker at each of 100, 200..."""
    for n, text in enumerate(texts, 1):
        trace.marker(100 * n, 0, tid, text)


def test_end_without_a_beginning_is_ignored(trace, spans):
    write(trace, "E|10", "B|10|a|b", "E", "E")
    assert spans(":") == [("a|b", 200, 300)]


def test_open_slices_close_at_the_start_of_the_innermost(trace, query):
    write(trace, "B|10|outer", "B|10|done", "E|10", "B|10|inner")
    trace.marker(900, 0, 20, "C|20|later|1")
    assert [(row["name"], row["dur_ns"], row["depth"], "unfinished" in row)
            for row in query(":", "--anywhere")] == [
        ("outer", 300, 0, True), ("done", 100, 1, False), ("inner", 0, 1, True)]


def test_markers_of_one_instant_nest_in_their_order(trace, query):
    for text in ["B|10|first", "E", "B|10|second", "B|10|child", "E"]:
        trace.marker(100, 0, 11, text)
    for text in ["E", "B|10|third", "E"]:
        trace.marker(200, 0, 11, text)
    assert [(row["name"], row["depth"]) for row in query(":", "--anywhere")] == [
        ("first", 0), ("second", 0), ("child", 1), ("third", 0)]


def test_slice_whose_end_was_lost_does_not_swallow_the_rest(trace, query):
    trace.marker(100, 0, 11, "B|10|frame")
    trace.marker(500, 0, 11, "B|10|frame", _lost=3)
    trace.marker(600, 0, 11, "E|10")
    assert [(row["ts_ns"], "unfinished" in row) for row in query("android:frame")] == [
        (100, True), (500, False)]


def test_loss_on_another_cpu_spares_a_running_thread(trace, spans):
    trace.switch(50, 1, 0, 11)
    trace.marker(100, 1, 11, "B|10|frame")
    trace.marker(200, 0, 20, "C|20|n|1")
    trace.marker(300, 0, 20, "C|20|n|2", _lost=3)
    trace.marker(400, 1, 11, "E|10")
    assert spans(":") == [("frame", 100, 400)]


def test_beginnings_without_end_cannot_nest_for_ever(trace, query):
    write(trace, *["B|10|leak"] * 1200)
    rows = query(":", "--anywhere")
    assert (len(rows), max(row["depth"] for row in rows)) == (1200, 499)


def test_asynchronous_slices_pair_by_process_name_and_cookie(trace, query):
    write(trace, "S|10|load|1", "S|10|load|1", "S|10|load|2", "S|10|draw|1", "F|20|load|1",
          "F|10|load|2", "F|10|draw|1", "F|10|load|1", "F|10|load|1")
    assert [(row["name"], row["id"], row["ts_ns"], row["dur_ns"]) for row in query(":")] == [
        ("load", "1", 100, 700), ("load", "2", 300, 300), ("draw", "1", 400, 300)]
    assert [row["name"] for row in query("--id", "1")] == ["load", "draw"]


def test_instants_and_named_tracks(trace, query):
    write(trace, "I|10|tap", "N|10|input|swipe", "G|10|io|read|4", "G|10|io|write|5", "H|10|io|5",
          "H|10|io|read|4")
    assert [(row["name"], row["dur_ns"], row["args"].get("track")) for row in query(":")] == [
        ("tap", 0, None), ("swipe", 0, "input"), ("read", 300, "io"), ("write", 100, "io")]


@pytest.mark.parametrize("text, name, value", [
    ("C|10|depth|-3", "depth", -3), ("C|10|load|0.25", "load", 0.25),
    ("C|10|bytes|7|Blob", "bytes", 7), ("C|10|a|b|9", "a|b", 9), ("C|10|crlf|4\r", "crlf", 4)])
def test_counters(trace, query, text, name, value):
    write(trace, text)
    assert [(row["pid"], row["name"], row["args"]["value"]) for row in query("counter:")] == [
        (10, name, value)]


@pytest.mark.parametrize("text", [
    "hello", "B", "B|", "B|x|name", "C|10|n", "C|10|n|x", "S|10|n", "Q|10|n", "Ending", "", "a|b",
    "duration=soon", "myduration=5", "lduration=99999999999999999999"])
def test_any_other_text_is_an_instant(trace, spans, text):
    write(trace, text)
    assert spans(":") == [(text, 100, 100)]


@pytest.mark.parametrize("text, span", [
    ("draw duration=1.5", ("draw", 10 * MS, 11.5 * MS)),
    ("draw (duration=-2)", ("draw", 8 * MS, 10 * MS)),
    ("draw (LDURATION=-500) now", ("draw now", 10 * MS - 500, 10 * MS)),
    ("draw\tlduration=7 offset=-100", ("draw", 10 * MS - 100, 10 * MS - 93)),
    ("draw (ltime=5000 lduration=7)", ("draw", 5000, 5007)),
    ("draw dtime=30", ("draw dtime=30", 10 * MS + 30, 10 * MS + 30))])
def test_gpuvis_durations(trace, spans, text, span):
    trace.marker(10 * MS, 0, 11, text)
    assert spans("android:") == [span]


def test_gpuvis_blocks_nest_with_atrace(trace, spans):
    write(trace, "B|10|frame", "inner (lduration=-20)", "outer (lduration=-150)", "E")
    assert spans("android:frame/android:outer/android:inner") == [("inner", 180, 200)]


def test_gpuvis_contexts_pair_by_thread_unless_global(trace, query):
    trace.marker(100, 0, 11, "own (begin_ctx=1)")
    trace.marker(200, 0, 11, "shared begin_gctx=1 tid=10")
    trace.marker(300, 0, 20, "(end_ctx=1)")
    trace.marker(400, 0, 20, "(end_gctx=1)")
    trace.marker(500, 0, 11, "own (end_ctx=1)")
    assert [(row["name"], row["tid"], row["dur_ns"]) for row in query(":")] == [
        ("own", 11, 400), ("shared", 10, 200)]


def test_events_of_the_system_gpuvis_are_markers(trace, spans):
    trace.define("gpuvis:scanout", "u32 ns", '"scanout lduration=%u", REC->ns')
    trace.add(100, 0, 11, "scanout", ns=50)
    assert spans(":") == [("scanout", 100, 150)]


@pytest.mark.parametrize("event, phase, name", [
    ("synthetic/sde:tracing_mark_write", "trace_type", "trace_name"),
    ("android_raven_AOSP.MASTER_5.10.43/dpu:tracing_mark_write", "type", "name")])
def test_drivers_markers(trace, query, spans, event, phase, name):
    trace.use_format(event, real_formats("android-devices")[event])
    for at, letter in [(100, "B"), (200, "C"), (300, "E")]:
        trace.add(at, 0, 11, "tracing_mark_write", pid=10, value=6,
                  **{phase: ord(letter), name: "commit"})
    assert spans(":") == [("commit", 100, 300)]
    assert [row["args"]["value"] for row in query("counter:commit")] == [6]


@pytest.mark.parametrize("name, count", [
    ("atrace-markers.txt", 463 + 17),  # B and S
    ("chrome-simple.json", 18), ("chrome-async.json", 11)])
def test_public_traces_have_their_slices(name, count):
    assert len(report("query", trace_file(f"public/{name}"), ":", "--anywhere")) == count


@pytest.fixture
def chrome(tmp_path):
    def query(events, *arguments):
        path = tmp_path / "chrome.json"
        path.write_text(json.dumps({"traceEvents": [
            dict(dict(pid=1, tid=2, cat="c", name="n"), **event) for event in events]}))
        return report("query", path, *arguments)
    return query


def test_of_equal_starts_the_longer_is_the_parent(chrome):
    events = [dict(ph="X", ts=5, dur=dur, name=name)
              for name, dur in [("b", 2), ("a", 9), ("c", 1)]]
    assert len(chrome(events, "c:a/c:b/c:c")) == 1


def test_chrome_ends_add_their_args(chrome):
    row, = chrome([dict(ph="B", ts=1, args={"a": 1}), dict(ph="E", ts=2, args={"b": "x"})], ":")
    assert (row["dur_ns"], row["args"]) == (1000, {"a": 1, "b": "x"})


def test_chrome_threads_of_one_tid_stay_apart(chrome):
    rows = chrome([dict(ph="X", ts=1, dur=9, pid=7, tid=1),
                   dict(ph="X", ts=2, dur=1, pid=8, tid=1)], ":")
    assert [(row["pid"], row["tid"]) for row in rows] == [(7, 1), (8, 1)]


def test_chrome_groups_by_id_and_id2(chrome):
    events = [dict(ph="S", ts=1, id="0x1"), dict(ph="T", ts=2, id="0x1", args={"step": "x"}),
              dict(ph="F", ts=3, id="0x1", pid=5), dict(ph="S", ts=4, id2={"local": "0x2"}),
              dict(ph="S", ts=5, id2={"local": "0x2"}, pid=5, tid=6),
              dict(ph="F", ts=6, id2={"local": "0x2"}),
              dict(ph="F", ts=9, id2={"local": "0x2"}, pid=5, tid=6)]
    assert [(row["ts_ns"], row["dur_ns"]) for row in chrome(events, "--id", "0x1")] == [
        (1000, 2000), (2000, 0)]
    assert [(row["pid"], row["dur_ns"]) for row in chrome(events, "--id", "0x2")] == [
        (1, 2000), (5, 4000)]


def test_chrome_counters_have_a_series_for_each_arg(chrome):
    rows = chrome([dict(ph="C", ts=1, args={"cats": 2, "dogs": "1.5", "note": "x"})], "counter:")
    assert {row["name"]: row["args"]["value"] for row in rows} == {"n cats": 2, "n dogs": 1.5}
