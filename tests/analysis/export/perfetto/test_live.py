"""What the daemon records on this machine's kernel, in Perfetto's trace processor."""
import time

import pytest

from support.analysis import convert, report
from support.trace_processor import load

WORK = "for n in 1 2 3 4 5; do /bin/sleep 0.01; done"


@pytest.mark.parametrize("options", [[], ["--follow", "--date", "--clock", "mono_raw"]])
def test_capture_loads_with_its_processes_and_clocks(daemon, tmp_path, options):
    path = tmp_path / "live.dat"
    before = time.time_ns(), time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    daemon.ringtap("record", "-s", "sched,stats", *options, "-o", path, "--", "sh", "-c", WORK)
    after = time.time_ns(), time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    sleepers, times, memory = load(
        convert(path, tmp_path / "live.pftrace"),
        """SELECT DISTINCT tid FROM thread_state JOIN thread USING (utid) JOIN process USING (upid)
           WHERE thread.name = 'sleep' AND pid = tid AND state = 'S'""",
        "SELECT to_realtime(ts), ts FROM sched",
        """SELECT value FROM counter JOIN track ON track_id = track.id WHERE name = 'MemTotal'
           ORDER BY ts""")
    assert len(sleepers) >= 5
    assert times and all(low <= ns <= high for row in times
                         for low, ns, high in zip(before, row, after))
    assert memory and [value for value, in memory] == [
        1024 * row["args"]["value"] for row in report("query", path, "counter:MemTotal")]
