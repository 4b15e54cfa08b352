"""Traces in which it is easy to credit the wrong thread."""
from .tracedat import TraceBuilder

MS, START = 1_000_000, 100_000_000_000
FOLLOWED, BYSTANDER, OTHER, REUSED = 10, 20, 30, 500


def at(ms):
    return START + round(ms * MS)


def filtered(stated=True):
    """FOLLOWED runs for 1 ms in each 300, on CPU 0. Whoever takes the CPU then is not followed."""
    trace, where = TraceBuilder(cpus=1), dict(_buffer="sched") if stated else {}
    for tid, name in (FOLLOWED, "followed"), (BYSTANDER, "bystander"), (OTHER, "other"):
        trace.task(tid, name, tgid=tid)
    if stated:
        trace.add(START, 0, 0, "coverage", start_ns=START, end_ns=at(901), _buffer="ringtap")
    for ms, prev, next in (0, OTHER, BYSTANDER), (300, OTHER, 0), (600, BYSTANDER, BYSTANDER), (
            900, BYSTANDER, OTHER):
        trace.switch(at(ms), 0, prev, FOLLOWED, "R", **where)
        trace.switch(at(ms + 1), 0, FOLLOWED, next, **where)
    return trace


def reused(births=True):
    """`first` runs from 10 to 20 ms and `second` from 510 to 540, each a process with one tid."""
    trace = TraceBuilder(cpus=1)
    trace.define("task:task_newtask", "pid_t pid; char comm[16]; unsigned long clone_flags")
    trace.task(1, "init", tgid=1)
    trace.switch(at(0), 0, 0, 1)
    for name, start, end in ("first", 10, 20), ("second", 510, 540):
        trace.task(REUSED, name, tgid=REUSED)
        if births:
            trace.add(at(start - 1), 0, 1, "task_newtask", pid=REUSED, comm="init")
        trace.switch(at(start), 0, 1, REUSED)
        trace.marker(at(start + 1), 0, REUSED, f"B|{REUSED}|work of {name}")
        trace.marker(at(start + 2), 0, REUSED, f"C|{REUSED}|level|{start}")
        if name == "second":
            trace.marker(at(end - 1), 0, REUSED, f"E|{REUSED}")
        trace.switch(at(end), 0, REUSED, 1, "Z")
    trace.switch(at(600), 0, 1, 0)
    return trace
