"""What each released format put on disk still opens. The archives come from the emulated device."""
import os
import re
import shutil
from pathlib import Path

import pytest
from support.daemon import marker_numbers, report_text
from support.stores import figures, largest_stream


@pytest.mark.parametrize("version", [1, 2])
def test_a_stream_and_its_save(start_daemon, tmp_path, version):
    shutil.unpack_archive(Path(__file__).with_name(f"store-version-{version}.tar.gz"),
                          tmp_path / "state")
    daemon = start_daemon()
    captures = daemon.captures()
    assert sorted((each["state"], each["reason"]) for each in captures.values()) == [
        ("saved", "kept for ever"), ("stopped", "requested")]
    for name, status in captures.items():
        report = daemon.fetch(name, tmp_path / "trace.dat")
        text = report_text(tmp_path / "trace.dat")
        assert marker_numbers(tmp_path / "trace.dat") == list(range(500))
        assert text.count(" sched_switch:") + 500 == report["events"] == status["events"]
        assert "comm=markers" in text and " meminfo:" in text


def test_what_is_cut_from_a_store_without_an_inventory_is_counted(start_daemon, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("store-version-1.tar.gz"), tmp_path / "state")
    events = {}
    for manifest in tmp_path.glob("state/lib/captures/*/manifest"):
        events[manifest.parent.name] = int(re.search(r"\nevents = (\d+)", manifest.read_text())[1])
        os.truncate(largest_stream(manifest.parent), 0)
    daemon = start_daemon()
    for _ in range(2):
        for name, status in daemon.captures().items():
            report = daemon.fetch(name, tmp_path / "trace.dat")
            assert figures(report) == figures(status) and "cut short" in report["gaps"][0]
            assert report["lost"] >= events[name] - report["events"] > 0
        daemon.end()
        daemon.launch()
