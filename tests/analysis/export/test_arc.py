"""The JSON export keeps each rule of the ARC parser, given events whose own text would break it."""
import json

import pytest

from support import arc_parser as arc
from support.text_lines import lines_of
from support.game_trace import SECOND, US
from support.real_traces import KNOWN
from support.analysis import convert, report
from support.paths import trace_file
from support.tracedat import TraceBuilder

GOOD = "            game-10    [001] d..2  100.000001: "
BREAKS = {
    "task_column": "  game-10              [001] d..2  100.000001: a: b\n",
    "fixed_cpu_column": GOOD + "a: b\n" + GOOD.replace("10   ", "123456") + "a: b\n",
    "three_cpu_digits": GOOD.replace("001]", "1024]") + "a: b\n",
    "four_flags": GOOD.replace("d..2", "d..2.") + "a: b\n",
    "six_decimals": GOOD.replace("000001", "000001000") + "a: b\n",
    "marker_syntax": GOOD + "tracing_mark_write: E\n",
    "idle_from_its_own_cpu": GOOD + "cpu_idle: state=1 cpu_id=1\n",
    "wakeup_fields": GOOD + "sched_wakeup: comm=swapper pid=0 prio=120 target_cpu=001\n",
    "switch_fields": GOOD + "sched_switch: a:1 [120] S ==> b:2 [120]\n",
    "gpu_frequency_field": GOOD + "msm_gpu_freq_change: freq=300\n",
    "last_line_ends": GOOD + "a: b",
}


@pytest.fixture
def trace():
    built = TraceBuilder()
    built.task(10, "game", tgid=9)
    return built


@pytest.fixture
def export(save, tmp_path):
    return lambda source: arc.events(arc.accepted_text(convert(save(source), tmp_path / "a.json")))


@pytest.mark.parametrize("rule", arc.RULES)
def test_each_rule_can_fail_alone(rule):
    assert arc.broken_rules(BREAKS[rule.__name__]) == [rule.__name__]


def test_a_current_kernels_own_text_is_rejected():
    text = trace_file("recorded/trace-7.2-tgid.txt").read_text()
    assert "four_flags" in arc.broken_rules(text)


def test_trace_events_is_there_even_if_empty(save, tmp_path):
    document = json.loads(convert(save(TraceBuilder()), tmp_path / "a.json").read_text())
    assert document["traceEvents"] == [] and arc.broken_rules(document["systemTraceEvents"]) == []


def test_names_take_sixteen_bytes(trace, export):
    names = {"": "<...>", "é" * 8: "é" * 7, "b\udcffd": "b?d", "line\nbreak": "line break",
             "a name that is far too long": "a name that is ", "#hash": "#hash"}
    for tid, name in enumerate(names, 20):
        trace.task(tid, name)
        trace.marker(SECOND + tid, 0, tid, "B|1|a")
    assert [event.line[:16].decode().lstrip() for event in export(trace)] == list(names.values())


def test_a_late_long_tid_moves_no_column(trace, export):
    for n, tid in enumerate([1, 10, 4194303]):
        trace.marker(SECOND + n, 0, tid, "B|1|a")
    assert [event.tid for event in export(trace)] == [1, 10, 4194303]


def test_short_tids_have_the_columns_of_the_first_parser(trace, export):
    trace.marker(SECOND, 0, 10, "B|1|a")
    assert export(trace)[0].line[16:34] == b"-10    [000] .... "


def test_cpus_past_999_are_hidden_from_it(export):
    trace = TraceBuilder(cpus=1001)
    for cpu in 999, 1000:
        trace.marker(SECOND, cpu, 10, "B|1|a")
    assert [event.cpu for event in export(trace)] == [999]


def test_every_combination_of_flags(trace, export):
    for flags in range(256):
        trace.marker(SECOND + flags, 0, 10, "B|1|a", _flags=flags)
    found = [event.line[29:33] for event in export(trace)]
    assert [found[flags] for flags in (0, 0x01, 0x04, 0x09, 0x10, 0x18, 0x24, 0x40, 0x80)] == [
        b"....", b"d...", b".n..", b"d.h.", b"..s.", b"..H.", b".N..", b"..h.", b"...."]


def test_times_are_rounded_to_six_decimals(trace, export):
    for cpu, ns in (0, 1), (0, 1_999_999_500), (1, 1_700_000_000 * SECOND + 1499):
        trace.marker(ns, cpu, 10, "B|1|a")
    assert [event.line[34:].split()[0] for event in export(trace)] == [
        b"0.000000:", b"2.000000:", b"1700000000.000001:"]


@pytest.mark.parametrize("written, seen", [
    *((text, text) for text in ["B|9|a", "E|9", "C|9|n|4", "S|9|a|1", "F|9|a|1",
                                "trace_event_clock_sync: parent_ts=1.5"]),
    ("E", "E|9"), ("E|", "E|9"), ("E|7|name|x=1", "E|7"), ("B|9|two\nlines", "B|9|two lines"),
])
def test_markers_that_it_knows(written, seen, trace, export):
    trace.marker(SECOND, 0, 10, written)
    assert [event[3:] for event in export(trace)] == [("tracing_mark_write", seen.encode())]


@pytest.mark.parametrize("written", ["hello", "", "draw (duration=-1.5)", "I|9|now", "G|9|row|a|1",
                                     "B|a|b", "B|9", "S|9|no id", "B|99999999999|a"])
def test_other_markers_go_under_a_name_that_it_ignores(written, trace, export, tmp_path):
    trace.marker(SECOND, 0, 10, written)
    assert [event.name for event in export(trace)] == ["ringtap_marker"]
    assert [line[4:] for line in lines_of(tmp_path / "a.json")] == [("tracing_mark_write", written)]


def test_other_viewers_still_see_those_markers(trace, export, tmp_path):
    trace.marker(SECOND, 0, 10, "draw (duration=-1.5)")
    export(trace)
    restated = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    assert [(event["ph"], event["ts"]) for event in restated if event["name"] == "draw"] == [
        ("b", 998_500), ("e", 1_000_000)]
    assert len(report("query", tmp_path / "a.json", ":draw")) == 1


def test_idle_is_moved_to_the_idle_task_of_its_cpu(trace, export):
    trace.add(SECOND, 0, 10, "cpu_idle", state=-1, cpu_id=1)
    assert [event[1:] for event in export(trace)] == [
        (0, 1, "cpu_idle", b"state=4294967295 cpu_id=1")]


def test_wakeups(trace, export):
    trace.task(20, "x pid=0 prio=1")
    for tid in 0, 20:
        trace.wake(SECOND + tid, 0, 10, tid, target_cpu=1, event="sched_wakeup")
    assert [event.body for event in export(trace)] == [
        b"comm=x_pid=0 prio=1 pid=20 prio=120 target_cpu=001"]


def test_wakeups_of_two_kernels_get_one_layout(export):
    found = export(GOOD + "sched_wakeup: comm=a pid=2 prio=1 success=1 target_cpu=000\n" +
                   GOOD + "sched_wakeup: a:2 [1] CPU:000\n")
    assert [event.body for event in found] == [b"comm=a pid=2 prio=1 target_cpu=000"] * 2


def test_switches(trace, export):
    trace.task(20, "a next_pid=x")
    trace.switch(SECOND, 0, 20, 10, "R+")
    expected = (b"prev_comm=a_next_pid=x prev_pid=20 prev_prio=120 prev_state=R+ ==> "
                b"next_comm=game next_pid=10 next_prio=120")
    for source in trace, GOOD + "sched_switch: a next_pid=x:20 [120] R+ ==> game:10 [120]\n":
        assert [event.body for event in export(source)] == [expected]


@pytest.mark.parametrize("name", ["i915:intel_gpu_freq_change", "drm_msm_gpu:msm_gpu_freq_change"])
def test_gpu_frequency(name, trace, export):
    trace.define(name, "u32 freq")
    trace.add(SECOND, 0, 10, name, freq=300)
    assert [event.body for event in export(trace)] == [b"new_freq=300"]


def test_loss_is_a_comment(trace, export, tmp_path):
    trace.marker(SECOND, 0, 10, "B|9|a")
    trace.marker(SECOND + US, 0, 10, "E|9", _lost=5)
    assert len(export(trace)) == 2
    document = json.loads((tmp_path / "a.json").read_text())
    assert "\n# CPU:0 [LOST 5 EVENTS]\n" in document["systemTraceEvents"]
    assert document["metadata"]["ringtap-lost"] == 5


@pytest.mark.parametrize("name", [name for name in KNOWN if "chrome" not in name and
                                  "v7" not in name])
def test_real_traces(name, tmp_path):
    text = arc.accepted_text(convert(trace_file(name), tmp_path / "a.json"))
    assert len(arc.lines(text)) == KNOWN[name][0]
