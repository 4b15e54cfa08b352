"""The commands `query` and `dump`, and the examples of docs/query.md."""
import json
import re
import shlex

import pytest

from support.analysis import report, run
from support.paths import ROOT, trace_file

MS = 1_000_000
HOSTILE = "a\x1b[2J\udcff</script>"


@pytest.fixture
def chrome(tmp_path):
    slices = [("gfx", "frame", 0, 100, {"n": 1}), ("gfx,skia", "Canvas::draw", 10, 50, {}),
              ("gfx", "blit", 20, 5, {"size": "big", "url": "http://x/y", "ok": True}),
              ("gfx", "blit", 30, 5, {"size": "small"}), ("io", "a/b", 70, 5, {}),
              ("io", "wait (5 ms)", 80, 5, {}), ("io", "f(x=1)", 86, 1, {}),
              ("io", "star*", 90, 1, {}), ("io", "stars", 92, 1, {}),
              ("gfx", "frame", 200, 100, {"n": 2}), ("gfx", "blit", 210, 5, {})]
    path = tmp_path / "chrome.json"
    path.write_text(json.dumps([dict(ph="X", pid=1, tid=2, cat=cat, name=name, ts=1e6 + ts, dur=dur,
                                     args=args) for cat, name, ts, dur, args in slices]))
    return path


@pytest.mark.parametrize("arguments, starts", [
    ([], [0, 200]),
    ([":"], [0, 200]),
    (["gfx:frame"], [0, 200]),
    (["/gfx:frame/"], [0, 200]),
    (["gfx:fram"], []),
    (["gfx:fr*"], [0, 200]),
    (["io:frame"], []),
    (["gfx:blit"], []),
    (["gfx:blit", "--anywhere"], [20, 30, 210]),
    (["gfx:frame/gfx:blit"], [210]),
    (["gfx:/skia:Canvas::draw/gfx:"], [20, 30]),
    (["gfx,skia:Canvas::*/:blit", "--anywhere"], [20, 30]),
    (["gfx:frame(n=2)/:"], [210]),
    (["gfx:frame(ts_ns=1000200000)/:"], [210]),
    ([":(size=big;ok=true)", "--anywhere"], [20]),
    ([":(size=big; ok=false)", "--anywhere"], []),
    ([":blit(url=http://x/y)", "--anywhere"], [20]),
    ([":blit(size=s*;tid=2;pid=1)", "--anywhere"], [30]),
    ([r":/io:a\/b"], [70]),
    ([":/io:wait (5 ms)"], [80]),
    ([r":/io:f\(x=1)"], [86]),
    ([r":/io:star\*"], [90]),
    ([":/io:star*"], [90, 92]),
    ([":", "--from", "1.0002"], [200]),
    ([":", "--to", "1.0002"], [0]),
    (["gfx:frame/:", "--from", "+70us", "--to", "+86us"], [70, 80]),
])
def test_selectors(chrome, arguments, starts):
    assert [row["ts_ns"] // 1000 - 1e6 for row in report("query", chrome, *arguments)] == starts


@pytest.mark.parametrize("selector, cause", [
    ("frame", "the step 'frame' is not CATEGORY:NAME"), ("", "is not CATEGORY:NAME"),
    ("gfx:a//gfx:b", "the step '' is not"), ("gfx:a(n=1", "lacks its ')'"),
    ("gfx:a(n=1;big)", "'big' is not ARG=VALUE"), ("gfx:a(=1)", "'=1' is not ARG=VALUE")])
def test_bad_selector_is_a_usage_error(chrome, selector, cause):
    assert cause in run("query", chrome, selector, status=2).stderr


def test_json_has_the_fixed_keys(chrome):
    assert report("query", chrome, "gfx:frame(n=2)") == [
        {"ts_ns": 1_000_200_000, "dur_ns": 100_000, "pid": 1, "tid": 2, "thread": "",
         "category": "gfx", "name": "frame", "args": {"n": 2}, "depth": 0}]


def test_window_leaves_slices_whole(chrome):
    assert report("query", chrome, "--to", "+1us")[0]["dur_ns"] == 100_000


def test_no_match_says_what_would_match(chrome):
    done = run("query", chrome, "gfx:blit")
    assert done.stdout == "" and "--anywhere finds 3" in done.stderr


def test_stats(trace, query):
    for n in range(1, 201):
        trace.marker(n * 1000 * MS, 0, 11, f"work lduration={n * 10}")
    trace.marker(1, 0, 20, "rare lduration=5")
    work, rare = query(":", "--stats")
    assert work == {"category": "android", "name": "work", "count": 200, "total_ns": 201_000,
                    "mean_ns": 1005, "min_ns": 10, "p50_ns": 1000, "p90_ns": 1800, "p95_ns": 1900,
                    "p99_ns": 1980, "max_ns": 2000, "unfinished": 0}
    assert (rare["count"], rare["p50_ns"], rare["p99_ns"]) == (1, 5, 5)


def test_dump_prints_the_tree_below_a_slice(chrome):
    lines = run("dump", chrome, "skia:", "--anywhere").stdout.splitlines()
    assert lines[0] == "Process 1, thread 2"
    assert [re.match(r" *[\d.]+ +\d+ us  ( *\S+)", line)[1] for line in lines[1:]] == [
        "  gfx,skia:Canvas::draw", "    gfx:blit", "    gfx:blit"]
    assert [row["depth"] for row in report("dump", chrome)] == [0, 1, 2, 2, 1, 1, 1, 1, 1, 0, 1]


@pytest.mark.parametrize("command", [["query"], ["query", "--stats"], ["dump"]])
def test_names_cannot_steer_the_terminal_or_break_json(trace, tmp_path, command):
    trace.task(11, HOSTILE[:8], tgid=10)
    trace.marker(100, 0, 11, f"S|10|{HOSTILE}|\x1b")
    trace.marker(100, 0, 11, f"B|10|{HOSTILE}")
    path = trace.write(tmp_path / "hostile.dat")
    text = run(*command, path).stdout
    assert "\x1b" not in text and "</script>" in text
    assert {row["name"] for row in report(*command, path)} == {HOSTILE.replace("\udcff", "\ufffd")}


def test_loss_is_stated():
    assert "6058 events were lost" in run("query", trace_file("recorded/lost-7.2-v6.dat")).stderr


@pytest.mark.parametrize("line", re.findall(r"(?m)^ringtap ((?:query|dump) trace\.dat.*)$",
                                            (ROOT / "docs/query.md").read_text()))
def test_documented_example_finds_something(line):
    command, _, *arguments = shlex.split(line, comments=True)
    name = "public/amdgpu-steamvr.zip" if "gpu:" in line else "recorded/frames-7.2-v6.dat"
    assert report(command, trace_file(name), *arguments)
