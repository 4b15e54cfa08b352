"""What no recorded trace holds, built by hand and loaded by Perfetto's trace processor."""
import random

import pytest

from support import pftrace
from support.analysis import convert, report
from support.paths import scaled
from support.trace_processor import load
from support.tracedat import STATES, TraceBuilder

S = 1_000_000_000
MS = 1_000_000
EPOCH = 1_700_000_000 * S
COMMS = ["a-1 [002] b", "k ==> prio=1", "</script>", "bad\udcff\udcc3", "x'y\"z,\\", "größe"]
SLICES = "SELECT ts, dur, name FROM slice ORDER BY ts, name"


def valid(text):
    return text.translate({0xdcff: "\ufffd", 0xdcc3: "\ufffd"})


@pytest.fixture
def trace():
    built = TraceBuilder()
    built.task(10, "game", tgid=10)
    built.task(11, "render", tgid=10)
    return built


@pytest.fixture
def export(trace, tmp_path):
    return lambda *options: convert(trace.write(tmp_path / "built.dat"),
                                    tmp_path / "built.pftrace", *options)


def test_names_stay_text(trace, export):
    trace.define("odd:named", "string label")
    for n, name in enumerate(COMMS):
        tid, at = 100 + n, S + n * MS
        trace.task(tid, name, tgid=tid)
        trace.switch(at, 0, 0, tid)
        for step, text in enumerate([f"B|{tid}|{name}", f"E|{tid}", f"C|{tid}|{name}|1", name], 1):
            trace.marker(at + step, 0, tid, text)
        trace.add(at + 10, 0, tid, "named", label=name)
        trace.switch(at + 20, 0, tid, 0)
    exported = export()
    for found in load(
            exported, "SELECT name FROM thread WHERE tid >= 100 ORDER BY tid",
            "SELECT name FROM process WHERE pid >= 100 ORDER BY pid",
            "SELECT name FROM slice WHERE dur > 0 ORDER BY ts",
            "SELECT name FROM slice WHERE dur = 0 ORDER BY ts",
            "SELECT name FROM process_counter_track ORDER BY id",
            "SELECT extract_arg(arg_set_id, 'label') FROM ftrace_event WHERE name = 'named'"):
        assert found == [(valid(name),) for name in COMMS]
    assert "</script>" in pftrace.decode(exported)


def test_markers_of_every_syntax(trace, export):
    for ms, tid, text in [
            (1, 10, "B|10|outer"), (2, 10, "plain words"), (3, 10, "load duration=2"),
            (9, 10, "E"), (10, 11, "upload begin_ctx=4"), (12, 11, "end_ctx=4"),
            (15, 11, "past lduration=-1000000"), (16, 10, "S|10|fetch|id-a"),
            (18, 11, "F|10|fetch|id-a"), (19, 10, "G|10|row|job|1"), (20, 10, "H|10|row|1"),
            (21, 10, "I|10|tick"), (22, 10, "C|10|ratio|0.5"), (23, 10, "E|10"),
            (24, 10, "B|oops"), (25, 10, "B|10|never ends"), (26, 11, "nor this begin_ctx=5")]:
        trace.marker(S + ms * MS, 0, tid, text)
    slices, counters = load(export(), SLICES, """SELECT name, value FROM counter
                            JOIN process_counter_track track ON track_id = track.id""")
    assert [((ts - S) // MS, dur // MS, name) for ts, dur, name in slices] == [
        (1, 8, "outer"), (2, 0, "plain words"), (3, 2, "load"), (10, 2, "upload"), (14, 1, "past"),
        (16, 2, "fetch"), (19, 1, "job"), (21, 0, "tick"), (24, 0, "B|oops"),
        (25, -1, "never ends"), (26, -1, "nor this")]
    assert counters == [("ratio", 0.5)]


def test_other_events_keep_their_fields(trace, export):
    trace.define("odd:mixed", "s32 minus; u64 large; char tag[8]; string text; u32[] list")
    trace.define("odd:wide", "; ".join(f"u32 f{n}" for n in range(40)))
    trace.add(S, 1, 11, "mixed", minus=-5, large=1 << 60, tag="abc", text="x" * 300, list=[1, 255])
    trace.add(S + 1, 0, 10, "wide", **{f"f{n}": n for n in range(40)})
    rows, = load(export(), """SELECT event.name, cpu, tid, key, display_value
        FROM ftrace_event event JOIN args USING (arg_set_id) JOIN thread USING (utid)""")
    assert {row[3]: row[4] for row in rows if row[:3] == ("mixed", 1, 11)} == {
        "minus": "-5", "large": str(1 << 60), "tag": "abc", "text": "x" * 300, "list": "{0x1,0xff}"}
    assert {row[3]: row[4] for row in rows if row[:3] == ("wide", 0, 10)} == {
        f"f{n}": str(n) for n in range(40)}


def test_the_daemons_events_and_frequencies(trace, export):
    own = dict(_buffer="ringtap")
    trace.define("ringtap:cpu_frequency_state", "u32 cpu_id; u32 khz")
    trace.define("ringtap:meminfo", "u64 total_kb; u64 free_kb; u64 available_kb")
    trace.define("ringtap:forks", "u64 count")
    trace.define("i915:intel_gpu_freq_change", "u32 freq")
    trace.add(S, 0, 0, "coverage", start_ns=2 * S, end_ns=5 * S, lost=3, **own)
    trace.add(S, 0, 0, "task", tid=50, tgid=50, ppid=1, comm="idler", cmdline="/bin/idler -v",
              **own)
    trace.add(S, 0, 0, "cpu_frequency_state", cpu_id=1, khz=800_000, **own)
    trace.add(2 * S, 0, 0, "meminfo", total_kb=900, free_kb=100, available_kb=400, **own)
    trace.add(2 * S, 0, 0, "forks", count=77, **own)
    trace.add(3 * S, 0, 0, "cpu_frequency", cpu_id=1, state=1_600_000)
    trace.add(3 * S, 1, 0, "cpu_idle", cpu_id=1, state=2)
    trace.add(3 * S, 0, 0, "intel_gpu_freq_change", freq=350)
    trace.add(4 * S, 0, 0, "gap", source="markers", reason="taken", start_ns=3 * S, end_ns=4 * S,
              **own)
    counters, processes, slices = load(
        export(), "SELECT name, ts, value FROM counter JOIN track ON track_id = track.id",
        "SELECT name, cmdline FROM process WHERE pid = 50", SLICES)
    assert set(counters) >= {
        ("cpufreq", S, 800_000), ("cpufreq", 3 * S, 1_600_000), ("cpuidle", 3 * S, 2),
        ("gpufreq", 3 * S, 350_000), ("MemAvailable", 2 * S, 400 * 1024), ("num_forks", 2 * S, 77)}
    assert processes == [("/bin/idler", "/bin/idler -v")]
    assert slices == [(S, S, "Not all CPUs are covered"), (3 * S, S, "Lost markers"),
                      (4 * S, 0, "Lost events")]


@pytest.mark.parametrize("date", [False, True])
def test_times_follow_the_boot_clock_across_a_suspend(trace, export, date):
    trace.define("ringtap:clock_snapshot", "u64 realtime_ns; u64 mono_ns; u64 mono_raw_ns; "
                 "u64 boot_ns")
    if date:
        trace.options.append((1, b"0x%x\0" % ((EPOCH + 10 * S) // 1000)))
    for mono, slept in [(S, 10 * S), (3 * S, 70 * S)]:
        trace.add(mono, 0, 0, "clock_snapshot", realtime_ns=EPOCH + mono + slept, mono_ns=mono,
                  mono_raw_ns=mono + 5, boot_ns=mono + slept, _buffer="ringtap")
        trace.marker(mono + MS, 0, 10, "I|10|tick")
    ticks, = load(export(), "SELECT ts, to_monotonic(ts), to_realtime(ts) FROM slice ORDER BY 1")
    assert ticks == [(11 * S + MS, S + MS, EPOCH + 11 * S + MS),
                     (73 * S + MS, 3 * S + MS, EPOCH + 73 * S + MS)]


@pytest.mark.parametrize("uname", [b"Linux a 6.12.0 x86_64\0", b"Linux a 4.9.1 arm\0", None])
def test_task_states_whatever_kernel_perfetto_assumes(trace, export, uname):
    trace.options = [(5, uname)] if uname else []
    for n, state in enumerate(STATES):
        trace.switch(S + n * MS, 0, 0, 100 + n)
        trace.switch(S + n * MS + 10, 0, 100 + n, 0, state)
    states, = load(export(), "SELECT end_state FROM sched WHERE utid != 0 AND dur = 10 ORDER BY ts")
    assert [state for state, in states] == list(STATES)


def test_slice_whose_end_was_lost_does_not_swallow_the_next(trace, export):
    trace.marker(S, 0, 11, "B|10|first")
    trace.add(S + MS, 0, 11, "dma_fence_wait_start", driver="d", timeline="t", context=1, seqno=1)
    trace.marker(2 * S, 0, 11, "B|10|second", _lost=9)
    trace.marker(3 * S, 0, 11, "E|10")
    assert load(export(), "SELECT name, depth, dur >= 0 FROM slice WHERE category IS NULL") == [
        [("first", 0, 1), ("dma_fence_wait", 0, 1), ("second", 0, 1)]]


def test_window(trace, export):
    for second in range(1, 6):
        trace.switch(second * S, 0, 10 * (second % 2), 10 - 10 * (second % 2))
        trace.marker(second * S + 1, 1, 11, f"I|10|at {second}")
    slices, sched = load(export("--from", "2", "--to", "4"), "SELECT name FROM slice",
                         "SELECT ts FROM sched")
    assert (slices, sched) == ([("at 2",), ("at 3",)], [(2 * S,), (3 * S,)])


@pytest.mark.parametrize("seed", range(scaled(2, 20)))
def test_random_schedule_gives_the_models_runs(trace, export, tmp_path, seed):
    """With equal times, renamed threads, losses, and switches that a pid filter left out."""
    chance = random.Random(seed)
    for cpu in range(trace.cpus):
        now, running, tids = S, 0, [0, *range(1000 * (cpu + 1), 1000 * (cpu + 1) + 300)]
        for _ in range(4000):
            now += chance.choice([0, 1, 1000, 50_000])
            other = chance.choice([tid for tid in chance.sample(tids, 2) if tid != running])
            if chance.random() < 0.02:
                trace.task(running or other, f"renamed {now % 97}")
            if chance.random() < 0.3:
                trace.wake(now, cpu, running, other or tids[1], target_cpu=cpu)
                continue
            if chance.random() < 0.99:
                trace.switch(now, cpu, running, other, chance.choice(["S", "D", "R+"]),
                             _lost=3 * (chance.random() < 0.003))
            running = other
    runs, = load(export(), """SELECT ts, cpu, tid, dur FROM sched JOIN thread USING (utid)
                              WHERE tid != 0 AND dur NOT IN (0, 1) ORDER BY 1, 2""")
    modelled = {(row["ts_ns"], row["args"]["cpu"], row["tid"]): row
                for row in report("query", tmp_path / "built.dat", "cpu:run")
                if row["tid"] and row["dur_ns"]}
    assert {key for key, row in modelled.items() if row["dur_ns"] > 1} <= {r[:3] for r in runs}
    assert len(runs) > 2000
    for run in (run for run in runs if run[3] != -1):
        row = modelled[run[:3]]
        assert 0 <= run[3] - row["dur_ns"] <= row.get("unfinished", 0)


def test_waker_whose_switch_out_a_pid_filter_left_out(trace, export):
    trace.switch(S, 0, 0, 11)
    trace.switch(S + MS, 0, 11, 20)
    trace.wake(S + 2 * MS, 0, 20, 11)
    trace.switch(S + 5 * MS, 0, 30, 11)
    trace.switch(S + 6 * MS, 0, 11, 0)
    assert load(export(), """SELECT ts, dur, tid FROM thread_state JOIN thread
                             ON waker_utid = thread.utid""") == [[(S + 2 * MS, 3 * MS, 20)]]
