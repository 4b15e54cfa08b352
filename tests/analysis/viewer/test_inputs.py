"""Every kind of input, loss, hostile text, and the text for other viewers."""
import json

import pytest

from support import trace_processor
from support.analysis import convert, report
from support.paths import trace_file
from support.tracedat import TraceBuilder
from support.viewer_traces import MS, START, Sampled

HOSTILE = ["</script><script>window.hit=1</script>", "<img src=x onerror=window.hit=1>",
           "<!--<script>", "</SCRIPT ><b id=hit>", "&lt;b&gt; \"'`${window.hit=1}", "__proto__"]


def count(page, text):
    page.press("/")
    page.run("document.getElementById('search').select()")
    page.type(text)
    return int(page.text("#matches").split()[0].replace(",", ""))


@pytest.mark.parametrize("name, text, matches", [
    ("public/arm32-thermal.dat.zst", "bprint", 501),
    ("public/atrace-markers.z", None, None),
    ("public/systrace-2012.html", None, None),
    ("public/chrome-async.json", None, None),
    ("recorded/frames-6.1-v7-zstd.dat", "render", 120),
    ("recorded/v4l2-7.2-v7-zstd.dat", "v4l2_dqbuf", 60),
    ("recorded/trace-7.2-tgid.txt", None, None),
])
def test_real_traces(show, name, text, matches):
    path = trace_file(name)
    page = show(path)
    assert f"{report('info', path)['events']:,} events" in page.text("#facts")
    assert page.run("""
        const canvas = document.getElementById('tracks');
        const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return new Set(new Uint32Array(data.buffer)).size""") > 4
    if text:
        assert count(page, text) == matches


def test_amd_trace(show):
    page = show(trace_file("public/amdgpu-steamvr.zip"))
    assert {"gfx", "sdma1", "CPU 3", "CRTC 1 vblanks"} <= set(page.texts(".track .text"))
    page.go_to("+0s to -0s")
    jobs = page.table("GPU time by submitter")
    assert [sum(int(row[1]) for row in jobs if row[0].startswith(queue))
            for queue in ("gfx", "sdma1")] == [639, 2]


def test_opens_on_what_every_cpu_covers(show):
    trace = TraceBuilder(cpus=2)
    trace.add(START, 0, 0, "coverage", _buffer="ringtap", start_ns=START + 40 * MS,
              end_ns=START + 100 * MS, evicted=9)
    for cpu, time in (0, 0), (1, 40):
        trace.switch(START + time * MS, cpu, 0, 10 + cpu)
        trace.switch(START + 100 * MS, cpu, 10 + cpu, 0)
    page = show(trace)
    assert page.shown() == (40 * MS, 100 * MS)
    page.press("0")
    assert page.pixel(page.point("CPU 1", 23 * MS))[3] > 0
    page.drag(page.point("CPU 1", 30 * MS), page.point("CPU 1", 50 * MS))
    assert "Incomplete" in page.text("#content h2")


def test_loss_is_marked_on_the_cpu_that_lost(show):
    trace = TraceBuilder(cpus=2)
    for cpu in 0, 1:
        for time in 0, 60:
            trace.switch(START + time * MS, cpu, 0, 10 + cpu, _lost=1234 * (time > 0 and cpu == 1))
            trace.switch(START + (time + 20) * MS, cpu, 10 + cpu, 0)
    page = show(trace)
    assert page.text("#facts .trouble") == "1,234 events lost"
    red, green, _, alpha = page.pixel(page.point("CPU 1", 43 * MS))
    assert alpha > 0 and red > 2 * green
    assert page.pixel(page.point("CPU 0", 43 * MS))[3] == 0

    page.click(page.point("Lost intervals", 43 * MS))
    assert page.text("#content .subject") == "1,234 events lost"
    assert {"CPU": "1", "Duration": "40.000 ms"}.items() <= page.fields().items()
    for track, incomplete in ("CPU 0", False), ("CPU 1", True):
        page.drag(page.point(track, 10 * MS), page.point(track, 30 * MS))
        assert ("Incomplete" in page.text("#content h2")) == incomplete


def test_the_count_of_lost_events_leads_to_each_loss(show):
    trace = trace_file("recorded/lost-7.2-v6.dat")
    page = show(trace)
    losses = report("query", trace, "loss:")
    assert len(losses) == 10 and page.texts(".path")
    for loss in losses[:3]:
        page.click_on("#facts .trouble", "6,058 events lost")
        assert page.text("#content .subject") == f"{loss['args']['events']:,} events lost"
        assert page.fields()["Start"] == f"{loss['ts_ns'] / 1e9:.9f} s"
        start, end = page.shown()
        assert end - start == pytest.approx(2.5 * loss["dur_ns"])
    assert page.texts(".path") == []


def hostile_trace():
    trace = Sampled()
    for n, text in enumerate(HOSTILE):
        tid, at = 10 + n, START + 10 * n * MS
        trace.task(tid, text[:15], tgid=tid)
        trace.switch(at, 0, 0, tid)
        trace.marker(at + 1 * MS, 0, tid, f"B|{tid}|{text}")
        trace.marker(at + 2 * MS, 0, tid, f"C|{tid}|{text}|1")
        trace.marker(at + 8 * MS, 0, tid, f"E|{tid}")
        trace.switch(at + 9 * MS, 0, tid, 0)
        trace.sample_in(at - START + MS, tid, *HOSTILE)
    return trace


def test_hostile_text_stays_text(show, tmp_path):
    page = show(hostile_trace().write(tmp_path / "<b id=hit>.dat"), "--with-text")
    assert page.text("#title") == "<b id=hit>.dat"
    assert page.texts(".call") == ["all", *HOSTILE]
    assert set(page.texts(".group .text")) >= {text[:15] for text in HOSTILE}
    for n, text in enumerate(HOSTILE):
        page.hover(page.point("CPU 0", (10 * n + 5) * MS))
        assert page.text("#tooltip") == f"9.000 ms {text[:15]} {10 + n}"
        page.click(page.point("CPU 0", (10 * n + 5) * MS))
        assert page.fields()["Thread"] == f"{text[:15]} {10 + n}"
    ruler = page.box("#ruler")
    page.drag((ruler["left"] + 1, ruler["top"] + 5), (ruler["right"], ruler["top"] + 5))
    page.click_on(".tab", "Selection")
    assert {row[0] for row in page.table("Slices")} == set(HOSTILE)
    assert page.run("return [window.hit, document.querySelector('img')]") == [None, None]
    assert page.text(".trace-data").count("tracing_mark_write") == 3 * len(HOSTILE)


def test_odd_bytes_are_visible(show):
    trace = TraceBuilder()
    trace.marker(START, 0, 10, b"B|10|caf\xc3\xa9 \xff\x1b[0m \xe2\x80\xaeevil")
    trace.marker(START + MS, 0, 10, "E|10")
    page = show(trace)
    page.click(page.point("thread", MS / 2))
    assert page.text("#content .subject") == "café \ufffd\\u{1b}[0m \\u{202e}evil"


def test_with_text_loads_in_perfetto_and_ringtap(tmp_path, game_trace):
    page = convert(game_trace, tmp_path / "game.html", "--with-text")
    slices, runs = trace_processor.load(
        page, "SELECT count(*), min(dur) FROM slice WHERE name = 'physics'",
        "SELECT count(*) FROM sched JOIN thread USING (utid) WHERE tid = 100")
    assert (slices, runs) == ([(40, 3 * MS)], [(40,)])
    assert report("info", page)["counts"]["sched_switch"] == 160
    assert "trace-data" not in convert(game_trace, tmp_path / "plain.html").read_text()

    page = convert(hostile_trace().write(tmp_path / "hostile.dat"), tmp_path / "hostile.html",
                   "--with-text")
    names = trace_processor.query(page, "SELECT name FROM slice ORDER BY ts")
    assert [name.replace("<\\", "<") for name, in names] == HOSTILE


def test_embedded_text_comes_back_unchanged(tmp_path):
    names = [*HOSTILE, r"<\/script> <\\!-- <\b"]
    trace = TraceBuilder()
    for n, name in enumerate(names):
        trace.marker(START + n * MS, 0, 10, f"B|10|{name}")
        trace.marker(START + n * MS + 1000, 0, 10, "E|10")
    page = convert(trace.write(tmp_path / "a.dat"), tmp_path / "a.html", "--with-text")
    assert [found["name"] for found in report("query", page, "android:")] == names


def test_chrome_threads_arguments_and_depth(show, tmp_path):
    events = [dict(ph="X", pid=pid, tid=1, ts=0, dur=1000, name=f"in {pid}", cat="c",
                   args={"big": 2**63 - pid, "nested": {"a": [1]}}) for pid in (7, 8)]
    events += [dict(ph="X", pid=9, tid=2, ts=n, dur=900 - 2 * n, name="deep") for n in range(70)]
    (tmp_path / "chrome.json").write_text(json.dumps(events))
    page = show(tmp_path / "chrome.json")
    assert sorted(page.texts(".group .note")) == ["7", "8", "9"]
    assert "6 too deep to draw" in page.texts(".track .note")
    assert (count(page, "deep"), count(page, "in 8")) == (70, 1)
    page.press("Enter")
    assert page.fields()["big"] == str(2**63 - 8)
    assert json.loads(page.fields()["nested"]) == {"a": [1]}


def test_rows_keep_their_times_across_blocks(show, tmp_path):
    lines = (f"  a-10 [000] ..... {5 + n / 1e6:.6f}: tracing_mark_write: mark {n:05} {'x' * 20}\n"
             for n in range(70_000))
    (tmp_path / "long.txt").write_text("# tracer: nop\n" + "".join(lines))
    page = show(tmp_path / "long.txt")
    assert (count(page, "mark "), count(page, "mark 69999")) == (70_000, 1)
    page.press("Enter")
    assert page.fields()["Start"] == "5.069999000 s"


def test_the_page_may_fetch_nothing(game):
    """Which also shows that a request would fail any other test."""
    assert game.wait_for(
        "fetch('data:,probe').then(() => 'fetched', () => 'refused').then(arguments[0])"
    ) == "refused"
    game.position()
    assert any("probe" in error for error in game.errors())


def test_a_window(show, game_trace):
    page = show(game_trace, "--from", "+100ms", "--to", "+200ms")
    assert count(page, "physics") == 5
    page.press("Enter")
    assert page.fields()["Start"] == "5.102000000 s"


def test_empty_and_truncated_pages_say_so(browser, show, tmp_path, game_trace):
    assert show(TraceBuilder()).text("#status") == "This trace has nothing to draw."
    page = convert(game_trace, tmp_path / "trace.html")
    whole = page.read_bytes()
    for kept in whole.rindex(b"data-table") - 200, whole.rindex(b"</script>") - 8:
        page.write_bytes(whole[:kept])
        assert browser.open(page) == "failed"
        assert "cut short" in browser.text("#status")
        assert browser.errors()
