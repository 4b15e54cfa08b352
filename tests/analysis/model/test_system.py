"""Vblanks, flips, fences, counters and stated losses."""
import pytest

from support.analysis import report
from support.paths import trace_file
from support.tracedat import real_formats

S = 1_000_000_000


@pytest.mark.parametrize("clock, time, high_prec, expected", [
    ("mono", 5 * S - 700, 1, 5 * S - 700), ("mono", 5 * S + 700, 1, 5 * S + 700),
    ("mono", 5 * S - 700, 0, 5 * S), ("mono", 0, 1, 5 * S), ("mono", 2 * S, 1, 5 * S),
    ("mono_raw", 5 * S - 700, 1, 5 * S), ("local", 5 * S - 700, 1, 5 * S)])
def test_precise_time_counts_only_where_it_is_valid(trace, query, clock, time, high_prec, expected):
    trace.clock = clock
    trace.add(5 * S, 0, 0, "drm_vblank_event", crtc=1, seq=9, time=time, high_prec=high_prec)
    assert [(row["ts_ns"], row["args"]) for row in query("display:vblank")] == [
        (expected, {"crtc": 1, "seq": 9, "precise": expected != 5 * S})]


def test_precise_time_moves_with_the_date(trace, query):
    trace.options.append((1, b"0x%x\0" % 1_700_000_000_000_000))
    trace.add(5 * S, 0, 0, "drm_vblank_event", time=5 * S - 700, high_prec=1)
    assert query("display:")[0]["ts_ns"] == 1_700_000_005 * S - 700


def test_vblanks_are_told_apart_by_crtc():
    path = trace_file("public/amdgpu-steamvr.zip")
    crtcs = [row["args"]["crtc"] for row in report("query", path, "display:vblank")]
    assert (len(crtcs), set(crtcs)) == (247, {0, 1})


def test_delivery_that_was_asked_for_is_no_flip(trace, query):
    for event in ["drm:drm_vblank_event_queued", "drm:drm_vblank_event_delivered",
                  "i915:intel_pipe_update_end"]:
        trace.use_format(event, real_formats("linux-7.2")[event])
    trace.add(100, 0, 20, "drm_vblank_event_queued", file=1, seq=6)
    trace.add(200, 0, 0, "drm_vblank_event_delivered", file=1, seq=5)
    trace.add(300, 0, 0, "drm_vblank_event_delivered", file=2, seq=6)
    trace.add(400, 0, 0, "drm_vblank_event_delivered", file=1, seq=6)
    trace.add(500, 0, 10, "intel_pipe_update_end", pipe_name=ord("B"))
    assert [(row["ts_ns"], row["args"]["crtc"]) for row in query("display:flip")] == [
        (200, 0), (300, 0), (500, 1)]


def test_recorded_fence_waits_keep_the_names_that_a_signal_erases():
    rows = report("query", trace_file("recorded/frames-7.2-v6.dat"), "fence:wait")
    assert len(rows) == 120
    assert [(n, row["args"]["driver"]) for n, row in enumerate(rows)
            if row["dur_ns"] > 35_000_000] == [(n, "vgem") for n in (29, 59, 89, 119)]


def test_wait_that_i915_reports_twice_is_one(trace, spans):
    for event in ["i915:i915_request_wait_begin", "i915:i915_request_wait_end"]:
        trace.use_format(event, real_formats("linux-6.12")[event])
    trace.add(100, 0, 11, "dma_fence_wait_start", driver="i915", timeline="t", context=4, seqno=2)
    trace.add(110, 0, 11, "i915_request_wait_begin", ctx=4, seqno=2)
    trace.add(500, 0, 11, "i915_request_wait_end", ctx=4, seqno=2)
    trace.add(510, 0, 11, "dma_fence_wait_end", driver="i915", timeline="t", context=4, seqno=2)
    assert spans("fence:wait") == [("wait", 100, 500)]


def test_the_daemons_readings_are_counters(trace, query):
    trace.define("ringtap:meminfo", "u64 total_kb; u64 free_kb; u64 available_kb")
    trace.define("ringtap:cpu_times", "u32 cpu_id; u64 user_ns; u64 system_ns; u64 idle_ns")
    trace.add(S, 0, 0, "meminfo", total_kb=900, available_kb=400)
    trace.add(S, 0, 0, "cpu_times", cpu_id=1, user_ns=50, idle_ns=50)
    trace.add(3 * S, 0, 0, "cpu_times", cpu_id=1, user_ns=70, system_ns=5, idle_ns=125)
    assert query("counter:MemAvailable")[0]["args"] == {"value": 400, "unit": "kB"}
    assert [(row["ts_ns"], row["args"]["value"]) for row in query("counter:CPU 1 load")] == [
        (S, 25)]


def test_recorded_temperatures():
    rows = report("query", trace_file("public/arm32-thermal.dat.zst"), "counter:(unit=°C)")
    assert len(rows) == 6 and all(20 < row["args"]["value"] < 100 for row in rows)


def test_losses_that_no_page_shows(trace, query):
    trace.add(100, 0, 0, "coverage", start_ns=100, end_ns=900, lost=12, _buffer="ringtap")
    trace.add(400, 0, 0, "gap", source="markers", reason="taken", start_ns=200, end_ns=400,
              _buffer="ringtap")
    trace.marker(500, 1, 11, "a")
    trace.marker(900, 1, 11, "b", _lost=5)
    assert [(row["name"], row["ts_ns"], row["args"].get("events")) for row in query("loss:")] == [
        ("markers", 200, None), ("events", 500, 5), ("events", 900, 7)]


def test_recorded_losses():
    rows = report("query", trace_file("recorded/lost-7.2-v6.dat"), "loss:")
    assert len(rows) == 10
    assert [sum(row["args"]["events"] for row in rows if row["args"]["cpu"] == cpu)
            for cpu in (0, 1)] == [3448, 2610]
