"""perf.data, against perf itself. Only the test's own program is sampled."""
import json
import re
import struct
import subprocess
from collections import Counter

import pytest

from support import perf_data
from support.analysis import convert, report, run
from support.paths import BUILD, trace_file
from support.sampled import assert_split
from support.trace_processor import query

RECORD = ["perf", "record", "-q", "--no-bpf-event", "-F", "999", "-e", "cpu-clock:u"]
WORK = ["--", BUILD / "tests/split", "300", "2"]


@pytest.fixture
def perf(tmp_path):
    def call(*command, **more):
        return subprocess.run(command, check=True, capture_output=True, cwd=tmp_path,
                              env={"HOME": tmp_path, "PATH": "/usr/bin:/bin"}, **more).stdout
    return call


def sample_times(path):
    text = run("convert", path, "-o", "-", "--format", "text").stdout
    return sorted((tid, int(s + us))
                  for tid, s, us in re.findall(r"-(\d+) .* (\d+)\.(\d{6}): sample: ", text))


def times_by_perf(perf, path):
    text = perf("perf", "script", "-f", "-i", path, "-F", "tid,time", "--ns", "-G").decode()
    return sorted((tid, (int(s + ns) + 500) // 1000)
                  for tid, s, ns in re.findall(r"(\d+) +(\d+)\.(\d{9}):", text))


@pytest.mark.parametrize("name, samples, lost", [("callgraph", 1768, 0), ("lost", 191, 2)])
def test_public_files(perf, tmp_path, name, samples, lost):
    path = trace_file(f"public/perf-{name}.data.zst")
    perf("zstd", "-qd", path, "-o", "perf.data")
    profile = report("flame", path)
    assert (profile["samples"], profile["lost"]) == (samples, lost)
    assert sample_times(path) == times_by_perf(perf, tmp_path / "perf.data")


def test_one_of_several_events(perf):
    path = trace_file("public/perf-lost.data.zst")
    perf("zstd", "-qd", path, "-o", "perf.data")
    theirs = Counter(perf("perf", "script", "-f", "-F", "event").decode().split())
    assert len(theirs) == 3 and "--event NAME" in run("flame", path).stderr
    for event, count in theirs.items():
        assert report("flame", path, "--event", event.split(":")[0])["samples"] == count
    assert "has cycles:pp" in run("flame", path, "--event", "none", status=1).stderr


@pytest.mark.parametrize("options", ["-g", "-g -z", "-g --buildid-mmap", "-g -e task-clock:u"])
def test_a_fresh_recording_has_perfs_samples_and_names(perf, tmp_path, options):
    perf(*RECORD, *options.split(), "-o", "perf.data", *WORK)
    path = tmp_path / "perf.data"
    assert sample_times(path) == times_by_perf(perf, path) != []
    profile = report("flame", path)
    theirs = Counter(re.findall(r"hot_\w+", perf("perf", "script", "-G", "-F", "ip,sym").decode()))
    assert {row["name"]: row["self"] for row in profile["functions"]
            if row["name"] in theirs} == theirs
    assert_split(profile)
    assert "main;split_work;hot_one_quarter;spin_until " in run(
        "flame", path, "--format", "folded").stdout
    assert query(convert(path, tmp_path / "out.pftrace"),
                 "SELECT count(*) FROM perf_sample") == [(profile["samples"],)]


@pytest.mark.parametrize("options", [[], ["-z"]], ids=["plain", "compressed"])
def test_a_pipe(perf, tmp_path, options):
    stream = perf(*RECORD, *options, "-o", "-", *WORK)
    (tmp_path / "stream").write_bytes(stream)
    done = run("flame", "-", "--json", input=stream)
    assert_split(json.loads(done.stdout))
    assert "cut short" not in done.stderr  # no call chains were asked for
    assert sample_times(tmp_path / "stream") == times_by_perf(perf, tmp_path / "stream")


def test_a_killed_or_cut_recording_gives_what_it_holds(perf, tmp_path, save):
    perf(*RECORD, "-o", "perf.data", *WORK)
    whole = (tmp_path / "perf.data").read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    count = len(sample_times(tmp_path / "perf.data"))
    killed = report("info", save(whole[:48] + bytes(8) + whole[56:start + size]))
    cut = report("info", save(whole[:start + size // 2]))
    assert 0 < cut["events"] < killed["events"] == count
    assert all("truncated" in info["warnings"][0] for info in (killed, cut))


@pytest.mark.parametrize("order", "<>")
def test_either_byte_order_with_mappings_that_change(order, save):
    path = save(perf_data.pipe(order))
    assert sorted(run("flame", path, "--format", "folded").stdout.splitlines()) == [
        "game;[new] 1", "game;[old];[new] 1", "game;[old];[old] 1"]
    assert report("flame", path)["lost"] == 7


@pytest.mark.long
@pytest.mark.device
def test_perf_sched_record(old_device, tmp_path):
    old_device.install("/usr/bin/perf")
    script = old_device.out("""perf sched record -q -N --no-bpf-event -o sched.data \\
            -- split 100 2 >&2
        perf script -i sched.data -F cpu,time,event --ns""")
    path = old_device.get("/tmp/sched.data", tmp_path / "sched.data")
    old_device.run("rm sched.data")
    theirs = re.findall(r"\[(\d+)\] +(\d+)\.(\d{9}): +\w+:(\w+):", script)
    assert report("info", path)["counts"] == Counter(name for *_, name in theirs)
    switches = {(int(cpu), int(s + ns)) for cpu, s, ns, name in theirs if name == "sched_switch"}
    runs = report("query", path, "cpu:run(thread=split-worker)")
    assert runs and {(row["args"]["cpu"], row["ts_ns"]) for row in runs} <= switches
