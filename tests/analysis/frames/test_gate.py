import pytest

from support import analysis
from support.frame_traces import BASE, GAME, MS, REFRESH, Display
from support.paths import trace_file

STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}
LOOSE = ["--max-p99=900ms", "--max-late=1000", "--min-fps=1"]


@pytest.fixture
def judge(frames):
    """Asserts the verdict and its exit status, and returns the reasons."""
    def reasons(verdict, trace, *flags):
        report = frames(trace, *flags, status=STATUS[verdict])
        assert report["verdict"] == verdict
        assert bool(report["reasons"]) == (verdict != "pass")
        return "\n".join(report["reasons"])
    return reasons


@pytest.mark.parametrize("limit, verdict", [
    ("--max-p99=60ms", "pass"), ("--max-p99=59ms", "fail"), ("--max-late=2", "pass"),
    ("--max-late=1", "fail"), ("--min-fps=80", "pass"), ("--min-fps=80.1", "fail")])
def test_a_limit_may_be_met_exactly(judge, limit, verdict):
    judge(verdict, Display().slices(([10] * 19 + [60]) * 2), "--slice=frame", limit)


def test_without_a_limit_there_is_no_verdict(frames):
    assert frames(Display().flips([1] * 30 + [9]))["verdict"] is None


def test_too_few_frames_never_pass(judge):
    assert "19 frames" in judge("inconclusive", Display().flips([1] * 18), *LOOSE)
    judge("pass", Display().flips([1] * 19), *LOOSE)
    judge("pass", Display().flips([1] * 5), *LOOSE, "--min-frames=6")
    judge("inconclusive", Display().flips([100] * 30), *LOOSE)
    assert "no frames" in judge("inconclusive", Display(), *LOOSE)
    assert "no frames" in judge("inconclusive", Display().flips([1] * 30), "--slice=x", *LOOSE)


@pytest.mark.parametrize("lost", [5, True], ids=["counted", "uncounted"])
def test_loss_never_passes_and_does_not_hide_a_failure(judge, lost):
    trace = Display().flips([1] * 30 + [4] + [1] * 30 + [6] + [1] * 30)
    trace.marker(BASE + 32 * REFRESH + MS, 0, GAME, "after the gap", _lost=lost)
    assert "lost events" in judge("inconclusive", trace, "--max-late=1")
    judge("fail", trace, "--max-late=0")


def test_loss_outside_the_window_does_not_count(judge):
    trace = Display().flips([1] * 90)
    trace.marker(BASE + 80 * REFRESH + MS, 0, GAME, "after the gap", _lost=5)
    judge("pass", trace, *LOOSE, f"--to={(BASE + 60 * REFRESH) // MS}ms")


def test_a_cut_file_never_passes(saved):
    path = saved(Display().flips([1] * 900))
    path.write_bytes(path.read_bytes()[:-30_000])
    assert "Verdict: inconclusive" in analysis.run("frames", path, *LOOSE, status=4).stdout


def test_recorded_loss():
    analysis.run("frames", trace_file("recorded/lost-7.2-v6.dat"), *LOOSE, status=4)


def test_any_display_can_fail(judge):
    trace = Display().flips([1] * 90).flips([1] * 20 + [5] + [1] * 20, crtc=1)
    assert "CRTC 1" in judge("fail", trace, "--max-late=0")
    judge("pass", trace, "--max-late=0", "--crtc=0")


@pytest.mark.parametrize("flags, words", [
    (["--max-p99=fast"], "--max-p99"), (["--max-p99=0"], "more than 0"),
    (["--max-late=-1"], "--max-late"), (["--min-fps=nan"], "not a number"),
    (["--min-fps="], "not a number"), (["--late=20"], "give a unit"),
    (["--pid=0"], "more than 0"), (["--json", "--csv"], "choose one")])
def test_bad_flags(saved, flags, words):
    assert words in analysis.run("frames", saved(Display()), *flags, status=2).stderr
