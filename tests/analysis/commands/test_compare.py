"""`ringtap compare`, on runs whose frames are correlated and drift."""
import json
import math
import random
import subprocess
from collections import Counter
from html.parser import HTMLParser

import pytest

from support.analysis import PROGRAM, report, run
from support.frame_traces import BASE, GAME, MS, Game

PAIRS = 200
WORSE, INCONCLUSIVE = 3, 4


def frame_times(chance, count=1200, longer=1.0, stalls=0.01):
    """Each frame resembles the last, the level wanders, and no two runs have the same level."""
    level, phase, noise = 16 * longer * chance.gauss(1, 0.01), chance.uniform(0, 7), 0
    for number in range(count):
        noise = 0.9 * noise + chance.gauss(0, 0.02)
        usual = level * (1 + noise + 0.02 * math.sin(phase + number / 150))
        yield usual * (chance.uniform(2, 4) if chance.random() < stalls else 1)


def write_run(path, times, pid=7, name="game"):
    events, now = [dict(ph="M", name="process_name", pid=pid, args=dict(name=name))], 1e6
    for ms in times:
        events.append(dict(ph="X", name="frame", pid=pid, tid=pid, ts=now, dur=ms * 990))
        now += ms * 1000
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(events))
    return path


def verdict_of(*sides):
    done = subprocess.run([PROGRAM, "compare", "--json", *sides], capture_output=True)
    return json.loads(done.stdout)["verdict"]


def verdicts(folder, **change):
    found = Counter()
    for seed in range(PAIRS):
        chance = random.Random(seed)
        sides = (write_run(folder / "a.json", frame_times(chance)),
                 write_run(folder / "b.json", frame_times(chance, **change), pid=8))
        found[verdict_of(*sides)] += 1
    print(change, dict(found))
    return found


def test_equal_runs_are_seldom_called_different(tmp_path):
    found = verdicts(tmp_path)
    assert found["worse"] + found["better"] <= 0.05 * PAIRS
    assert found["same"] >= 0.9 * PAIRS


@pytest.mark.parametrize("change", [dict(stalls=0.04), dict(longer=1.1)], ids=str)
def test_a_regression_is_called_worse(tmp_path, change):
    assert verdicts(tmp_path, **change)["worse"] >= 0.95 * PAIRS


def test_runs_that_differ_among_themselves_widen_the_margin(tmp_path):
    chance = random.Random(1)
    for side, levels in dict(a=(0.85, 1, 1.15), b=(0.92, 1.07, 1.22)).items():
        for level in levels:
            write_run(tmp_path / side / f"{level}.json", frame_times(chance, longer=level))
    (tmp_path / "a/notes.txt").write_text("built on Tuesday\n")
    found = report("compare", tmp_path / "a", tmp_path / "b", status=INCONCLUSIVE)
    assert (found["verdict"], found["runs_before"], found["runs_after"]) == ("inconclusive", 3, 3)
    run("compare", tmp_path / "a/1.json", tmp_path / "b/1.22.json", status=WORSE)


def test_erratic_runs_hide_no_regression_and_raise_few_alarms(tmp_path):
    chance = random.Random(2)

    def verdict(**sides):
        for side, levels in sides.items():
            for number, level in enumerate(levels):
                write_run(tmp_path / side / f"{number}.json", frame_times(chance, 300, level))
        return verdict_of(tmp_path / "a", tmp_path / "b")

    assert verdict(a=(1, 1, 1), b=(1.5, 1.7, 2.6)) == "worse"
    found = Counter(verdict(**{side: [chance.gauss(1, 0.1) for _ in range(3)] for side in "ab"})
                    for _ in range(PAIRS))
    assert found["worse"] + found["better"] <= 0.05 * PAIRS


def game(path, stall=None, frames=300):
    trace = Game()
    for number in range(frames):
        trace.frame((lambda: stall(trace)) if stall and number % 12 == 11 else None)
    trace.write(path)
    return path


@pytest.fixture
def builds(tmp_path):
    def stall(trace):
        trace.preempt(20)
        trace.run(1, "<b>load|*level*")

    return game(tmp_path / "before.dat"), game(tmp_path / "after.dat", stall)


def test_it_says_what_grew(builds):
    found = report("compare", *builds, status=WORSE)
    assert [each["name"] for each in found["causes"]] == ["preempted"]
    assert found["threads"][0]["name"] == "rival"
    assert found["threads"][0]["after_ms"] == pytest.approx(20 / 12, rel=0.02)
    assert "<b>load|*level*" in [each["name"] for each in found["slices"]]
    late = found["series"][0]["late_percent"]
    assert (late["before"], late["after"]) == (0, pytest.approx(100 / 12, rel=0.02))
    assert report("compare", *reversed(builds))["verdict"] == "better"
    assert report("compare", builds[1], builds[1])["verdict"] == "same"


def test_names_stay_text_in_markdown_and_on_the_page(builds, tmp_path):
    page = tmp_path / "page.html"
    rows = run("compare", *builds, "--markdown", "-o", page, status=WORSE).stdout.splitlines()
    (row,) = [row for row in rows if "level" in row]
    assert row.startswith(r"| \<b\>load\|\*level\* |")

    class Reader(HTMLParser):
        tags, texts = [], []

        def handle_starttag(self, tag, _):
            self.tags.append(tag)

        def handle_data(self, text):
            self.texts.append(text.strip())

    Reader().feed(page.read_text())
    assert "<b>load|*level*" in Reader.texts and "b" not in Reader.tags
    assert Reader.tags.count("svg") == len(report("compare", *builds, status=WORSE)["series"])


def test_what_the_traces_cannot_tell_is_inconclusive(builds, tmp_path):
    lossy = Game()
    lossy.calm(300)
    lossy.marker(BASE + 900 * MS, 0, GAME, "after the loss", _lost=5)
    lossy.write(tmp_path / "lossy.dat")
    other = write_run(tmp_path / "other.json", [16] * 300, GAME, "other")
    for after, reason in [(tmp_path / "lossy.dat", "lost events"),
                          (game(tmp_path / "short.dat", frames=40), "100 are needed"),
                          (other, "no display or program has frames on both sides")]:
        found = report("compare", builds[0], after, status=INCONCLUSIVE)
        assert any(reason in each for each in found["reasons"]), found["reasons"]


def test_bad_sides_are_named(builds, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "holds no trace" in run("compare", builds[0], tmp_path / "empty", status=1).stderr
    assert "absent.dat" in run("compare", tmp_path / "absent.dat", builds[0], status=1).stderr


def test_frames_takes_several_files(builds):
    both = report("frames", *builds)
    assert [each.pop("file") for each in both] == list(map(str, builds))
    assert both == [report("frames", each) for each in builds]
    run("frames", *builds, "--max-late", "0", status=WORSE)
