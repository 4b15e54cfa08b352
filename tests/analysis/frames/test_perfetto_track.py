import pytest

from support import analysis, trace_processor
from support.frame_traces import BASE, REFRESH, Display, Game


@pytest.mark.parametrize("flags, track", [([], "CRTC 0"),
                                          (["--slice=frame"], "game (100)")])
def test_the_track_agrees_with_the_report(saved, tmp_path, flags, track):
    game = Game()
    for stall in (game.preempt, game.read_disk):
        game.calm()
        game.frame(lambda: stall(40))
    game.calm()
    path = saved(game)
    report = analysis.report("frames", path, *flags)
    (rows,) = trace_processor.load(
        analysis.convert(path, tmp_path / "frames.pftrace", *flags),
        "SELECT ts, dur, s.name, extract_arg(s.arg_set_id, 'debug.evidence') FROM slice s "
        f"JOIN track t ON t.id = track_id WHERE t.name = '{track}' AND depth = 0 ORDER BY ts")
    assert len(rows) == report["frames"] - 1
    assert [row for row in rows if row[2] != "on time"] == [
        (late["ts_ns"], late["dur_ns"], f"late: {cause}", "; ".join(late["evidence"]))
        for late, cause in zip(report["late"], ["preempted", "io"], strict=True)]


def test_a_long_trace_has_all_its_late_frames_explained(saved, tmp_path):
    trace = Display().flips([count for n in range(13) for count in [1] * 7 + [2 + n]])
    trace.define("test:filler", "u32 number")
    record = (1000 + len(trace.formats) - 1).to_bytes(12, "little")
    for ts_ns in range(BASE, BASE + 200 * REFRESH, 12_000):
        trace.add_record(ts_ns, 1, record)
    (rows,) = trace_processor.load(
        analysis.convert(saved(trace), tmp_path / "frames.pftrace"),
        "SELECT name FROM slice WHERE name GLOB 'late*' ORDER BY dur")
    assert rows == [("late: unknown",)] * 13


def test_the_display_keeps_its_causes_beside_a_slice(saved, tmp_path):
    game = Game()
    game.calm()
    game.frame(lambda: game.read_disk(40))
    game.calm()
    assert trace_processor.query(
        analysis.convert(saved(game), tmp_path / "frames.pftrace", "--slice=frame"),
        "SELECT t.name, s.name FROM slice s JOIN track t ON t.id = track_id "
        "WHERE s.name GLOB 'late*' ORDER BY 1") == [("CRTC 0", "late: io"),
                                                    ("game (100)", "late: io")]
