"""Traces whose events do not fit the heap get the answers that short ones do."""
import os
from collections import Counter

import pytest

from support.analysis import convert, report, run
from support.caps import capped
from support.frame_traces import BASE, REFRESH, Game
from support.long_traces import SHAPES
from support.paths import scaled, trace_file

EVENTS = scaled(700_000, 10_000_000)
CAP = capped(cpu_s=100, heap_mib=scaled(64, 200), file_mib=4096)


@pytest.fixture(scope="module")
def often_late(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "often.dat"
    SHAPES["Scheduling, often late"].write(path, EVENTS)
    yield path
    path.unlink()


def verdicts(found):
    return Counter((late["cause"], late["evidence"][0], late["dur_ns"] // 1000)
                   for late in found["late"])


def test_every_late_frame_is_explained_alike(often_late):
    found = report("frames", often_late, **CAP)
    assert verdicts(found) == {
        ("cpu", "game (100) ran for 22.0 ms (usually 6.0)", 33_333):
        found["frames"] // 5 - 1}


def test_perfettos_format_gives_the_same(often_late, tmp_path):
    exported = convert(often_late, tmp_path / "often.pftrace")
    assert verdicts(report("frames", exported, **CAP)) == verdicts(report("frames", often_late))


def test_a_folder_that_cannot_hold_the_events_is_named(often_late, tmp_path):
    failed = run("frames", often_late, status=1, env={**os.environ, "TMPDIR": tmp_path / "none"})
    assert f"a temporary file in {tmp_path}/none" in failed.stderr and not failed.stdout


def test_a_frame_of_very_many_steps_is_summed_in_parts(tmp_path):
    """For every 30 us that the game runs, its rival runs for 70."""
    SHAPES["One stall, running"].write(tmp_path / "stall.dat", EVENTS // 2)
    stall = max(report("frames", tmp_path / "stall.dat", **CAP)["late"],
                key=lambda late: late["dur_ns"])
    assert (stall["cause"], stall["by"]["name"]) == ("preempted", "rival")
    assert stall["spent_ns"]["preempted"] == pytest.approx(0.7 * stall["dur_ns"], rel=0.01)
    assert stall["spent_ns"]["cpu"] == pytest.approx(0.3 * stall["dur_ns"], rel=0.01)
    assert "a part of the frame" in stall["evidence"][0]


def test_frames_that_begin_far_into_a_trace_are_explained(frames):
    game = Game()
    game.calm()
    game.frame(lambda: game.read_disk(40))
    game.calm()
    expected = frames(game)["late"]
    game.define("test:filler", "u32 number")
    record = (1000 + len(game.formats) - 1).to_bytes(12, "little")
    for ts_ns in range(BASE - 2 * REFRESH - 210_000, BASE - 2 * REFRESH):
        game.add_record(ts_ns, 1, record)
    assert frames(game)["late"] == expected and expected[0]["cause"] == "io"


def test_a_flip_that_is_reported_long_after_its_vblank_ends_a_wait_for_it():
    """This one's interrupt comes 3.6 ms late. kworker/1:2 had been waiting for it."""
    found = report("frames", trace_file("recorded/trace-7.2-notgid.txt"))
    (late,) = (late for late in found["late"] if late["ts_ns"] == 9_746_074_000)
    assert late["cause"] == "cpu" and "kworker/1:2" not in " ".join(late["evidence"])
