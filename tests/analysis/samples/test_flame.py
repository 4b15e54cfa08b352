"""`ringtap flame` on traces whose every sample is known."""
import xml.etree.ElementTree as ElementTree

import pytest

from support.analysis import report, run
from support.sampled import SampledTrace
from support.tracedat import TraceBuilder

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = '<b>&"a;b\x1b[2J\udcff]]>'


@pytest.fixture
def path(scene, tmp_path):
    return scene.write(tmp_path / "scene.dat")


def folded(*arguments):
    return run("flame", "--format", "folded", *arguments).stdout.splitlines()


def test_counts_each_function_once_in_a_recursive_stack(path):
    result = report("flame", path)
    assert [(row["name"], row["module"], row["self"], row["total"])
            for row in result["functions"]] == [
        ("scene::walk", "/opt/game", 60, 60), ("draw", "/usr/lib/libgl.so", 30, 40),
        ("vfs_read", "[kernel]", 10, 10), ("main", "/opt/game", 0, 100),
        ("do_syscall_64", "[kernel]", 0, 10)]
    assert (result["samples"], result["hz"], result["source"]) == (100, 1000, "cpu-clock")
    assert (result["lost"], result["cut_short"], result["warnings"]) == (0, 0, [])


def test_table(path):
    lines = run("flame", path, "--top", "2").stdout.splitlines()
    assert lines[0].startswith("100 samples in 99")
    assert [line.split() for line in lines[3:5]] == [
        ["60.0%", "60.0%", "60", "scene::walk", "[game]"],
        ["30.0%", "40.0%", "30", "draw", "[libgl.so]"]]
    assert lines[5].startswith("and 3 more")


def test_folded_stacks(path, tmp_path):
    run("flame", path, "-o", tmp_path / "out.FOLDED")
    assert (tmp_path / "out.FOLDED").read_text().splitlines() == [
        "game;main;draw 30", "game;main;scene::walk;scene::walk 60",
        "ui;main;draw;do_syscall_64;vfs_read 10"]
    assert folded(path, "--per-thread", "--tid", "11") == ["game;render-11;main;draw 30"]


@pytest.mark.parametrize("arguments, samples", [
    (["--pid", "10"], 90), (["--tid", "10"], 60), (["--tid", "11, 20"], 40),
    (["--tid", "11", "--pid", "20"], 40), (["--process", "ga*"], 90), (["--thread", "render"], 30),
    (["--from", "1.050", "--to", "1.070"], 20), (["--from", "1050ms", "--process", "game"], 40),
])
def test_selection(path, arguments, samples):
    result = report("flame", path, *arguments)
    assert result["samples"] == samples
    assert not any(row["name"].startswith("[") for row in result["functions"])


def test_selects_by_a_name_that_the_kernel_cut(scene, tmp_path):
    scene.task(20, "a-very-long-pro", tgid=20)
    path = scene.write(tmp_path / "long.dat")
    assert report("flame", path, "--process", "a-very-long-program")["samples"] == 10


def test_svg_boxes_are_in_proportion_and_stand_on_their_callers(path, tmp_path):
    run("flame", path, "-o", tmp_path / "out.svg")
    boxes = {}
    for group in ElementTree.parse(tmp_path / "out.svg").iter(SVG + "g"):
        rect = group.find(SVG + "rect")
        boxes.setdefault(group.find(SVG + "title").text.split("\n")[0],
                         [float(rect.get(key)) for key in ("x", "y", "width")])
    whole, game = boxes["all (100 samples, 100.0%)"], boxes["main (90 samples, 90.0%)"]
    draw, walk = boxes["draw (30 samples, 30.0%)"], boxes["scene::walk (60 samples, 60.0%)"]
    assert [box[2] / whole[2] for box in (game, draw, walk)] == pytest.approx([.9, .3, .6])
    assert (draw[0], walk[0]) == (game[0], game[0] + draw[2])
    assert draw[1] == walk[1] < game[1] < whole[1]


def test_hostile_names_stay_text(tmp_path):
    trace = SampledTrace()
    trace.task(1, HOSTILE[:15], tgid=1)
    trace.mapping(1, "/" + HOSTILE)
    trace.sample(10, 1, trace.function(1, HOSTILE))
    path = trace.write(tmp_path / "hostile.dat")

    assert "\x1b" not in run("flame", path).stdout
    assert [line.count(";") for line in folded(path)] == [1]
    assert report("flame", path)["functions"][0]["name"] == HOSTILE.replace("\udcff", "\ufffd")
    picture = ElementTree.fromstring(run("flame", path, "--format=svg").stdout)
    assert {element.tag.removeprefix(SVG) for element in picture.iter()} == {
        "svg", "style", "rect", "text", "g", "title"}
    assert '<b>&"a;b\ufffd[2J\ufffd]]>' in [text.text for text in picture.iter(SVG + "text")]


def test_states_loss(scene, tmp_path):
    scene.sample(2_000_000_000, 10, _lost=7)
    scene.add(5, 0, 0, "gap", _buffer="ringtap", source="samples", reason="ringtapd restarted",
              start_ns=1_100_000_000, end_ns=1_900_000_000)
    path = scene.write(tmp_path / "lossy.dat")
    result = report("flame", path)
    assert (result["lost"], result["gaps"]) == (7, 1)
    assert "7 lost; 1 gap" in run("flame", path).stdout
    assert "7 lost" in run("flame", path, "--format=svg").stdout
    assert "ringtapd restarted" in run("flame", path, "--format=folded").stderr
    assert [report("flame", path, "--from", time)["gaps"] for time in ("1.5", "1.95")] == [1, 0]


def test_warns_when_most_stacks_are_cut_short(scene, tmp_path):
    for n in range(101):
        scene.sample(2_000_000_000 + n, 10, (0, 0xdead), (1, 0x108))
    done = run("flame", scene.write(tmp_path / "cut.dat"))
    assert "-fno-omit-frame-pointer" in done.stderr
    assert "[unknown]" not in done.stdout
    assert "cut short" in run("info", tmp_path / "cut.dat").stderr


@pytest.mark.parametrize("shape", [{"big_endian": True}, {"long_size": 4, "page_size": 16384}])
def test_other_machines(tmp_path, shape):
    trace = SampledTrace(**shape)
    trace.mapping(1, "/opt/game")
    trace.sample(10, 5, trace.function(1, "main"), trace.function(1, "leaf"))
    assert folded(trace.write(tmp_path / "other.dat")) == ["[5];main;leaf 1"]


@pytest.mark.parametrize("arguments, status, message", [
    (["--pid", "game"], 2, "--process"), (["--pid", ""], 2, "empty"),
    (["-o", "out.png"], 2, ".svg"), (["--format", "pdf"], 2, "folded"),
    (["--json", "--format", "svg"], 2, "contradict"), (["--top", "-1"], 2, "--top"),
    (["--symfs", "absent"], 2, "not a folder"), (["--pid", "99"], 1, "those processes"),
    (["--from", "100ms", "--to", "200ms"], 1, "time range"),
    (["-o", "absent/out.svg"], 1, "absent/out.svg"),
])
def test_refusals(path, tmp_path, arguments, status, message):
    assert message in run("flame", path, *arguments, status=status, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_says_how_to_get_samples(tmp_path):
    trace = TraceBuilder()
    trace.switch(1, 0, 0, 10)
    assert "--sample" in run("flame", trace.write(tmp_path / "plain.dat"), status=1).stderr
