"""GPU jobs of every driver, as `query gpu:` gives them."""
import subprocess
from collections import Counter

import pytest

from support.analysis import convert, report
from support.gpu_traces import GAME, MS, SCENES, WORKER, Scene, job_of, old_scheduler_job, ticks
from support.paths import trace_file


def jobs_in(path):
    return [job_of(row["name"], row["tid"], row["ts_ns"], row["dur_ns"],
                   *(row["args"][key] for key in ("driver", "context", "seqno", "queued_ns")))
            for row in report("query", path, "gpu:")]


@pytest.mark.parametrize("name", SCENES)
def test_jobs_from_pages_and_from_text(name, tmp_path):
    scene, jobs = SCENES[name]()
    path = scene.trace.write(tmp_path / "gpu.dat")
    assert jobs_in(path) == jobs
    assert jobs_in(convert(path, tmp_path / "gpu.txt")) == jobs


@pytest.mark.parametrize("name, runs_ms", [
    ("amdgpu-6.1", [4, 1]),
    ("kgsl", [4.5, 2]),  # the second preempts the first
    ("i915-low-level", [3, 3]),  # each is preempted for 1 ms
    ("panfrost", [7.5, 5.5]),
    ("i915", [None, None]),
    ("kgsl-without-counter", [None, None]),
    ("scheduler-4.19", [None, None]),
])
def test_time_on_the_gpu_is_exact_or_unknown(name, runs_ms, tmp_path):
    rows = report("query", SCENES[name]()[0].trace.write(tmp_path / "gpu.dat"), "gpu:")
    assert [row["args"]["run_ns"] for row in rows] == [ms and ms * MS for ms in runs_ms]


def test_overtaken_job_has_no_known_run(tmp_path):
    scene = Scene("linux-6.12")
    old_scheduler_job(scene, GAME, "pan_js", 1, 1, 2, 9)
    old_scheduler_job(scene, GAME, "pan_js", 2, 3, 4, 8)
    rows = report("query", scene.trace.write(tmp_path / "gpu.dat"), "gpu:")
    assert {row["args"]["seqno"]: row["args"]["run_ns"] for row in rows} == {1: None, 2: 4 * MS}


def test_rings_whose_names_are_addresses():
    rows = report("query", trace_file("cases/sched-only-5.15.dat.zst"), "gpu:")
    assert [(row["name"], row["dur_ns"], row["args"]["queued_ns"]) for row in rows] == [
        ("ffff888100001000", 7_980_000, 20_000), ("ffff888100002000", 5_980_000, 20_000)]


def test_recorded_amd_jobs():
    rows = report("query", trace_file("public/amdgpu-steamvr.zip"), "gpu:")
    assert Counter(row["name"] for row in rows) == {"gfx": 639, "sdma1": 2}
    gfx = [row for row in rows if row["name"] == "gfx"]
    assert all(a["ts_ns"] + a["dur_ns"] <= b["ts_ns"] for a, b in zip(gfx, gfx[1:]))
    # By trace-cmd: submitted at .029942, on the ring at .029958, behind a job until .033261.
    job, = (row for row in gfx if row["args"]["seqno"] == 3080951)
    assert (job["tid"], job["thread"], job["args"]["context"]) == (1150, "amdgpu_cs:0", 105)
    assert [round(ns / 1000) for ns in (job["ts_ns"] - job["args"]["queued_ns"], job["ts_ns"],
                                        job["ts_ns"] + job["dur_ns"])] == [
        630661029942, 630661033261, 630661033622]


def test_kgsl_job_submitted_before_the_trace(tmp_path):
    scene = Scene("android-devices/synthetic")
    scene.add(1, WORKER, "adreno_cmdbatch_sync", id=9, timestamp=1, ticks=ticks(1))
    scene.add(5, WORKER, "adreno_cmdbatch_retired", id=7, timestamp=3, start=ticks(0.5),
              retire=ticks(4))
    job, = jobs_in(scene.trace.write(tmp_path / "gpu.dat"))
    assert (job.tid, job.submit, job.start, job.end) == (0, 0.5, 0.5, 4)


def test_kgsl_counter_that_restarts_when_the_gpu_powers_down(tmp_path):
    scene = Scene("android-devices/synthetic")
    for seqno, at in [(1, 0), (2, 900)]:
        batch = dict(id=7, timestamp=seqno)
        scene.add(at, WORKER, "adreno_cmdbatch_sync", **batch, ticks=1920)
        scene.add(at, WORKER, "adreno_cmdbatch_submitted", **batch, ticks=1920)
        scene.add(at + 4, WORKER, "adreno_cmdbatch_retired", **batch, start=21120, retire=59520)
    jobs = jobs_in(scene.trace.write(tmp_path / "gpu.dat"))
    assert [(job.start, job.end) for job in jobs] == [(1, 3), (901, 903)]


def test_jobs_that_never_end_are_forgotten_oldest_first(tmp_path):
    lines = (f"game-{GAME} [000] .... 50.000001: amdgpu_sched_run_job: "
             f"timeline=gfx, fence=5:{seqno}, ring_name=gfx, num_ibs=1\n"
             for seqno in range(40_000))
    ends = "".join(f"game-{GAME} [000] .... 60.000000: dma_fence_signaled: driver=d timeline=gfx "
                   f"context=5 seqno={seqno}\n" for seqno in (0, 39_999))
    (tmp_path / "many.txt").write_text("".join(lines) + ends)
    assert [job.seqno for job in jobs_in(tmp_path / "many.txt")] == [39_999]


def test_trace_cmds_text_gives_the_same_jobs(tmp_path):
    scene, jobs = SCENES["amdgpu-6.12-scheduler"]()
    text = subprocess.run(["trace-cmd", "report", "-i", scene.trace.write(tmp_path / "gpu.dat")],
                          check=True, capture_output=True).stdout
    (tmp_path / "report.txt").write_bytes(text)
    assert jobs_in(tmp_path / "report.txt") == jobs
