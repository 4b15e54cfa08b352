"""Eight callers that start, fetch and vanish, for 20 minutes in `make check-long`."""
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.daemon import Caller, marker_numbers, wait_for
from support.paths import scaled

KIB, MIB = 1 << 10, 1 << 20


def one_capture(daemon, name, chance, path):
    count = chance.randrange(1, 20_000)
    with Caller(daemon.bus.address) as caller:
        caller.start(name=name, sets=["markers"], stop_with_caller=True,
                     mode=chance.choice(["ring", "stream"]),
                     cpu_buffer_bytes=chance.choice([16 * KIB, MIB]))
        writer = daemon.write_markers(name, count)
        pipe, _ = caller.open_fetch(name, compression=chance.choice(["none", "zstd"]))
        with pipe:
            pipe.read(chance.choice([0, 1000, -1]))
        assert writer.wait() == 0
    with Caller(daemon.bus.address) as caller:
        wait_for(lambda: caller.captures()[name]["reason"] == "caller gone")
        report = caller.fetch(name, path)
        caller.release(name)
    kept = marker_numbers(path)
    assert kept == sorted(set(kept)) and len(kept) + report["lost"] + report["evicted"] == count


def resources(daemon):
    process = Path(f"/proc/{daemon.process.pid}")
    wait_for(lambda: len(os.listdir(process / "task")) == 1 and daemon.captures() == {})
    return (len(os.listdir(process / "fd")),
            int(re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1]))


def test_soak(daemon, tmp_path):
    def caller(index, seconds):
        chance, end, rounds = random.Random(index), time.monotonic() + seconds, 0
        while rounds == 0 or time.monotonic() < end:
            one_capture(daemon, f"soak{index}", chance, tmp_path / f"{index}.dat")
            rounds += 1
        return rounds

    def crowd(seconds):
        with ThreadPoolExecutor(8) as pool:
            return sum(pool.map(caller, range(8), [seconds] * 8)), *resources(daemon)

    _, descriptors, anonymous_kib = crowd(scaled(0, 30))
    rounds, descriptors_after, anonymous_kib_after = crowd(scaled(2, 1200))
    print(f"{rounds} captures; descriptors {descriptors} -> {descriptors_after}; "
          f"anonymous memory {anonymous_kib} -> {anonymous_kib_after} KiB")
    assert descriptors_after == descriptors and anonymous_kib_after < anonymous_kib + 512
    assert not list(daemon.state_dir.glob("*/captures/*"))
