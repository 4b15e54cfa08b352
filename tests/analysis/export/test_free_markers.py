"""Markers that are not in atrace's syntax, in the exports that hold text."""
import pytest

from support.analysis import convert, report
from support.trace_processor import load
from support.tracedat import TraceBuilder

FREE = ["hello", "Exit now", "draw (duration=1.5)", "C|7|level|0.5", "S|7|load|abc", "B|x|y", "|",
        "I|0|already", ""]


@pytest.fixture
def source(tmp_path):
    trace = TraceBuilder()
    for n, text in enumerate(["B|7|outer", *FREE, "E|7"], 100):
        trace.marker(n * 1_000_000_000, 0, 7, text)
    return trace.write(tmp_path / "built.dat")


@pytest.mark.parametrize("name", ["a.txt", "a.json"])
def test_ringtap_reads_them_back(name, source, tmp_path):
    copy = convert(source, tmp_path / name)
    for selector in ":", "counter:":
        assert report("dump", copy, selector) == report("dump", source, selector)


@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.html"])
def test_perfetto_counts_no_error_and_shows_them(name, source, tmp_path):
    slices, = load(convert(source, tmp_path / name, "--with-text"), "SELECT name, dur FROM slice")
    assert {("outer", (len(FREE) + 1) * 1_000_000_000), ("hello", 0),
            ("Exit now", 0)} <= set(slices)
