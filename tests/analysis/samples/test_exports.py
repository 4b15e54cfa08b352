"""Samples and counters in the files that other viewers open."""
import json
import subprocess
import zipfile

import pytest

from support import trace_processor
from support.analysis import convert, report, run
from support.peers import peer
from support.tracedat import TraceBuilder

MS = 1_000_000


@pytest.fixture
def path(scene, tmp_path):
    for n in 1, 2, 3:
        for cpu in 0, 1:
            scene.count((1000 + 10 * n) * MS, cpu, "page-faults", n + 10 * cpu, 10 * MS)
            scene.count((1000 + 10 * n) * MS, cpu, "cycles", 1000, 10 * MS)
    scene.sample(1200 * MS, 20, (2, 0x5000), _lost=7)
    return scene.write(tmp_path / "scene.dat")


def test_perfetto(path, tmp_path):
    exported = convert(path, tmp_path / "out.pftrace")
    samples, sites, counters, lost = trace_processor.queries(
        exported,
        """SELECT pid, tid, thread.name, cpu, cpu_mode, callsite_id, count(*), min(ts)
           FROM perf_sample JOIN thread USING (utid) JOIN process USING (upid)
           WHERE callsite_id IS NOT NULL GROUP BY 1, 2, 4, 5, 6 ORDER BY 8""",
        """SELECT site.id, parent_id, frame.name, mapping.name, build_id
           FROM stack_profile_callsite site JOIN stack_profile_frame frame ON frame_id = frame.id
           JOIN stack_profile_mapping mapping ON frame.mapping = mapping.id""",
        """SELECT name, cpu, value FROM perf_counter_track track
           JOIN counter ON track_id = track.id WHERE name = 'page-faults' ORDER BY cpu, ts""",
        "SELECT name, value FROM stats WHERE (severity = 'error' OR name LIKE 'perf_%') AND value")
    sites = {site: rest for site, *rest in sites}

    def stack(site):
        return [] if site is None else stack(sites[site][0]) + [sites[site][1]]

    assert [(*row[:5], stack(row[5]), *row[6:]) for row in samples] == [
        (10, 10, "game", 0, "user", ["main", "scene::walk", "scene::walk"], 60, 1000 * MS),
        (10, 11, "render", 1, "user", ["main", "draw"], 30, 1060 * MS),
        (20, 20, "ui", 0, "kernel", ["main", "draw", "do_syscall_64", "vfs_read"], 10, 1090 * MS),
        (20, 20, "ui", 0, "user", ["[libgl.so]"], 1, 1200 * MS)]
    assert {tuple(site[2:]) for site in sites.values()} == {
        ("/opt/game", "aa11"), ("/usr/lib/libgl.so", "bb22"), ("/kernel", "")}
    assert [row[1:] for row in counters] == [(0, 1), (0, 3), (0, 6), (1, 11), (1, 23), (1, 36)]
    assert lost == [("perf_cpu_lost_records", 7)]

    with exported.open("rb") as stream:
        subprocess.run(["protoc", "-I", peer("share"), "--decode=perfetto.protos.Trace",
                        "perfetto_trace.proto"], stdin=stream, capture_output=True, check=True)


def test_zip_for_gpuvis(path, tmp_path):
    exported = convert(path, tmp_path / "out.zip")
    with zipfile.ZipFile(exported) as archive:
        assert archive.testzip() is None and archive.namelist() == ["trace.dat", "perf.json"]
        assert archive.read("trace.dat").startswith(b"\x17\x08\x44tracing6\0")
        perf = json.loads(archive.read("perf.json"))
    assert perf["linux-perf-json-version"] == 1 and len(perf["samples"]) == 101
    assert perf["samples"][60] == {
        "timestamp": 1060 * MS, "pid": 10, "tid": 11, "cpu": 1, "comm": "render",
        "callchain": [{"symbol": "draw", "dso": "libgl.so"}, {"symbol": "main", "dso": "game"}]}
    assert report("flame", exported)["functions"] == report("flame", path)["functions"]


def test_zip_without_samples_has_the_trace_alone(tmp_path):
    trace = TraceBuilder()
    trace.switch(1, 0, 0, 10)
    exported = convert(trace.write(tmp_path / "plain.dat"), tmp_path / "out.zip")
    assert zipfile.ZipFile(exported).namelist() == ["trace.dat"]


def test_zip_to_a_full_disk_fails(path):
    assert "No space" in run("convert", path, "--format=zip", "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("form", ["dat", "dat.zst", "dat7", "gpuvis"])
def test_a_converted_part_keeps_its_names(path, tmp_path, form):
    part = convert(path, tmp_path / "part", "--format", form, "--from=1.080", "--to=1.100")
    assert run("flame", part, "--format=folded").stdout.splitlines() == [
        "game;main;draw 10", "ui;main;draw;do_syscall_64;vfs_read 10"]
