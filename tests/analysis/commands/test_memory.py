"""What the commands do with too little memory, and how little a query needs."""
import itertools
import json
import shutil
import subprocess

import pytest

from support.analysis import PROGRAM, report, run
from support.caps import MIB, capped
from support.long_traces import SHAPES
from support.paths import scaled
from support.tracedat import TraceBuilder

MESSAGE = "ringtap: out of memory; take a part of the trace, with --from and --to\n"


@pytest.fixture(scope="module")
def hungry(tmp_path_factory):
    """Has many threads, frames and names, and a marker of some length for json-c to copy."""
    trace = TraceBuilder(cpus=1)
    trace.define("drm:drm_vblank_event_delivered", "void *file; int crtc; u32 seq")
    for number in range(4000):
        at, tid = number * 4_000_000, 1000 + number
        trace.switch(at, 0, tid - 1, tid)
        trace.marker(at + 1, 0, tid, f"B|{tid}|{number} " + "x" * 200)
        trace.marker(at + 2, 0, tid, f"E|{tid}")
        trace.add(at + 3, 0, 0, "drm_vblank_event_delivered", seq=number)
    return trace.write(tmp_path_factory.mktemp("hungry") / "hungry.dat")


@pytest.mark.parametrize("command", [
    "frames --json", "query --json", "query --stats --json", "convert -o out.json",
    "convert -o out.pftrace", "convert -o out.dat.zst", "convert -o out.html"])
def test_any_limit_gives_the_whole_answer_or_a_clear_error(command, hungry, tmp_path):
    def outcome(**limit):
        for name in command.split()[2:3] * command.startswith("convert"):
            (tmp_path / name).write_text("old")
        done = run(*command.split(), hungry, status=None, cwd=tmp_path, **limit)
        return done, [path.read_bytes() for path in tmp_path.iterdir()]

    whole, whole_files = outcome()
    for kib in itertools.count(2048, scaled(768, 64)):
        done, files = outcome(**capped(heap_mib=kib / 1024))
        if done.returncode == 0:
            break
        assert (done.returncode, done.stderr) == (1, MESSAGE), f"with {kib} KiB"
        assert files == [b"old"] * len(whole_files)
    assert kib > 2048 and (done.stdout, files) == (whole.stdout, whole_files)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_half_file_stays_where_files_cannot_be_unnamed(hungry, tmp_path):
    """strace plays NFS. The limit lets the trace be opened, but not be compressed."""
    folder = tmp_path / "nfs"
    folder.mkdir()
    done = subprocess.run(
        ["strace", "-o", tmp_path / "log", "-P", folder, "-e", "inject=openat:error=EOPNOTSUPP",
         "prlimit", f"--data={3 * MIB}", PROGRAM, "convert", hungry, "-o", folder / "a.dat.zst"],
        capture_output=True, text=True)
    assert "O_TMPFILE" in (tmp_path / "log").read_text()
    assert (done.returncode, done.stderr, list(folder.iterdir())) == (1, MESSAGE, [])


@pytest.fixture(scope="module")
def contended(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "contended.dat"
    SHAPES["One stall, running"].write(path, scaled(400_000, 10_000_000))
    yield path
    path.unlink()


def test_a_short_window_needs_little(contended):
    found = report("query", contended, "state:running(thread=rival)", "--from=+5s", "--to=+5.01s",
                   **capped(100, heap_mib=8))
    assert [each["dur_ns"] for each in found] == [70_000] * 100


def test_percentiles_are_exact_when_the_durations_wait_in_a_file(contended):
    done = run("query", contended, "state:(thread=game)", "--stats", "--json",
               **capped(100, heap_mib=scaled(48, 100), file_mib=8192))
    groups = {group["name"]: group for group in json.loads(done.stdout)}
    assert groups["preempted"]["count"] == pytest.approx(scaled(200_000, 5_000_000), abs=2)
    assert [groups["preempted"][key] for key in ("p50_ns", "p99_ns")] == [70_000, 70_000]
    assert [groups["running"][key] for key in ("p50_ns", "p99_ns")] == [30_000, 30_000]
    assert groups["running"]["max_ns"] == 21_990_000
