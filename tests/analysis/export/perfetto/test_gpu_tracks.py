"""Every driver's jobs are tracks in Perfetto, also where Perfetto does not know the driver."""
import pytest

from support.analysis import convert
from support.gpu_traces import SCENES, job_of
from support.trace_processor import load

ARGS = ", ".join(f"extract_arg(arg_set_id, 'debug.{name}')"
                 for name in ["driver", "context", "seqno", "queued_ns"])


@pytest.mark.parametrize("name", SCENES)
def test_jobs(name, tmp_path):
    scene, jobs = SCENES[name]()
    runs, waits, slices = load(
        convert(scene.trace.write(tmp_path / "gpu.dat"), tmp_path / "gpu.pftrace"),
        f"""SELECT track.name, coalesce(extract_arg(arg_set_id, 'debug.tid'), 0), ts, dur, {ARGS}
            FROM slice JOIN track ON track_id = track.id JOIN track parent ON track.parent_id =
            parent.id WHERE category = 'gpu' AND parent.name = 'GPU' ORDER BY ts""",
        """SELECT wait.dur FROM flow JOIN slice wait ON slice_out = wait.id
           JOIN slice run ON slice_in = run.id WHERE wait.ts + wait.dur = run.ts
           ORDER BY run.ts""",
        "SELECT count(*) FROM slice WHERE category NOT NULL")  # Perfetto adds some for fences
    assert [job_of(*run) for run in runs] == jobs
    assert waits == [(run[-1],) for run in runs if run[-1]]
    assert slices == [(len(runs) + len(waits),)]
