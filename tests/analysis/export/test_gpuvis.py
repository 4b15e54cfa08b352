"""The gpuvis export, against the rules by which gpuvis draws jobs. gpuvis itself is not run."""
import re
import struct
from collections import defaultdict

import pytest

from support.text_lines import events, lines_of, reported
from support.game_trace import game
from support.analysis import convert, report
from support.gpu_traces import BASE, MS, SCENES
from support.paths import trace_file

STEPS = ["drm_sched_job", "drm_run_job", "drm_sched_process_job"]


def export(path, folder):
    return convert(path, folder / "gpuvis.dat", "--format", "gpuvis")


def drawn_jobs(path):
    """(context, seqno, submitter, submit, start, end), joined and timed by gpuvis's rules."""
    steps, ends, jobs = defaultdict(list), defaultdict(int), []
    for line in reported(path):
        if line.name in STEPS:
            steps[re.search(r" id=(\d+)", line.body)[1]].append(line)
    for lines in sorted(steps.values(), key=lambda job: job[-1].us):
        assert [line.name for line in lines] == STEPS
        timeline, context, seqno = re.fullmatch(r"name=(.*) id=\d+ context=(\d+) job_seqno=(\d+)",
                                                lines[0].body).groups()
        submit, run, end = ((line.us * 1000 - BASE) / MS for line in lines)
        jobs.append((int(context), int(seqno), lines[0].tid, submit, max(run, ends[timeline]), end))
        ends[timeline] = end
    return sorted(jobs)


@pytest.mark.parametrize("name", ["kgsl", "kgsl-4.4", "kgsl-without-counter", "new-scheduler",
                                  "amdgpu-7.2-scheduler", "xe-7.2-scheduler", "v3d"])
def test_jobs_that_it_would_not_find_are_restated(name, save, tmp_path):
    scene, jobs = SCENES[name]()
    source = save(scene.trace)
    copy = export(source, tmp_path)
    assert drawn_jobs(copy) == sorted(job[2:] for job in jobs)
    assert report("query", copy, "gpu:") == report("query", source, "gpu:")
    assert lines_of(export(save(copy.read_bytes()), tmp_path)) == lines_of(copy)


@pytest.mark.parametrize("name", ["old-scheduler", "amdgpu-6.1", "msm", "i915"])
def test_jobs_that_it_knows_are_not_doubled(name, save, tmp_path):
    source = save(SCENES[name]()[0].trace)
    assert lines_of(export(source, tmp_path)) == lines_of(source)


def test_version_7_becomes_what_it_can_open(tmp_path):
    source = trace_file("recorded/instance-7.2-v7-zstd.dat")
    copy = export(source, tmp_path)
    assert copy.read_bytes().startswith(b"\x17\x08\x44tracing6\0\0\x08\0\x10\0\0header_page\0")
    assert events(reported(copy)) == events(reported(source))


def test_pages_are_aligned_and_tgids_kept(save, tmp_path):
    data = export(save(game(page_size=1000)), tmp_path).read_bytes()
    table = struct.unpack_from("<4Q", data, data.index(b"flyrecord\0") + 10)
    assert struct.unpack_from("<I", data, 14) == (4096,)
    assert all(number and number % 4096 == 0 for number in table)
    assert struct.pack("<HI", 32, 13) + b"10 10\n11 10\n\0" in data
