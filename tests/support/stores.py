"""Numbered markers whose times are known, ways to damage a store, and the account of a fetch."""
import bisect
import json
import os
import re
import shutil
import subprocess
import time

from .daemon import report_text, wait_for
from .paths import BUILD

STREAM_HEADER_BYTES = 72


class Diary:
    """Writes n=0, n=1, ... into a capture. Marker n was written between begun[n] and ended[n]."""

    def __init__(self, daemon, name):
        self.path = daemon.instance(name) / "trace_marker"
        self.begun, self.ended = [], []

    def __len__(self):
        return len(self.begun)

    def write(self, count, cpu=0):
        cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [sorted(cpus)[cpu % len(cpus)]])
        try:
            with open(self.path, "wb", buffering=0) as file:
                for number in range(len(self), len(self) + count):
                    self.begun.append(time.monotonic_ns())
                    file.write(b"n=%d\n" % number)
                    self.ended.append(time.monotonic_ns())
        finally:
            os.sched_setaffinity(0, cpus)

    def write_chunks(self, daemon, name, chunks, count, cpus=1):
        """A fetch stores all that has been written, so each makes a chunk."""
        for chunk in range(chunks):
            self.write(count, chunk % cpus)
            daemon.open_fetch(name, last_ms=1)[0].close()

    def inside(self, start_ns, end_ns):
        return range(bisect.bisect_left(self.begun, start_ns),
                     bisect.bisect_right(self.ended, end_ns))


def fetch_account(daemon, name, diary, path, **options):
    """Returns the report, with the markers `kept` and those `missing` from its interval.

    The reply and the file must agree.
    """
    report = daemon.fetch(name, path, **options)
    text = report_text(path)
    kept = [int(number) for number in re.findall(r": n=(\d+)$", text, re.M)]
    assert kept == sorted(set(kept)) and len(kept) == report["events"]
    info = subprocess.run([BUILD / "ringtap-analysis", "info", "--json", path], check=True,
                          capture_output=True)
    assert json.loads(info.stdout)["lost"] == report["lost"]
    missing = set(diary.inside(report["start_ns"], report["end_ns"])).difference(kept)
    gaps = re.findall(r" gap: +source=events .* start_ns=(\d+) end_ns=(\d+)", text)
    in_gaps = {number for start, end in gaps for number in range(
        bisect.bisect_left(diary.ended, int(start)), bisect.bisect_right(diary.begun, int(end)))}
    return {**report, "kept": kept, "missing": missing, "outside_gaps": missing - in_gaps,
            "total": report["events"] + report["lost"] + report["evicted"]}


def figures(status):
    """What a status and the reply to a whole fetch have in common."""
    return {key: status[key] for key in ("events", "lost", "evicted", "gaps")}


def save(daemon, name):
    """Triggers a capture whose after_ms is 0, and returns the name of its save."""
    daemon.trigger(name, "test")
    status = wait_for(lambda: (each := daemon.captures()[name])["saving"] is False and each)
    assert not status["save_error"]
    while (saved := daemon.next_signal("Saved"))[0] != name:
        pass
    return saved[1]


def forget_kernel_and_memory(daemon, names):
    """Takes from a killed daemon what a reboot would."""
    for instance in map(daemon.instance, names):
        if (instance / "options/copy_trace_marker").exists():
            (instance / "options/copy_trace_marker").write_text("0")
        instance.rmdir()
    shutil.rmtree(daemon.state_dir / "run")


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def flip(path, offset, bit=0):
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 1 << bit]))


def zero(path, offset, count):
    overwrite(path, offset, bytes(min(count, path.stat().st_size - offset)))


def largest_stream(folder):
    return max(folder.glob("main.*"), key=os.path.getsize)
