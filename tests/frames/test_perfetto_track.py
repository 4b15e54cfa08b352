import pytest

from support import analysis, trace_processor
from support.frame_traces import Game


@pytest.mark.parametrize("flags, track", [([], "CRTC 0"),
                                          (["--slice=frame"], "frame in game (100)")])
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
