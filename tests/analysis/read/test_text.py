"""Reading ftrace text of every age, and what trace-cmd prints."""
from collections import Counter

import pytest

from support.text_lines import events, lines_of, text_of, trace_cmd
from support.game_trace import SECOND
from support.analysis import convert, report, run
from support.paths import trace_file
from support.peers import peer

MARKER = "tracing_mark_write: B|7|draw"
COLUMNS = {
    "2.6": "            task-7     [001]    12.500000: 0: B|7|draw",
    "3.x": f"            task-7     [001] d.h2    12.500000: {MARKER}",
    "3.x with tgid": f"            task-7     (    6) [001] d.h2    12.500000: {MARKER}",
    "unknown tgid": f"            task-7       (-------) [001] d.h2.    12.500000: {MARKER}",
    "6.x": f"            task-7       [001] DNZ2.    12.500000: {MARKER}",
    "real-time": f"            task-7       [001] d..h2.1    12.500000: {MARKER}",
    "latency": f"    task-7         1d.h2. 12500000us+: {MARKER}",
    "nanoseconds": f"            task-7     [001]    12.500000000: print:    {MARKER}",
    "counter clock": f"            task-7       [001] ..... 12500000000: {MARKER}",
    "instance": f"gpu:             task-7     [001]    12.500000: print:    {MARKER}",
}


def line(seconds, text, cpu=0):
    return f"            task-7       [{cpu:03}] ..... {seconds}.000000: {text}\n"


def markers(*seconds):
    return "".join(line(n, f"tracing_mark_write: m{n}") for n in seconds)


@pytest.mark.parametrize("age", COLUMNS)
def test_columns(age, save):
    assert lines_of(save(COLUMNS[age] + "\n")) == [
        ("task", 7, 1, 12_500_000, "tracing_mark_write", "B|7|draw")]


def test_tgids_and_flags_are_kept(save):
    assert "-7     (    6) [001] d.h2 " in text_of(save(COLUMNS["3.x with tgid"] + "\n"))


@pytest.mark.parametrize("newer", [False, True], ids=["3.1", "3.4"])
@pytest.mark.parametrize("flags", ["", "-N", "-l", "-t", "-R"])
def test_trace_cmd_report(flags, newer, save):
    def found(path):
        return Counter((row["name"], row["tid"], row["args"].get("end_state"))
                       for selector in ("android:frame", "cpu:run", "fence:wait", "display:flip")
                       for row in report("query", path, selector))

    binary = trace_file("recorded/instance-7.2-v6.dat")
    text = save(trace_cmd("report", *flags.split(), binary,
                          program=peer("bin/trace-cmd") if newer else "trace-cmd"))
    ours, theirs = report("info", binary), report("info", text)
    assert (theirs["counts"], theirs["warnings"]) == (ours["counts"], [])
    assert found(text) == found(binary)


def test_loss_in_trace_cmd_report(save):
    info = report("info", save(trace_cmd("report", trace_file("recorded/lost-7.2-v6.dat"))))
    assert (info["events"], info["gaps"], info["lost_per_cpu"]) == (12044, 10, [3448, 2610])


def test_loss_in_the_kernels_text(save):
    info = report("info", save(markers(1) + "CPU:0 [LOST 25 EVENTS]\n" + markers(2) +
                               "CPU:0 [LOST EVENTS]\n" + markers(3)))
    assert (info["lost"], info["gaps"], info["odd_lines"]) == (25, 2, 0)


def test_overwritten_events_are_no_loss(save, tmp_path):
    path = save("# tracer: nop\n# entries-in-buffer/entries-written: 3/50   #P:2\n" + markers(1) +
                "##### CPU 1 buffer started ####\n" + line(2, "a: b", cpu=1) + markers(3))
    for each in path, convert(path, tmp_path / "copy.txt"):
        info = report("info", each)
        assert (info["lost"], info["evicted"], info["covered_start_ns"]) == (0, 47, 2 * SECOND)


def test_odd_lines_are_counted_and_never_fatal(save):
    path = save("My trace\n" + markers(1) + "\0\udcff\n" + "x" * 300_000 + "\n" + markers(2))
    assert "skipped 3 lines that are no events, the first at line 1" in run("info", path).stderr
    assert report("info", path)["odd_lines"] == 3
    assert [each.body for each in lines_of(path)] == ["m1", "m2"]


def test_lines_out_of_order_are_sorted(save):
    assert [each.body for each in lines_of(save(markers(3, 4, 1, 2)))] == ["m1", "m2", "m3", "m4"]


def test_events_that_the_kernel_prints_without_a_name(save):
    info = report("info", save(line(1, "sys_read(fd: 3)") + line(2, "sys_read -> 0x1") +
                               line(3, "schedule <-do_idle") + line(4, "<stack trace>") +
                               " => schedule\n"))
    assert info["counts"] == dict(sys_enter=1, sys_exit=1, function=1, kernel_stack=1)
    assert info["warnings"] == []


@pytest.mark.parametrize("name", ["6.1-notgid", "7.2-tgid"])
def test_the_kernels_words_are_kept(name):
    path = trace_file(f"recorded/trace-{name}.txt")
    assert [f"{each[3]}: {each[4]}" for each in events(lines_of(path))] == [
        row[17:].split(": ", 1)[1]
        for row in path.read_text().splitlines() if not row.startswith("#")]
