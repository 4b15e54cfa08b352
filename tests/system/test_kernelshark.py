"""The daemon's file in KernelShark."""
import pytest

from support.analysis import report
from support.kernelshark import session_at_last_event

pytestmark = [pytest.mark.device, pytest.mark.long]


def test_it_has_every_buffer_and_every_event(new, tmp_path):
    new.run("ringtap record --sample=99 -o flips.dat -- flip 60")
    path = new.get("flips.dat", tmp_path / "flips.dat")
    info = report("info", path)
    session = session_at_last_event(path)

    top, *others = session["data streams"]
    assert top["CPUPlots"] == [0, 1]
    assert ["sched_events", True] in top["plugins"]["registered"]
    assert {"samples", "ringtap"} <= {stream["data"]["name"] for stream in others}
    assert session["Model"]["range"] == pytest.approx([info["start_ns"], info["end_ns"]], abs=1e5)
    assert session["Markers"]["markA"]["row"] + 1 == sum(info["counts"].values())
