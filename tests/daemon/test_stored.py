"""What each released format put on disk still opens. The archives come from the emulated device."""
import shutil
from pathlib import Path

import pytest
from support.daemon import marker_numbers, report_text


@pytest.mark.parametrize("version", [1])
def test_a_stream_and_its_save(start_daemon, tmp_path, version):
    shutil.unpack_archive(Path(__file__).with_name(f"store-version-{version}.tar.gz"),
                          tmp_path / "state")
    daemon = start_daemon("--lifetime", "36500d")
    captures = daemon.captures()
    assert sorted((each["state"], each["reason"]) for each in captures.values()) == [
        ("saved", "kept for ever"), ("stopped", "requested")]
    for name, status in captures.items():
        report = daemon.fetch(name, tmp_path / "trace.dat")
        text = report_text(tmp_path / "trace.dat")
        assert marker_numbers(tmp_path / "trace.dat") == list(range(500))
        assert text.count(" sched_switch:") + 500 == report["events"] == status["events"]
        assert "comm=markers" in text and " meminfo:" in text
