"""What cannot be read is a gap, in every export, and passes no gate."""
import json

import pytest

from support.analysis import convert, report, run
from support.game_trace import SECOND, game
from support.text_lines import text_of

PAGE = 4096
GATE = ("--slice", "frame", "--max-late", 0)


def steady():
    trace = game(300)
    for n in range(300):
        trace.marker(100 * SECOND + n * 10_000_000 + 1, 1, 5, "B|5|frame")
        trace.marker(100 * SECOND + n * 10_000_000 + 2000, 1, 5, "E|5")
    return trace


def zeroed(data, start, size):
    return data[:start] + bytes(len(data[start:start + size])) + data[start + size:]


DAMAGE = {
    "second half is zeros": lambda data: zeroed(data, len(data) // 2, len(data)),
    "a block is zeros": lambda data: zeroed(data, len(data) * 3 // 4 // 512 * 512, PAGE // 8),
    "cut": lambda data: data[:len(data) * 3 // 4],
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    source = steady().write(folder / "built.dat")
    files = {name: convert(source, folder / name, "--format", name)
             for name in ("dat", "dat7", "text", "json")}
    for path in files.values():
        assert report("frames", path, *GATE)["verdict"] == "pass"
    return {name: path.read_bytes() for name, path in files.items()}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("form", ["dat", "dat7", "text", "json"])
def test_damage_is_a_gap_and_passes_no_gate(form, damage, whole, save, tmp_path):
    path = save(DAMAGE[damage](whole[form]))
    endings = [".txt", ".json"] + [".dat"] * form.startswith("dat")
    for each in path, *(convert(path, tmp_path / f"copy{ending}") for ending in endings):
        assert report("info", each)["gaps"] > 0
        assert report("query", each, "loss:")
        run("frames", each, *GATE, status=4)


def test_a_zeroed_page_is_a_gap_of_its_cpu_and_time(whole, save):
    path = save(zeroed(whole["dat"], len(whole["dat"]) - 5 * PAGE, PAGE))
    gap, = report("query", path, "loss:")
    assert (gap["args"]["cpu"], gap["args"]["reason"]) == (1, "the file is damaged")
    missing = {row["ts_ns"] for row in report("query", save(whole["dat"]), "android:frame")} - {
        row["ts_ns"] for row in report("query", path, "android:frame")}
    assert gap["ts_ns"] <= min(missing) and max(missing) < gap["ts_ns"] + gap["dur_ns"]
    assert gap["dur_ns"] < SECOND // 2
    assert report("info", convert(path, path.with_suffix(".dat"), "--to", "+1s"))["gaps"] == 0


def test_zeros_shorten_the_coverage(whole, save):
    info = report("info", save(DAMAGE["second half is zeros"](whole["dat"])))
    assert info["covered_end_ns"] < info["end_ns"] - SECOND


def test_a_loss_after_a_cpus_last_event_counts(save):
    info = report("info", save("a-1 [000] 1.0: b: c\nCPU:0 [LOST 9 EVENTS]\na-1 [001] 2.0: b: c\n"))
    assert (info["lost"], info["lost_per_cpu"]) == (9, [9, 0])


def test_a_window_that_ends_inside_a_loss_has_it(save):
    trace = game()
    trace.marker(101 * SECOND, 1, 5, "after", _lost=7)
    for path in save(trace), save(text_of(save(trace))):
        assert report("info", convert(path, path.with_suffix(".txt"), "--to", "100.5"))["gaps"] == 1


def test_a_broken_json_event_is_a_gap(save):
    event = json.dumps(dict(ph="i", name="a", ts=1, pid=1))
    assert report("info", save(f'[{event},{{"ph":"i","ts":1x}},{event}]'))["gaps"] == 1
