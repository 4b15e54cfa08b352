"""What ran on each CPU, and the states of threads."""
import pytest

from support.analysis import report
from support.paths import trace_file

HARDIRQ = 8


def states(query, tid):
    return [(row["name"], row["ts_ns"], row["ts_ns"] + row["dur_ns"], row["args"])
            for row in query(f"state:(tid={tid})")]


def test_states_follow_each_other_and_name_their_causes(trace, query):
    trace.switch(100, 0, 0, 10)
    trace.switch(200, 0, 10, 20, "R+")
    trace.switch(300, 0, 20, 10)
    trace.switch(400, 0, 10, 11, "S")
    trace.wake(500, 0, 11, 10, target_cpu=0)
    trace.wake(510, 1, 0, 10, target_cpu=1, event="sched_wakeup")
    trace.switch(600, 1, 0, 10)
    trace.switch(700, 1, 10, 0, "D")
    trace.wake(800, 0, 11, 10, target_cpu=1, _flags=HARDIRQ)
    trace.switch(900, 1, 0, 10)
    trace.switch(950, 1, 10, 0, "Z")
    trace.switch(999, 0, 11, 0)
    assert states(query, 10) == [
        ("running", 100, 200, {"cpu": 0}),
        ("preempted", 200, 300, {"cpu": 0, "preemptor": 20}),
        ("running", 300, 400, {"cpu": 0}),
        ("sleeping", 400, 500, {"cpu": 0, "waker": 11}),
        ("runnable", 500, 600, {"cpu": 1, "waker": 11}),
        ("running", 600, 700, {"cpu": 1}),
        ("blocked", 700, 800, {"cpu": 1, "interrupt": True}),
        ("runnable", 800, 900, {"cpu": 1, "interrupt": True}),
        ("running", 900, 950, {"cpu": 1})]
    assert [row["ts_ns"] for row in query("cpu:wakeup")] == [500, 800]


def test_wakeup_that_overtakes_the_switch(trace, spans):
    trace.switch(100, 0, 0, 10)
    trace.wake(190, 1, 20, 10)
    trace.switch(200, 0, 10, 0, "S")
    trace.switch(300, 0, 0, 10)
    assert spans("state:(waker=20)") == [("runnable", 200, 300)]


@pytest.mark.parametrize("at, writer", [(190, 10), (310, 20)])
@pytest.mark.parametrize("io_wait, state", [(1, "io"), (0, "blocked")])
def test_reason_for_a_block_before_or_after_it(trace, spans, at, writer, io_wait, state):
    trace.define("sched:sched_blocked_reason", "pid_t pid; void *caller; bool io_wait")
    trace.switch(100, 0, 0, 10)
    trace.switch(200, 0, 10, 20, "D")
    trace.wake(300, 0, 20, 10)
    trace.add(at, 0, writer, "sched_blocked_reason", pid=10, io_wait=io_wait)
    trace.switch(400, 0, 20, 10)
    assert spans("state:(tid=10)")[1:3] == [(state, 200, 300), ("runnable", 300, 400)]


def test_no_span_reaches_into_a_loss(trace, spans):
    trace.switch(100, 0, 11, 10)
    trace.switch(110, 1, 0, 20)
    trace.marker(200, 0, 10, "last seen")
    trace.switch(800, 0, 11, 0, _lost=5)
    trace.switch(900, 1, 20, 0)
    assert spans("loss:") == [("events", 200, 800)]
    assert spans("cpu:run(tid=10)") == [("run", 100, 200)]
    assert spans("state:(tid=11)") == [("sleeping", 100, 200), ("sleeping", 800, 900)]
    assert spans("cpu:run(tid=20)") == [("run", 110, 900)]


def test_under_a_pid_filter_other_threads_get_no_time(trace, spans):
    trace.switch(100, 0, 10, 20, "S")
    trace.switch(900, 0, 21, 10)
    assert spans("cpu:run(tid=20)") == [("run", 100, 100)]
    assert spans("state:sleeping(tid=10)") == [("sleeping", 100, 900)]


def test_switches_recorded_by_two_instances_count_once(trace, spans):
    for buffer in ["", "second"]:
        trace.switch(100 + len(buffer), 0, 0, 10, _buffer=buffer)
        trace.switch(200 + len(buffer), 0, 10, 0, _buffer=buffer)
    assert spans("cpu:run(tid=10)") == [("run", 100, 200)]


def test_new_threads_join_their_process(trace, query):
    trace.define("task:task_newtask", "pid_t pid; char comm[16]; unsigned long clone_flags")
    trace.define("task:task_rename", "pid_t pid; char oldcomm[16]; char newcomm[16]")
    trace.add(100, 0, 11, "task_newtask", pid=12, comm="render", clone_flags=0x10f00)
    trace.add(110, 0, 11, "task_newtask", pid=13, comm="render", clone_flags=0x11)
    trace.add(120, 0, 12, "task_rename", pid=12, oldcomm="render", newcomm="upload")
    trace.marker(200, 0, 12, "a")
    trace.marker(300, 0, 13, "b")
    assert [(row["pid"], row["thread"]) for row in query(":")] == [(10, "upload"), (13, "render")]


def test_idle_and_frequencies(trace, query):
    trace.add(100, 1, 0, "cpu_idle", state=2, cpu_id=1)
    trace.add(200, 1, 0, "cpu_idle", state=4294967295, cpu_id=1)
    trace.add(300, 0, 10, "cpu_frequency", state=1_800_000, cpu_id=1)
    for at, event in enumerate(["i915:intel_gpu_freq_change", "drm_msm_gpu:msm_gpu_freq_change",
                                "kgsl:kgsl_pwrlevel"]):
        trace.define(event, "u32 freq")
        trace.add(400 + at, 0, 10, event, freq=710_000_000 if "kgsl" in event else 710)
    assert [(row["name"], row["args"]) for row in query("cpu:idle*")] == [
        ("idle_in", {"cpu": 1, "state": 2}), ("idle_out", {"cpu": 1})]
    assert [row["args"] for row in query("frequency:")] == [
        {"cpu": 1, "khz": 1_800_000}, *[{"gpu": 0, "khz": 710_000}] * 3]


def test_trace_of_2012_has_its_switches_and_wakeups():
    rows = report("query", trace_file("public/systrace-2012.html"), "cpu:", "--stats")
    assert {row["name"]: row["count"] for row in rows if "idle" not in row["name"]} == {
        "run": 58, "wakeup": 33}


def test_recorded_states_leave_no_holes():
    ends = {}
    rows = report("query", trace_file("recorded/frames-7.2-v6.dat"), "state:")
    for row in rows:
        assert ends.get(row["tid"], row["ts_ns"]) == row["ts_ns"], row
        ends[row["tid"]] = row["ts_ns"] + row["dur_ns"]
    assert len(rows) > 2000
