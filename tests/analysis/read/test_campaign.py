"""Seeded damage to real traces. Each event is delivered, or a gap stands for it."""
import json
import random
import re
import subprocess
from collections import Counter

import pytest

from support.analysis import PROGRAM, convert, report
from support.paths import scaled, trace_file

# A name, and the format that ringtap first converts it to.
INPUTS = [
    ("recorded/frames-6.1-v6.dat", None), ("recorded/instance-7.2-v6.dat", None),
    ("desktop/client-stopped-300ms.dat.zst", "dat"), ("recorded/frames-6.1-v7-zstd.dat", None),
    ("recorded/instance-7.2-v7-zstd.dat", None), ("recorded/frames-6.1-v6.dat", "dat7"),
    ("recorded/frames-6.1-v6.dat", "uncompressed 7"), ("recorded/trace-6.1-tgid.txt", None),
    ("recorded/frames-6.1-v6.dat", "text"), ("desktop/client-stopped-300ms.dat.zst", None),
]
EVENT = re.compile(rb"(?m)^[^#\n].*? \[(\d+)\] .{4} +(\d+)\.(\d{6}): ")


def flip(data, at, chance):
    data[at] ^= 1 << chance.randrange(8)


def truncate(data, at, chance):
    del data[at:]


def zero(data, at, chance):
    size = chance.choice([1, 8, 64, 512, 4096, 65536, len(data)])
    at -= at % size if size < len(data) and chance.random() < 0.5 else 0
    data[at:at + size] = bytes(len(data[at:at + size]))


def events(path):
    """How many there are of each CPU and microsecond, or None if the file is refused."""
    done = subprocess.run([PROGRAM, "convert", path, "-o", "-", "--format", "text"],
                          capture_output=True, timeout=60)
    if done.returncode == 1 and str(path).encode() in done.stderr:
        return None
    assert done.returncode == 0, done.stderr
    return Counter((int(cpu), int(s + us)) for cpu, s, us in EVENT.findall(done.stdout))


def covers(gap, cpu, us, first_us, last_us):
    """A gap is shown only from the first event that is left to the last."""
    start, end = gap["ts_ns"] // 1000, (gap["ts_ns"] + gap["dur_ns"]) // 1000
    return start == end or (gap["args"].get("cpu", cpu) == cpu and
                            start - 1 <= min(max(us, first_us), last_us) <= end + 1)


def judge(whole, path):
    found = events(path)
    if found is None:
        return "refused"
    gaps, times = report("query", path, "loss:"), [us for _, us in found] or [0]
    span = min(times), max(times)
    unexplained = sum(count for (cpu, us), count in (whole - found).items()
                      if not any(covers(gap, cpu, us, *span) for gap in gaps))
    # Neither format has checksums, so an event may come with another time.
    if unexplained > (found - whole).total():
        return "silent"
    return "gap" if gaps else "whole" if found == whole else "moved"


def prepared(name, form, target):
    if form == "uncompressed 7":
        subprocess.run(["trace-cmd", "convert", "-i", trace_file(name), "-o", target,
                        "--file-version", "7", "--compression", "none"], check=True,
                       capture_output=True)
        return target
    return convert(trace_file(name), target, "--format", form) if form else trace_file(name)


@pytest.mark.parametrize("name, form", INPUTS)
def test_no_event_goes_missing_in_silence(name, form, tmp_path):
    source = prepared(name, form, tmp_path / "whole")
    whole, outcomes, silent = events(source), Counter(), []
    assert whole.total() > 800 and not report("query", source, "loss:")
    for seed in range(scaled(6, 100)):
        chance, data = random.Random(f"{name} {form} {seed}"), bytearray(source.read_bytes())
        harm, at = (flip, truncate, zero)[seed % 3], chance.randrange(len(data))
        harm(data, at, chance)
        (tmp_path / "damaged").write_bytes(data)
        outcome = judge(whole, tmp_path / "damaged")
        outcomes[outcome] += 1
        if outcome == "silent":
            silent.append((seed, harm.__name__, at))
    print(name, form, json.dumps(outcomes))
    assert not silent and outcomes["gap"]
