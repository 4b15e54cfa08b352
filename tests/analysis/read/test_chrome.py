"""Reading Chrome JSON."""
import json

import pytest

from support.text_lines import lines_of
from support.analysis import convert, report, run

EVENTS = [
    dict(ph="M", name="thread_name", pid=1, tid=2, args=dict(name="Compositor")),
    dict(ph="X", name="inner", cat="cc", pid=1, tid=2, ts=12.5, dur=1, args=dict(layer="]}\"")),
    dict(ph="B", name="outer", cat="cc", pid=1, tid=2, ts=10),
    dict(ph="E", pid=1, tid=2, ts=20),
]
SLICES = [("outer", 10_000, 10_000, "Compositor", 0), ("inner", 12_500, 1000, "Compositor", 1)]
ARRAY = json.dumps(EVENTS)
FORMS = {
    "array": ARRAY,
    "unterminated array": ARRAY[:-1],
    "unterminated after a comma": ARRAY[:-1] + ",\n",
    "closed by an empty event": ARRAY[:-1] + ", {}]",
    "object": json.dumps(dict(before=[1, {"traceEvents": 2}], traceEvents=EVENTS, after=None)),
    "indented, BOM and CRLF": "\ufeff" + json.dumps(EVENTS, indent=4).replace("\n", "\r\n"),
    "UTF-16": ARRAY.encode("utf-16"),
    "numbers as strings": json.dumps([{key: str(value) if key != "args" else value
                                       for key, value in event.items()} for event in EVENTS]),
    "ids with a point": ARRAY.replace('"tid": 2,', '"tid": 2.0,', 1),
    "exponents": ARRAY.replace("12.5", "1.25e1"),
}


def slices(path):
    return [(row["name"], row["ts_ns"], row["dur_ns"], row["thread"], row["depth"])
            for row in report("query", path, ":", "--anywhere")]


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, save):
    path = save(FORMS[form])
    assert slices(path) == SLICES
    assert report("info", path)["warnings"] == []


def test_a_bad_event_spoils_no_other(save):
    path = save('[{"ph": "X", "ts": oops}, 7, {"name": "no phase"}, ' + ARRAY[1:])
    assert slices(path) == SLICES
    assert "skipped 3 of its JSON events" in run("info", path).stderr


def test_truncated_inside_an_event(save):
    path = save(ARRAY[:-1] + ', {"ph": "X", "na')
    assert slices(path) == SLICES
    assert "truncated" in run("info", path).stderr


def test_times_keep_more_digits_than_a_double(save):
    path = save('[{"ph": "i", "name": "a", "pid": 1, "ts": 1700000000000000.123}]')
    assert report("info", path)["start_ns"] == 1_700_000_000_000_000_123


def test_names_in_place_of_ids(save):
    row, = report("query", save('[{"ph": "X", "name": "a", "pid": "GPU", "tid": "stream 7", '
                                '"ts": 1, "dur": 1}]'), ":a")
    assert row["thread"] == "stream 7"


def test_escapes_in_the_text_at_any_offset(save):
    marker = 'é😀"\\/\t' * 40
    text = "".join(f"a-1 [000] 1.{n:06}: tracing_mark_write: {marker}{'x' * (n % 13)}\n"
                   for n in range(1500))
    assert lines_of(save(json.dumps(dict(systemTraceEvents=text)))) == lines_of(save(text))


def test_slices_survive_export(save, tmp_path):
    assert slices(convert(save(ARRAY), tmp_path / "copy.json")) == SLICES
    assert [(line.comm, line.us, line.body) for line in lines_of(save(ARRAY))] == [
        ("Compositor", 10, "B|1|outer"), ("Compositor", 13, "B|1|inner"),
        ("Compositor", 14, "E|1"), ("Compositor", 20, "E|1")]


def test_samples_with_their_stack_frames(save):
    path = save(json.dumps({
        "samples": [{"ts": 1, "tid": 2, "sf": 7}, {"ts": 2, "tid": 2, "sf": "1"}],
        "traceEvents": [{"ph": "P", "ts": 3, "pid": 2, "tid": 2, "sf": 7},
                        {"ph": "M", "name": "thread_name", "pid": 2, "tid": 2,
                         "args": {"name": "a"}}],
        "stackFrames": {"7": {"name": "draw", "parent": "1"}, "1": {"name": "main"}}}))
    assert run("flame", path, "--format", "folded").stdout == "a;main 1\na;main;draw 2\n"
