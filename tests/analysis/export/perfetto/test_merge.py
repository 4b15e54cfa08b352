"""`convert --merge`: our events and those of another Perfetto file, on one timeline."""
import pytest

from support import pftrace
from support.analysis import convert, run
from support.trace_processor import load
from support.tracedat import TraceBuilder

S = 1_000_000_000
SLEPT = 40 * S
# As traced writes it: a snapshot first, then a producer that keeps CLOCK_MONOTONIC.
OTHER = f"""
packet {{ trusted_packet_sequence_id: 1 clock_snapshot {{
    primary_trace_clock: BUILTIN_CLOCK_BOOTTIME
    clocks {{ clock_id: 6 timestamp: {2 * S + SLEPT} }}
    clocks {{ clock_id: 3 timestamp: {2 * S} }} }} }}
packet {{ trusted_packet_sequence_id: 1 timestamp: {2 * S + SLEPT}
    service_event {{ tracing_started: true }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 1
    track_descriptor {{ uuid: 1 thread {{ pid: 10 tid: 11 }} }} }}
packet {{ trusted_packet_sequence_id: 2 timestamp: {3 * S} timestamp_clock_id: 3
    track_event {{ type: TYPE_INSTANT track_uuid: 1 name: "theirs" }} }}
"""
FTRACE = f"""
packet {{ trusted_packet_sequence_id: 3 ftrace_events {{ cpu: 0
    event {{ timestamp: {2 * S + SLEPT} pid: 0
        sched_switch {{ prev_pid: 0 next_pid: 77 next_comm: "their task" }} }}
    event {{ timestamp: {3 * S + SLEPT} pid: 77 print {{ buf: "I|77|their marker" }} }} }} }}
"""
SLICES = """SELECT ts, slice.name, tid FROM slice JOIN thread_track track ON track_id = track.id
            JOIN thread USING (utid) ORDER BY 1, 2"""
SCHED = "SELECT ts, tid FROM sched JOIN thread USING (utid) WHERE tid != 0"


@pytest.fixture
def trace():
    built = TraceBuilder()
    built.task(11, "render", tgid=10)
    built.switch(S, 0, 0, 11)
    built.marker(3 * S, 0, 11, "I|10|ours")
    built.switch(4 * S, 0, 11, 0)
    return built


@pytest.mark.parametrize("snapshots", [False, True])
def test_one_timeline(trace, tmp_path, snapshots):
    if snapshots:
        trace.define("ringtap:clock_snapshot", "u64 mono_ns; u64 boot_ns")
        for mono in S, 4 * S:
            trace.add(mono, 0, 0, "clock_snapshot", mono_ns=mono, boot_ns=mono + SLEPT,
                      _buffer="ringtap")
    merged = convert(trace.write(tmp_path / "ours.dat"), tmp_path / "both.pftrace", "--merge",
                     pftrace.encode(OTHER, tmp_path / "other.pftrace"))
    slices, sched, threads = load(merged, SLICES, SCHED, "SELECT name FROM thread WHERE tid = 11")
    assert slices == [(3 * S + SLEPT, "ours", 11), (3 * S + SLEPT, "theirs", 11)]
    assert (sched, threads) == ([(S + SLEPT, 11)], [("render",)])


def test_kernel_events_that_both_have_are_shown_once(trace, tmp_path):
    done = run("convert", trace.write(tmp_path / "ours.dat"), "-o", tmp_path / "both.pftrace",
               "--merge", pftrace.encode(OTHER + FTRACE, tmp_path / "other.pftrace"))
    assert "has scheduler events too" in done.stderr and "has markers too" in done.stderr
    slices, sched, listed = load(tmp_path / "both.pftrace", SLICES, SCHED,
                                 "SELECT count(*) FROM ftrace_event")
    assert [name for _, name, _ in slices] == ["their marker", "theirs"]
    assert (sched, listed) == ([(2 * S + SLEPT, 77)], [(5,)])


def test_other_file_that_is_cut_short(trace, tmp_path):
    other = pftrace.encode(OTHER, tmp_path / "other.pftrace")
    other.write_bytes(other.read_bytes()[:-3])
    done = run("convert", trace.write(tmp_path / "ours.dat"), "-o", tmp_path / "both.pftrace",
               "--merge", other)
    assert "is cut short" in done.stderr
    text = pftrace.decode(tmp_path / "both.pftrace")
    assert "I|10|ours" in text and "tracing_started" in text and "theirs" not in text


@pytest.mark.parametrize("damage, cause", [
    (lambda data, last: data, None),
    (lambda data, last: data + bytes(4096), "cut short or damaged: its last 4096 of"),
    (lambda data, last: data[:-2] + bytes(2), "damaged"),
    (lambda data, last: data[:last], "lacks the statistics"),
    (lambda data, last: data.replace(b"\xba\x01\x06theirs", bytes(9)), "damaged in 1 of"),
    (lambda data, last: b"", "is empty"),
], ids=["whole", "padded", "zeroed end", "cut between packets", "zeroed event", "empty"])
def test_other_file_never_passes_as_whole_unless_it_is(trace, tmp_path, damage, cause):
    other = pftrace.encode(OTHER.replace("packet {", "packet { trusted_uid: 0"), tmp_path / "other")
    packets = other.read_bytes()
    pftrace.encode("packet { trusted_uid: 0 trace_stats { total_buffers: 1 } }", other)
    other.write_bytes(damage(packets + other.read_bytes(), len(packets)))
    trace.define("ringtap:clock_snapshot", "u64 mono_ns; u64 boot_ns")
    trace.add(S, 0, 0, "clock_snapshot", mono_ns=S, boot_ns=S + SLEPT, _buffer="ringtap")
    done = run("convert", trace.write(tmp_path / "ours.dat"), "-o", tmp_path / "both.pftrace",
               "--merge", other)
    assert cause in done.stderr if cause else done.stderr == ""


@pytest.mark.parametrize("other, output, status, cause", [
    ("absent", "out.pftrace", 1, "No such file"),
    ("ours.dat", "out.pftrace", 1, "is not an uncompressed Perfetto trace"),
    (".", "out.pftrace", 1, "must be a regular file"),
    ("ours.dat", "out.txt", 1, "is not an uncompressed Perfetto trace")])
def test_refusal_keeps_the_old_output(trace, tmp_path, other, output, status, cause):
    (tmp_path / output).write_text("old")
    done = run("convert", trace.write(tmp_path / "ours.dat"), "-o", tmp_path / output, "--merge",
               tmp_path / other, status=status)
    assert cause in done.stderr and (tmp_path / output).read_text() == "old"
