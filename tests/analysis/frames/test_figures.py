"""Which events are frames, and the figures of docs/frames.md."""
import csv
import io
import math
import random

import pytest

from support import analysis
from support.frame_traces import BASE, GAME, MS, REFRESH, RIVAL, Display
from support.paths import trace_file
from support.tracedat import real_formats

SLICE = ("--slice", "frame")


def test_fps_is_intervals_over_their_time(frames):
    report = frames(Display().slices([1, 4]), *SLICE)
    assert (report["frames"], report["fps"], report["kind"]) == (3, 400, "produced")
    assert (report["p50_ms"], report["worst_ms"], report["missed_vblanks"]) == (1, 4, None)


def test_percentiles_are_by_nearest_rank(frames):
    report = frames(Display().slices(random.Random(1).sample(range(1, 201), 200)), *SLICE)
    assert [report[f"{name}_ms"] for name in ("p50", "p95", "p99", "worst")] == [100, 190, 198, 200]
    assert report["low_1_percent_fps"] == pytest.approx(2000 / 399)


def test_every_figure_follows_from_the_csv(saved):
    refreshes = random.Random(2).choices([1, 2, 3, 9, 100], [90, 5, 2, 1, 1], k=700)
    path = saved(Display().flips(refreshes))
    report = analysis.report("frames", path)
    rows = list(csv.DictReader(io.StringIO(analysis.run("frames", path, "--csv").stdout)))
    assert [int(row["dur_ns"]) for row in rows] == [count * REFRESH for count in refreshes]
    active = [row for row in rows if row["idle"] == "0"]
    times = sorted(int(row["dur_ns"]) / MS for row in active)
    slowest = times[-math.ceil(len(times) / 100):]
    expected = {
        "frames": len(rows) + 1, "idle": refreshes.count(100), "worst_ms": times[-1],
        "fps": 1000 * len(times) / sum(times),
        "low_1_percent_fps": 1000 * len(slowest) / sum(slowest),
        "missed_vblanks": sum(int(row["missed_vblanks"]) for row in active),
        **{f"p{p}_ms": times[math.ceil(len(times) * p / 100) - 1] for p in (50, 95, 99)}}
    assert {key: report[key] for key in expected} == pytest.approx(expected)
    assert report["missed_vblanks"] == sum(count - 1 for count in refreshes if count < 100)
    assert [(late["ts_ns"], late["cause"]) for late in report["late"]] == [
        (int(row["ts_ns"]), row["cause"]) for row in rows if row["late"] == "1"]
    assert len(report["late"]) == sum(1 < count < 100 for count in refreshes)
    edges = [bin["from_ns"] / MS for bin in report["histogram"]] + [math.inf]
    assert [bin["count"] for bin in report["histogram"]] == [
        sum(low <= time < high for time in times) for low, high in zip(edges, edges[1:])]


@pytest.mark.parametrize("refreshes", [
    [2] * 60, [2, 3] * 30, [1] * 60 + [2] * 60 + [1] * 60,
], ids=["half-rate", "film", "change-of-rate"])
def test_no_alarm(frames, refreshes):
    report = frames(Display().flips(refreshes), "--max-late", 0)
    assert (report["late"], report["missed_vblanks"], report["verdict"]) == ([], 0, "pass")


@pytest.mark.parametrize("seed", range(5))
def test_each_miss_of_an_irregular_mix_counts(frames, seed):
    refreshes = random.Random(seed).choices([1, 2], k=200)
    assert frames(Display().flips(refreshes))["missed_vblanks"] >= refreshes.count(2) * 0.95


def test_a_variable_refresh_is_no_judder(frames):
    chance, trace, now = random.Random(1), Display(), BASE
    for number in range(300):
        now += round((14 + 4 * math.sin(number / 20) + chance.uniform(-1.5, 1.5)) * MS)
        trace.add(now, 0, 0, "drm_vblank_event_delivered", file=1, seq=number + 1)
        trace.add(now + 1, 0, 0, "drm_vblank_event", seq=number + 1)
    assert frames(trace)["late"] == []


def test_a_counter_that_catches_up_after_a_standstill_is_no_second_card(frames):
    trace = Display().flips([1] * 30)
    # The interrupt of vblank 31 comes when 145 is due, and that of 145 right after it.
    trace.add(BASE + 145 * REFRESH - MS // 2, 0, 0, "drm_vblank_event", seq=1031)
    trace.vblanks(range(145, 180))
    for number in range(146, 180):
        trace.flip(number, file=0)
    report = frames(trace)
    assert (report["frames"], report["others"]) == (65, [])


def test_a_stutter_at_half_rate_is_late(frames):
    report = frames(Display().flips([2] * 30 + [3] + [2] * 30))
    assert [late["frame"] for late in report["late"]] == [30]
    assert report["missed_vblanks"] == 1


def test_late_and_idle_can_be_set(frames):
    trace = Display().slices([16] * 30 + [100, 16, 130, 16, 1500] + [16] * 30)
    for flags, late in [([], [100, 130]), (["--late=120ms"], [130]), (["--idle=120ms"], [100]),
                        (["--late=100ms", "--idle=2"], [130, 1500])]:
        assert [frame["dur_ns"] / MS for frame in frames(trace, *SLICE, *flags)["late"]] == late


def test_a_flip_has_its_vblanks_time_though_the_interrupt_was_held_up(frames):
    trace = Display().flips([1] * 20)
    vblank_ns = BASE + 21 * REFRESH
    trace.add(vblank_ns + 5 * MS, 0, 0, "drm_vblank_event_delivered", file=1, seq=1021)
    trace.add(vblank_ns + 11 * MS, 0, 0, "drm_vblank_event", seq=1021, time=vblank_ns, high_prec=1)
    report = frames(trace)
    assert (report["frames"], report["worst_ms"]) == (22, pytest.approx(REFRESH / MS, abs=0.1))


def test_vblanks_and_requests_for_them_are_no_frames(saved):
    trace = Display().slices([16] * 3, "DrawFrame")
    trace.vblanks(range(50))
    for number in range(1, 50):
        trace.add(BASE + number * REFRESH - MS, 0, GAME, "drm_vblank_event_queued", file=2,
                  seq=1000 + number)
        trace.flip(number, file=2)
    errors = analysis.run("frames", saved(trace), status=1).stderr
    assert "has no frames" in errors and "'DrawFrame'" in errors


def test_each_crtc_is_a_series(frames):
    trace = Display().flips([2] * 20, crtc=0).flips([1] * 40, crtc=1)
    report = frames(trace)
    assert [(series["crtc"], round(series["fps"])) for series in (report, *report["others"])] == [
        (1, 60), (0, 30)]
    assert (frames(trace, "--crtc=0")["frames"], frames(trace, "--crtc=0")["others"]) == (21, [])


def test_a_drivers_commit_counts_at_the_vblank_that_shows_it(frames):
    trace = Display()
    trace.vblanks(range(41))
    event = "i915:intel_pipe_update_end"
    trace.use_format(event, real_formats("linux-6.1")[event])
    for number in range(40):
        trace.add(BASE + number * REFRESH + (2 + number % 2 * 12) * MS, 0, GAME, event)
    report = frames(trace)
    assert (report["source"], report["frames"]) == ("intel_pipe_update_end", 40)
    assert (report["worst_ms"], report["late"]) == (pytest.approx(REFRESH / MS), [])


def test_produced_and_displayed_frames_stay_apart(saved):
    path = saved(Display().flips([1] * 30).slices([5] * 100))
    report = analysis.report("frames", path, *SLICE)
    assert [(series["kind"], round(series["fps"])) for series in (report, *report["others"])] == [
        ("produced", 200), ("displayed", 60)]
    text = analysis.run("frames", path, *SLICE).stdout
    assert "Frames produced by game (100), from starts of the slice frame" in text
    assert "Frames displayed on CRTC 0, from drm_vblank_event_delivered" in text


def test_each_process_is_a_series_and_frame_numbers_are_ignored(frames):
    trace = Display().slices([10] * 30, "frame {}").slices([20] * 10, tid=RIVAL)
    report = frames(trace, *SLICE)
    assert [(series["pid"], series["fps"]) for series in (report, *report["others"])] == [
        (GAME, 100), (RIVAL, 50)]
    assert frames(trace, *SLICE, "--pid", RIVAL)["frames"] == 11


def test_a_window(frames):
    report = frames(Display().slices([10] * 50 + [90] + [10] * 50), *SLICE,
                    f"--to={BASE // MS + 405}ms")
    assert report["late"] == [] and report["fps"] == 100


def test_text_shows_the_ten_longest_unless_asked(saved):
    path = saved(Display().flips([count for n in range(14) for count in [1] * 9 + [2 + n]]))
    text = analysis.run("frames", path).stdout
    assert text.count("instead of 16.7") == 10 and "250.0 ms instead" in text
    assert "14 late, 105 missed vblanks" in text
    assert analysis.run("frames", path, "--all").stdout.count("instead of 16.7") == 14


@pytest.mark.parametrize("name, flags, count, p50", [
    ("recorded/frames-7.2-v6.dat", [], 136 - 12 - 1, 16.7),
    ("recorded/frames-7.2-v6.dat", SLICE, 120, 16.7),
    ("recorded/trace-7.2-notgid.txt", [], None, 16.7),
    ("public/atrace-markers.txt", ["--slice=Choreographer#doFrame"], 15, 16.7),
    ("public/amdgpu-steamvr.zip", ["--slice=[Compositor] End Present"], 213, 11.1)])
def test_real_traces(name, flags, count, p50):
    report = analysis.report("frames", trace_file(name), *flags)
    assert report["p50_ms"] == pytest.approx(p50, abs=0.2)
    assert count in (None, report["frames"])


def test_chrome_json(tmp_path):
    path = tmp_path / "chrome.json"
    path.write_text("[" + ",".join(
        f'{{"ph":"X","name":"frame","pid":1,"tid":2,"ts":{ts},"dur":100}}'
        for ts in (0, 1000, 5000)) + "]")
    assert analysis.report("frames", path, *SLICE)["fps"] == 400
