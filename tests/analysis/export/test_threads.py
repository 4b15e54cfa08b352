"""Filtered time and reused tids, in queries and in every export."""
import pytest

from support.analysis import convert, report
from support.thread_traces import BYSTANDER, FOLLOWED, MS, OTHER, REUSED, at, filtered, reused
from support.trace_processor import load

READ_BACK = ["", "dat", "dat7", "gpuvis", "text", "json", "html"]


def exported(trace, form, tmp_path):
    path = trace.write(tmp_path / "built.dat")
    more = ["--with-text"] * (form == "html")
    return convert(path, tmp_path / "copy", "--format", form, *more) if form else path


@pytest.mark.parametrize("stated", [True, False], ids=["ringtap", "trace-cmd"])
@pytest.mark.parametrize("form", READ_BACK)
def test_filtered_time_is_unknown(form, stated, tmp_path):
    path = exported(filtered(stated), form, tmp_path)
    assert report("info", path)["counts"]["sched_switch"] == 8
    assert {(row["tid"], row["dur_ns"]) for row in report("query", path, "cpu:run")} == {
        (FOLLOWED, MS), (BYSTANDER, 0), (OTHER, 0), (0, 0)}
    assert [(row["ts_ns"], row["dur_ns"]) for row in report("query", path, "cpu:unknown")] == [
        (at(ms), 299 * MS) for ms in (1, 301, 601)]
    assert {row["tid"] for row in report("query", path, "state:")} == {FOLLOWED}


@pytest.mark.parametrize("form", ["perfetto", "text", "json", "html"])
def test_no_bystander_holds_a_cpu_in_perfetto(form, tmp_path):
    times, = load(exported(filtered(), form, tmp_path),
                  """SELECT tid, sum(dur) FROM sched JOIN thread USING (utid)
                     WHERE tid > 0 AND dur > 0 GROUP BY tid""")
    assert times == [(FOLLOWED, 4 * MS)]


@pytest.mark.parametrize("births", [True, False], ids=["births", "only deaths"])
@pytest.mark.parametrize("form", READ_BACK)
def test_each_holder_of_a_tid_keeps_its_own(form, births, tmp_path):
    path = exported(reused(births), form, tmp_path)

    def found(selector):
        return [(row["thread"], row["dur_ns"]) for row in report("query", path, selector)]

    assert found(f"cpu:run(tid={REUSED})") == [("first", 10 * MS), ("second", 30 * MS)]
    assert found("android:") == [("first", 0), ("second", 28 * MS)]
    assert found("counter:level") == [("first", 0), ("second", 0)]


@pytest.mark.parametrize("births", [True, False], ids=["births", "only deaths"])
def test_perfetto_has_a_thread_for_each_holder(births, tmp_path):
    runs, slices = load(
        exported(reused(births), "perfetto", tmp_path),
        f"""SELECT thread.name, process.name, dur FROM sched JOIN thread USING (utid)
            JOIN process USING (upid) WHERE tid = {REUSED} ORDER BY ts""",
        "SELECT thread.name, slice.name, depth FROM slice JOIN thread_track t ON track_id = t.id "
        "JOIN thread USING (utid) ORDER BY ts")
    assert runs == [("first", "first", 10 * MS), ("second", "second", 30 * MS)]
    assert slices == [("first", "work of first", 0), ("second", "work of second", 0)]


def test_a_part_keeps_the_name_of_the_first_holder(tmp_path):
    whole = reused().write(tmp_path / "built.dat")
    for name in "part.dat", "part.txt", "part.json":
        rows = report("query", convert(whole, tmp_path / name, "--to", "+100ms"), "android:")
        assert [row["thread"] for row in rows] == ["first"]
