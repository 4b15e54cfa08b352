"""`info` and `convert` as commands."""
import json
import resource
import signal

import pytest

from support.text_lines import lines_of
from support.game_trace import RENDER, SECOND, game
from support.analysis import convert, report, run
from support.tracedat import TraceBuilder


def test_info(save):
    trace = game()
    trace.marker(101 * SECOND, 1, RENDER, "late", _lost=7)
    assert run("info", save(trace)).stdout == """\
Format    trace.dat version 6
Kernel    Linux built 6.12.0 x86_64
Clock     mono
CPUs      2
Events    161
Times     100.000000 to 101.000000 s (1 s)
Covered   100.000000 to 101.000000 s (1 s)
Lost      7 events in 1 gap
          7 on CPU 1

       61 ftrace:print
       40 sched:sched_switch
       20 dma_fence:dma_fence_signaled
       20 drm:drm_vblank_event
       20 sched:sched_waking
"""


def test_info_as_json(game_dat):
    info = report("info", game_dat)
    assert [info[key] for key in ("events", "lost", "cpus", "start_ns", "end_ns")] == [
        160, 0, 2, 100 * SECOND, 100_195_000_000]
    assert info["counts"]["sched_switch"] == 40


def test_a_files_words_stay_text(save):
    trace = game(1)
    trace.options = [(5, b"Linux \x1b[2J\xff\0")]
    trace.define("sys\x1b[1m:ev\x07\udcffent", "int a")
    trace.add(1, 0, 0, "ev\x07\udcffent")
    damaged = trace.build().replace(b"name: ev", b"nome: ev")
    for content in trace, damaged:
        done = run("info", save(content))
        assert not set(done.stdout + done.stderr) & set("\x1b\x07")
    assert report("info", save(trace))["counts"]["ev\x07\ufffdent"] == 1


@pytest.mark.parametrize("name, start", [
    ("a.dat", b"\x17\x08\x44tracing6"), ("a", b"\x17\x08\x44tracing6"), ("a.dat.zst", b"\x28\xb5"),
    ("a.pftrace", b"\n"), ("a.txt", b"# tracer"), ("A.TXT", b"# tracer"), ("a.json", b'{"trace'),
    ("a.html", b"<!DOCTYPE html>"), ("a.zip", b"PK"),
])
def test_the_ending_picks_the_format(name, start, game_dat, tmp_path):
    assert convert(game_dat, tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("arguments, cause", [
    ([], "-o FILE"),
    (["-o", "a.xlsx"], "names no format"),
    (["-o", "a", "--format", "ctf"], "unknown format 'ctf'"),
    (["-o", "a.txt", "--from", "soon"], "--from"),
    (["-o", "a.txt", "--from", "100.1", "--to", "100.05"], "before --to"),
])
def test_usage_errors(arguments, cause, game_dat, tmp_path):
    assert cause in run("convert", game_dat, *arguments, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("times", [("100.05", "100.1"), ("+50ms", "+0.1"), ("-145ms", "-95ms"),
                                   ("50ms", "100ms")])
def test_ways_to_give_a_window(times, game_dat):
    assert lines_of(game_dat, f"--from={times[0]}", f"--to={times[1]}") == lines_of(game_dat)[40:80]


def test_a_window_outside_the_trace_is_pointed_out(game_dat, tmp_path):
    done = run("convert", game_dat, "-o", tmp_path / "a.txt", "--from", "500")
    assert "runs from 100.000000 to 100.195000 s" in done.stderr


def test_a_file_may_be_converted_onto_itself(game_dat, tmp_path):
    path = convert(game_dat, tmp_path / "a.dat")
    assert lines_of(convert(path, path, "--to", "+10ms")) == lines_of(game_dat)[:8]


@pytest.mark.parametrize("option", ["dat", "dat.zst", "dat7", "gpuvis", "zip", "perfetto", "text",
                                    "json", "html"])
def test_a_failed_write_keeps_the_old_file(option, game_dat, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    (tmp_path / "out").write_text("old")
    done = run("convert", game_dat, "-o", tmp_path / "out", "--format", option, status=1,
               preexec_fn=little_room)
    assert "File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert "No space left" in run("convert", game_dat, "-o", "/dev/full", "--format", option,
                                  status=1).stderr


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    """Its text takes many batches, which other threads quote and write."""
    trace = TraceBuilder(cpus=1)
    for number in range(6000):
        trace.marker(1000 * number + 1, 0, 1, f'B|1|{number} "é\\\n\r' + "x" * 500)
    return trace.write(tmp_path_factory.mktemp("wordy") / "wordy.dat")


@pytest.mark.parametrize("name", ["a.txt", "a.json"])
def test_a_long_text_keeps_its_order_and_its_lines(name, wordy, tmp_path):
    text = convert(wordy, tmp_path / name).read_bytes().decode()
    text = json.loads(text)["systemTraceEvents"] if name == "a.json" else text
    assert [line.partition("B|1|")[2] for line in text.splitlines() if line[0] != "#"] == [
        f'{number} "é\\  ' + "x" * 500 for number in range(6000)]


@pytest.mark.parametrize("option", ["text", "json"])
def test_a_write_that_fails_in_another_thread_is_reported(option, wordy):
    assert "No space left" in run("convert", wordy, "-o", "/dev/full", "--format", option,
                                  status=1).stderr
