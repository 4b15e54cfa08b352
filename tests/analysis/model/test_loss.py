"""The model guesses nothing across a gap, whoever states it."""
import pytest


def stated(trace, source, start_ns, end_ns):
    trace.add(1, 0, 0, "gap", source=source, reason="r", start_ns=start_ns, end_ns=end_ns,
              _buffer="ringtap")


def test_nothing_lasts_across_a_pause_of_the_capture(trace, query, spans):
    stated(trace, "events", 300, 800)
    trace.switch(100, 0, 11, 10)
    trace.marker(200, 0, 10, "B|10|before")
    trace.marker(850, 0, 10, "E|10")
    trace.switch(900, 0, 10, 11)
    assert spans("cpu:run(tid=10)") == [("run", 100, 300)]
    assert spans("state:sleeping(tid=11)") == [("sleeping", 100, 300)]
    assert [(row["dur_ns"], row["unfinished"]) for row in query("android:")] == [(0, True)]


def test_no_slice_lasts_across_a_gap_in_the_markers(trace, query, spans):
    stated(trace, "markers", 300, 800)
    trace.switch(100, 0, 11, 10)
    trace.marker(200, 0, 10, "B|10|before")
    trace.marker(850, 0, 10, "E|10")
    trace.switch(900, 0, 10, 11)
    assert spans("cpu:run(tid=10)") == [("run", 100, 900)]
    assert [row["unfinished"] for row in query("android:")] == [True]


@pytest.mark.parametrize("wrapped", [False, True], ids=["lost", "wrapped"])
def test_a_wait_is_unknown_while_another_cpu_is_missing(trace, spans, wrapped):
    if not wrapped:
        trace.switch(50, 1, 20, 0)
    trace.switch(100, 0, 10, 0)
    trace.wake(200, 0, 0, 10, target_cpu=1)
    trace.switch(700, 0, 0, 10)
    trace.switch(800, 1, 0, 20, _lost=9)
    trace.switch(850, 0, 10, 0)
    trace.switch(900, 1, 20, 0)
    assert spans("state:(tid=10)") == [("running", 700, 850), ("sleeping", 850, 900)]


def test_an_asynchronous_slice_does_not_take_the_end_of_a_later_one(trace, query):
    trace.marker(100, 0, 10, "S|10|present|0")
    trace.marker(800, 0, 10, "S|10|present|0", _lost=1)
    trace.marker(900, 0, 10, "F|10|present|0")
    assert [(row["ts_ns"], row["dur_ns"], row.get("unfinished")) for row in query("android:")] == [
        (100, 0, True), (800, 100, None)]
    assert query("android:", "--stats")[0]["unfinished"] == 1


def test_a_fence_wait_whose_end_may_be_lost_has_no_length(trace, spans):
    trace.add(100, 0, 10, "dma_fence_wait_start", context=1, seqno=1)
    trace.marker(900, 0, 11, "later", _lost=1)
    assert spans("fence:wait") == [("wait", 100, 100)]


def test_a_jobs_run_is_unknown_where_the_one_before_may_be_lost(trace, query):
    for event in "run", "done":
        trace.define(f"gpu_scheduler:drm_sched_job_{event}",
                     "string name; u64 fence_context; u64 fence_seqno")
    for seqno, lost in enumerate([0, 3, 0], 1):
        job = dict(name="gfx", fence_context=1, fence_seqno=seqno)
        trace.add(seqno * 1000, 0, 10, "drm_sched_job_run", **job)
        trace.add(seqno * 1000 + 500, 0, 10, "drm_sched_job_done", **job, _lost=lost)
    assert [row["args"]["run_ns"] for row in query("gpu:")] == [500, None, 500]
