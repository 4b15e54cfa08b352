"""The daemon lists each holder of a tid. Where its table has a gap, the events fill it."""
import pytest
from support.analysis import report
from support.tracedat import TraceBuilder

S = 10**9
BIRTHS = {"first": 0, "second": 20 * S, "third": 30 * S}


@pytest.mark.parametrize("listed", [["first", "second", "third"], ["second", "third"],
                                    ["first", "third"], ["first", "second"]], ids="-".join)
def test_a_holder_that_the_daemon_missed_is_a_thread_of_its_own(tmp_path, listed):
    trace = TraceBuilder(cpus=1)
    trace.define("ringtap:task", "pid_t tid; pid_t tgid; pid_t ppid; u64 start_ns; string comm; "
                                 "string cmdline")
    trace.define("task:task_rename", "pid_t pid; char oldcomm[16]; char newcomm[16]")
    trace.define("task:task_newtask", "pid_t pid; char comm[16]; u64 clone_flags")
    trace.task(7, listed[-1])
    for name in listed:
        trace.add(S, 0, 0, "task", tid=7, tgid=7, start_ns=BIRTHS[name], comm=name, cmdline="",
                  _buffer="ringtap")
    trace.add(S, 0, 0, "gap", source="names", reason="test", start_ns=S, end_ns=40 * S,
              _buffer="ringtap")
    for name, born_ns in BIRTHS.items():
        if born_ns:
            trace.add(born_ns + 500, 0, 1, "task_newtask", pid=7, comm="parent")
        trace.add(born_ns + 2 * S, 0, 7, "task_rename", pid=7, oldcomm="parent", newcomm=name)
        trace.marker(born_ns + 3 * S, 0, 7, f"B|7|{name}")
        trace.marker(born_ns + 4 * S, 0, 7, "E|7")
    rows = report("query", trace.write(tmp_path / "trace.dat"), "android:")
    assert [(row["name"], row["thread"]) for row in rows] == [(name, name) for name in BIRTHS]
