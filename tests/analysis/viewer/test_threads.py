"""What the trace cannot tell, and whom it credits."""
from support.paths import trace_file
from support.thread_traces import MS, filtered, reused


def test_filtered_time_is_unknown(show):
    page = show(filtered())
    page.click(page.point("CPU 0", 150 * MS, 27))
    assert (page.text("#content .subject"), page.fields()["Duration"]) == ("Unknown", "299.000 ms")
    page.drag(page.point("CPU 0", 100 * MS), page.point("CPU 0", 800 * MS))
    assert [row[:3] for row in page.table("CPU time by thread")] == [
        ["followed 10", "2", "2.000 ms"]]


def test_each_holder_of_a_tid_has_its_own_tracks(show):
    page = show(reused())
    assert {"first", "second"} <= set(page.texts(".group .text"))
    for ms, name in (15, "first 500"), (525, "second 500"):
        page.click(page.point("CPU 0", ms * MS))
        assert page.text("#content .subject") == name


def test_interrupts_are_not_called_idle(show):
    page = show(trace_file("cases/marker-in-irq.txt"))
    assert "interrupts on CPU 0" in page.texts(".track .text")


def test_a_loss_of_unknown_size_is_not_none(show):
    trace = reused()
    trace.marker(100_700 * MS, 0, 1, "after", _lost=True)
    page = show(trace)
    page.click_on(".tab", "Trace")
    assert page.fields()["Lost events"] == "an unknown number, in 1 gap"
