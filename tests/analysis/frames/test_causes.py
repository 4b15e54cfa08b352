"""Each cause and its evidence, in built traces and in recorded ones."""
import csv
import io

import pytest

from support import analysis
from support.frame_traces import BASE, GAME, LOADER, MS, REFRESH, RIVAL, Game
from support.paths import trace_file

PIPELINES = ["game", "worker", "nobody"]


@pytest.fixture(params=[[], ["--slice", "frame"]], ids=["flips", "slices"])
def source(request):
    return request.param


@pytest.fixture
def explain(frames, source):
    """Ends a game with calm frames, and returns its one late frame with the evidence as `text`."""
    def late_frame(game):
        game.calm()
        (late,) = frames(game, *source)["late"]
        assert abs(late["ts_ns"] - (BASE + 12 * REFRESH)) < MS
        assert sum(late["spent_ns"].values()) <= late["dur_ns"]
        return late | {"text": "\n".join(late["evidence"])}
    return late_frame


def stalled(stall, *arguments, **more):
    game = Game(**more)
    game.calm()
    game.frame(lambda: stall(game, *arguments))
    return game


@pytest.mark.parametrize("gpu", [None, *PIPELINES])
@pytest.mark.parametrize("ms", [14, 60])
@pytest.mark.parametrize("stall, cause, by", [
    (Game.run, "cpu", None), (Game.preempt, "preempted", RIVAL),
    (Game.wait_for_loader, "blocked", LOADER), (Game.read_disk, "io", None),
    (Game.wait_for_fence, "fence", None)])
def test_a_stall_has_its_cause_whether_one_refresh_is_missed_or_several(explain, stall, cause, by,
                                                                        ms, gpu):
    late = explain(stalled(stall, ms, gpu=gpu))
    assert late["cause"] == cause, late["text"]
    assert late["thread"] == {"tid": GAME, "name": "game"}
    assert (late["by"] or {}).get("tid") == by
    extra = late["spent_ns"][cause] - late["usual_ns"].get(cause, 0)
    assert extra == pytest.approx(ms * MS, rel=0.02)


def test_running_names_the_slice_and_the_sampled_functions(explain):
    def layout(game):
        game.mapping(1, "/usr/bin/game")
        main, measure, copy = (game.function(1, name) for name in ("main", "measure", "copy"))
        for n in range(40):
            game.sample(game.now + n * MS + 5, GAME, main, measure if n % 4 else copy)
            game.sample(game.now + n * MS + 5, RIVAL, copy, cpu=1)
        game.run(40, "layout")

    assert explain(stalled(layout))["evidence"][:3] == [
        "game (100) ran for 44.0 ms (usually 4.0)", "in the slice frame > layout",
        "in measure 75% (called from main), copy 25%; 40 samples"]


def test_preemption_names_who_had_the_cpu(explain):
    assert "for CPU 0, which ran rival (200) for 40.0 ms" in explain(
        stalled(Game.preempt, 40))["text"]


def test_a_block_is_followed_to_the_thread_that_was_busy(explain):
    text = explain(stalled(Game.wait_for_loader, 40))["text"]
    assert "game (100) was blocked for 40.0 ms until loader (101) woke it" in text
    assert "meanwhile loader (101) was blocked for 40.0 ms until decoder (102) woke it" in text
    assert "meanwhile decoder (102) ran for 40.0 ms" in text


def test_io_names_the_disk(explain):
    assert "for I/O on disk 254:16" in explain(stalled(Game.read_disk, 40))["text"]


def test_throttled_requests_are_added_up(explain):
    text = explain(stalled(lambda game: [game.read_disk(20, held_ms=19) for _ in range(3)]))["text"]
    assert "in 3 waits on disk 254:16; for 57.0 ms of that, requests were queued" in text


def test_a_fence_is_named(explain):
    assert "for fence 7:3 of camera" in explain(stalled(Game.wait_for_fence, 40))["text"]


def test_a_sleep_is_blocked_by_nobody(explain):
    late = explain(stalled(Game.sleep, 40))
    assert (late["cause"], late["by"]) == ("blocked", None)
    assert "until a timer" in late["text"]


def test_a_second_cause_is_told_too(explain):
    late = explain(stalled(lambda game: (game.read_disk(50), game.preempt(30))))
    assert late["cause"] == "io"
    assert "also game (100) waited 30.0 ms" in late["text"]


def test_the_cause_is_what_grew_and_not_what_is_longest(frames, source):
    game = Game()
    game.calm(cpu_ms=14)
    game.frame(lambda: game.preempt(6), cpu_ms=14)
    game.calm(cpu_ms=14)
    assert [late["cause"] for late in frames(game, *source)["late"]] == ["preempted"]


@pytest.mark.parametrize("gpu", PIPELINES)
@pytest.mark.parametrize("ms", [12, 50])
def test_a_queued_job_names_whose_job_was_ahead(explain, gpu, ms):
    game = Game(gpu)
    game.calm()
    game.frame(behind_ms=ms)
    late = explain(game)
    assert (late["cause"], late["thread"]["tid"], late["by"]["tid"]) == ("gpu", GAME, RIVAL)
    assert f"was queued for {ms}.0 ms on gfx, behind jobs of rival (200)" in late["text"]


@pytest.mark.parametrize("gpu", PIPELINES)
@pytest.mark.parametrize("mhz, cause, words", [
    (800, "gpu", "ran for 20.0 ms on gfx"), (720, "gpu", "ran for 20.0 ms on gfx"),
    (200, "clock", "the GPU ran at 200 MHz instead of 800 MHz, which cost 15.0 ms")])
def test_a_long_job_is_the_clock_only_if_the_drop_explains_it(explain, gpu, mhz, cause, words):
    game = Game(gpu)
    game.gpu_clock(800)
    game.calm()
    game.gpu_clock(mhz)
    game.frame(gpu_ms=20)
    game.gpu_clock(800)
    late = explain(game)
    assert late["cause"] == cause
    assert words in late["text"]


@pytest.mark.parametrize("first_mhz, mhz, cause", [
    (2400, 300, "clock"), (None, 300, "clock"), (2400, 2000, "cpu"), (300, 300, "cpu"),
    (300, 2400, "cpu")])
def test_a_long_run_is_the_clock_only_if_the_drop_explains_it(explain, first_mhz, mhz, cause):
    game = Game()
    if first_mhz:
        game.cpu_clock(first_mhz)
    game.calm()
    game.cpu_clock(mhz)
    game.frame(cpu_ms=32)
    game.cpu_clock(first_mhz or 2400)
    late = explain(game)
    assert late["cause"] == cause
    assert ("the CPU ran at 300 MHz instead of 2400 MHz" in late["text"]) == (cause == "clock")


def test_a_slow_interrupt_still_ties_a_sleep_to_its_flip(explain):
    game = Game("worker")
    game.calm()
    game.frame(gpu_ms=40, wake_ms=0.7)
    late = explain(game)
    assert late["cause"] == "gpu"


def test_another_programs_gpu_job_is_not_blamed_for_a_busy_thread(explain):
    def busy(game):
        game.job(RIVAL, game.now, game.now + 1, game.now + 39 * MS)
        game.run(40)

    assert explain(stalled(busy))["cause"] == "cpu"


@pytest.mark.parametrize("stall, without, cause, missing", [
    (Game.run, ["sched_switch", "sched_waking"], "unknown", "sched:sched_switch"),
    (Game.wait_for_loader, ["sched_waking"], "blocked", "sched:sched_waking"),
    (Game.read_disk, ["block_rq_issue", "block_rq_complete"], "blocked",
     "block:block_rq_complete")])
def test_it_says_which_events_would_have_told(explain, stall, without, cause, missing):
    late = explain(stalled(stall, 40, without=without))
    assert late["cause"] == cause
    assert missing in late["missing"]


def test_a_frame_with_lost_events_is_not_guessed_at(explain):
    late = explain(stalled(lambda game: (game.run(40), game.marker(game.now, 0, GAME, "x",
                                                                   _lost=9))))
    assert (late["cause"], late["lost"]) == ("unknown", True)
    assert "events were lost" in late["text"]


def test_names_cannot_drive_the_terminal(saved):
    game = Game()
    game.task(RIVAL, "\x1b[2J\udcff\"", RIVAL)
    game.calm()
    game.frame(lambda: game.preempt(40))
    game.calm()
    path = saved(game)
    text = analysis.run("frames", path).stdout
    assert "[2J" in text and "\x1b" not in text
    assert analysis.report("frames", path)["late"][0]["by"]["name"].startswith("\x1b[2J")


@pytest.mark.parametrize("name", ["frames-7.2-v6.dat", "frames-7.2-v7-zstd.dat"])
def test_recorded_late_fences(source, name):
    path = trace_file(f"recorded/{name}")
    rows = csv.DictReader(io.StringIO(analysis.run("frames", path, "--slice=frame",
                                                   "--csv").stdout))
    starts = [int(row["ts_ns"]) for row in rows]
    assert len(starts) == 119
    late = analysis.report("frames", path, *source)["late"]
    for number, ms in [(29, 50.0), (59, 64.6), (89, 50.2)]:
        (frame,) = [frame for frame in late if abs(frame["ts_ns"] - starts[number]) < 4 * MS]
        # A flip has its vblank's own time, so its interval is whole refreshes.
        assert frame["dur_ns"] / MS == pytest.approx(ms if source else round(ms / 16.68) * 16.68,
                                                     abs=0.4)
        assert frame["cause"] == "fence"
        assert "of vgem, which work (185) signalled" in frame["evidence"][0]
