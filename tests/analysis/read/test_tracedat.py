"""Reading trace.dat in every layout, and writing it again. trace-cmd is the judge."""
import re
import struct

import pytest

from support.text_lines import events, lines_of, parse, reported, text_of, trace_cmd
from support.game_trace import RENDER, SECOND, US, game
from support.analysis import convert, report, run
from support.busy_trace import write_busy_trace
from support.peers import peer
from support.tracedat import TraceBuilder

DATE, CPUSTAT, OFFSET, TSC2NSEC = 1, 2, 7, 14
LAYOUTS = {
    "32-bit": dict(long_size=4),
    "big-endian": dict(big_endian=True),
    "32-bit big-endian": dict(long_size=4, big_endian=True),
    "16K pages": dict(page_size=16384),
    "64K pages": dict(page_size=65536),
    "256-byte pages": dict(page_size=256),
    "idle CPUs": dict(cpus=64),
}


def drops(path):
    return re.findall(rb"CPU:(\d) \[(\d*) ?EVENTS DROPPED", trace_cmd("report", path))


def by_trace_cmd(source, target, compression):
    trace_cmd("convert", "-i", source, "-o", target, "--file-version", 7, "--compression",
              compression)
    return target


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, game_text, save, tmp_path):
    path, expected = save(game(**LAYOUTS[layout])), parse(game_text)
    assert lines_of(path) == expected
    for version in "dat", "dat7":
        copy = convert(path, tmp_path / version, "--format", version)
        assert lines_of(copy) == expected
        assert events(reported(copy)) == events(expected)


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_version_7_from_trace_cmd(compression, game_dat, game_text, tmp_path):
    path = by_trace_cmd(game_dat, tmp_path / "7.dat", compression)
    assert report("info", path)["format"] == "trace.dat version 7"
    assert text_of(path) == game_text


@pytest.mark.parametrize("version", ["dat", "dat7"])
def test_current_trace_cmd_reads_our_files(version, game_dat, game_text, tmp_path):
    copy = convert(game_dat, tmp_path / "copy", "--format", version)
    assert [line[1:5] for line in reported(copy, program=peer("bin/trace-cmd"))] == [
        line[1:5] for line in parse(game_text)]


@pytest.mark.parametrize("version", ["dat", "dat7"])
def test_instances_are_merged_by_time(version, save, tmp_path):
    trace = TraceBuilder()
    for n in range(30):
        trace.marker(SECOND + n * US, n % 2, 5, f"m{n}", _buffer=["", "gpu", "audio"][n % 3])
    for path in save(trace), convert(save(trace), tmp_path / "copy", "--format", version):
        assert report("info", path)["instances"] == ["gpu", "audio"]
        assert [line.body for line in lines_of(path)] == [f"m{n}" for n in range(30)]
        assert events(reported(path)) == events(lines_of(path))


@pytest.mark.parametrize("option, start_ns", [
    ((DATE, b"0x5f5e100\0"), 200 * SECOND),
    ((OFFSET, b"-5000\0"), 100 * SECOND - 5000),
    ((TSC2NSEC, struct.pack("<IIQ", 3, 1, 0)), 150 * SECOND),
], ids=["date", "offset", "tsc"])
def test_options_that_move_time_apply_once(option, start_ns, save, tmp_path):
    trace = game()
    trace.options.append(option)
    path = save(trace)
    for ending in "", ".dat", ".dat.zst", ".txt", ".json":
        copy = convert(path, tmp_path / f"copy{ending}") if ending else path
        assert report("info", copy)["start_ns"] == start_ns


def test_unknown_options_and_events_are_kept(save, tmp_path):
    trace = game(1)
    trace.options.append((0x7001, b"someone else's"))
    trace.add_record(101 * SECOND, 0, struct.pack("<HHi", 999, 0, 5))
    copy = convert(save(trace), tmp_path / "copy.dat")
    info = report("info", copy)
    assert b"someone else's" in copy.read_bytes()
    assert info["counts"]["unknown"] == 1 and "no format" in info["warnings"][0]


def lossy():
    trace = game()
    trace.marker(100 * SECOND + 55_000 * US, 1, RENDER, "after 7", _lost=7)
    trace.marker(100 * SECOND + 155_000 * US, 0, RENDER, "after some", _lost=True)
    return trace


@pytest.mark.parametrize("version", ["dat", "dat7"])
def test_loss_marks_are_kept(version, save, tmp_path):
    copy = convert(save(lossy()), tmp_path / "copy", "--format", version)
    info = report("info", copy)
    assert (info["lost"], info["gaps"], info["lost_per_cpu"]) == (7, 2, [0, 7])
    assert drops(copy) == [(b"1", b"7"), (b"0", b"")]


@pytest.mark.parametrize("version", ["dat", "dat7"])
def test_trimming_keeps_the_marks_inside(version, save, tmp_path):
    path = save(lossy())
    copy = convert(path, tmp_path / "copy", "--format", version, "--from=100.055", "--to=100.1")
    assert lines_of(copy) == [line for line in lines_of(path)
                              if 100_055_000 <= line.us < 100_100_000]
    info = report("info", copy)
    assert (info["lost"], info["gaps"], info["evicted"]) == (7, 1, 0)
    assert drops(copy) == [(b"1", b"7")]


def test_a_wrapped_ring_is_no_loss(save, tmp_path):
    trace = TraceBuilder()
    trace.marker(1 * SECOND, 0, 5, "a")
    trace.marker(2 * SECOND, 1, 5, "b", _lost=900)
    trace.marker(3 * SECOND, 0, 5, "c")
    for ending in ".dat", ".txt", ".json":
        info = report("info", convert(save(trace), tmp_path / f"copy{ending}"))
        assert (info["lost"], info["gaps"], info["evicted"]) == (0, 0, 900)
        assert (info["covered_start_ns"], info["covered_end_ns"]) == (2 * SECOND, 3 * SECOND)


def test_loss_that_no_page_carries(save):
    stated, counted = game(), game()
    stated.add(99 * SECOND, 0, 0, "coverage", start_ns=99 * SECOND, end_ns=101 * SECOND, lost=12,
               evicted=4, _buffer="ringtap")
    counted.options.append((CPUSTAT, b"\noverrun: 4\ncommit overrun: 2\ndropped events: 10\0"))
    for trace in stated, counted:
        info = report("info", save(trace))
        assert (info["lost"], info["gaps"]) == (12, 1)


def test_trimming_keeps_the_process_table(save, tmp_path):
    trace = game()
    trace.add(99 * SECOND, 0, 0, "task", tid=77, tgid=70, comm="late", _buffer="ringtap")
    trace.marker(101 * SECOND, 0, 77, "B|70|work")
    row, = report("query", convert(save(trace), tmp_path / "a.dat", "--from", "101"), "android:")
    assert (row["thread"], row["pid"]) == ("late", 70)


@pytest.mark.parametrize("window, reasons", [
    (["--from", "100.06"], ["restart", "yielded"]), (["--from", "100.1"], ["yielded"]),
    (["--to", "100.1"], ["restart"]), (["--from", "100.08", "--to", "100.1"], []),
])
def test_trimming_keeps_the_gaps_that_it_meets(window, reasons, save, tmp_path):
    trace = game()
    for reason, ms in ("restart", 100_050), ("yielded", 100_150):
        trace.add(99 * SECOND, 0, 0, "gap", source="markers", reason=reason, start_ns=ms * 10**6,
                  end_ns=(ms + 20) * 10**6, _buffer="ringtap")
    for source in save(trace), save(text_of(save(trace))):
        copy = convert(source, tmp_path / "a.txt", *window)
        assert [row["args"]["reason"] for row in report("query", copy, "loss:")] == reasons


def test_a_damaged_page_spoils_no_other(save):
    trace = game(200)
    whole = bytearray(trace.build())
    page = len(whole) - 3 * 4096
    whole[page + 16:page + 24] = struct.pack("<II", 0, 1 << 30)
    kept, all_lines = lines_of(save(bytes(whole))), lines_of(save(trace))
    info = report("info", save(bytes(whole)))
    assert 0 < len(all_lines) - len(kept) < 120 and set(kept) < set(all_lines)
    assert info["gaps"] == 1 and "CPU 1 has damaged pages" in info["warnings"][0]


@pytest.mark.parametrize("writer", ["dat", "dat7", "none", "zstd"])
def test_truncated_file_gives_what_it_holds(writer, save, tmp_path):
    source = tmp_path / "busy.dat"
    write_busy_trace(source, 1)
    whole = (convert(source, tmp_path / "whole", "--format", writer) if "dat" in writer else
             by_trace_cmd(source, tmp_path / "whole", writer)).read_bytes()
    expected, counts = set(text_of(source).splitlines()), []
    for share in 0.5, 0.9:
        done = run("convert", save(whole[:int(len(whole) * share)]), "-o", "-", "--format", "text")
        lines = [line for line in done.stdout.splitlines() if line[0] != "#"]
        assert "truncated" in done.stderr and set(lines) < expected
        counts.append(len(lines))
    assert 0 < counts[0] < counts[1]
    assert "header is truncated" in run("info", save(whole[:100]), status=1).stderr


def test_only_trace_dat_becomes_trace_dat(game_text, save, tmp_path):
    done = run("convert", save(game_text), "-o", tmp_path / "out.dat", status=1)
    assert "only from trace.dat" in done.stderr and not (tmp_path / "out.dat").exists()
