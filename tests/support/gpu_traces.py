"""A short trace for each GPU driver, with the jobs that it holds.

Layouts are the kernels' own format files where the shared archives have them. The others follow the
kernel's trace headers.
"""
from collections import namedtuple

from .tracedat import TraceBuilder, real_formats

MS = 1_000_000
BASE = 50_000 * MS
GAME, COMPOSITOR, WORKER = 101, 202, 30

# Times are milliseconds after BASE. `tid` is the submitter.
Job = namedtuple("Job", "driver queue context seqno tid submit start end")


class Scene:
    def __init__(self, *archives):
        self.trace = TraceBuilder()
        self.trace.task(GAME, "render", tgid=100)
        self.trace.task(COMPOSITOR, "compositor", tgid=COMPOSITOR)
        self.trace.task(WORKER, "kworker/u4:1", tgid=WORKER)
        self._unused = {}
        for archive, _, folder in (name.partition("/") for name in archives):
            self._unused |= {event.split(":")[1]: (event, text) for event, text in
                             real_formats(archive).items() if event.startswith(folder)}

    def add(self, ms, tid, event, /, **values):
        if event in self._unused:
            self.trace.use_format(*self._unused.pop(event))
        self.trace.add(BASE + round(ms * MS), tid % 2, tid, event, **values)

    def signal(self, ms, context, seqno):
        self.add(ms, 0, "dma_fence_signaled", driver="d", timeline="t", context=context,
                 seqno=seqno)


def ticks(ms):
    """An Adreno's counter, which is about to need more than 32 bits."""
    return (1 << 32) - 60_000 + round(ms * 19_200)


def kgsl(folder="synthetic", sync=True):
    """Two contexts use one timestamp, and the second preempts the first."""
    scene = Scene(f"android-devices/{folder}")
    for tid, context, ring, queued, submitted, start, end in [
            (GAME, 7, 3, 1, 2, 2.5, 9), (COMPOSITOR, 8, 0, 3, 3.5, 4, 6)]:
        batch = dict(id=context, timestamp=40)
        scene.add(queued, tid, "adreno_cmdbatch_queued", **batch)
        if sync:
            scene.add(submitted, WORKER, "adreno_cmdbatch_sync", **batch, ticks=ticks(submitted))
        scene.add(submitted + 0.1 * sync, WORKER, "adreno_cmdbatch_submitted", **batch, rb_id=ring,
                  ticks=ticks(submitted))
        scene.add(end + 0.7, WORKER, "adreno_cmdbatch_retired", **batch, rb_id=ring,
                  start=ticks(start), retire=ticks(end))
    return scene, [Job("kgsl", "rb3", 7, 40, GAME, 1, 2.5, 9),
                   Job("kgsl", "rb0", 8, 40, COMPOSITOR, 3, 4, 6)]


def kgsl_without_counter():
    scene = Scene("android-devices/synthetic")
    for seqno, submitted, retired in [(1, 2, 5), (2, 3, 8)]:
        scene.add(submitted - 1, GAME, "adreno_cmdbatch_queued", id=7, timestamp=seqno)
        scene.add(submitted, WORKER, "adreno_cmdbatch_submitted", id=7, timestamp=seqno, rb_id=1)
        scene.add(retired, WORKER, "adreno_cmdbatch_retired", id=7, timestamp=seqno, rb_id=1)
    return scene, [Job("kgsl", "rb1", 7, 1, GAME, 1, 2, 5), Job("kgsl", "rb1", 7, 2, GAME, 2, 5, 8)]


def old_scheduler_job(scene, tid, ring, number, queued, run, done, fence=None):
    job = dict(entity=0xffff8800 + tid, fence=fence or 0xffff9900 + 64 * number, name=ring,
               id=number)
    scene.add(queued, tid, "drm_sched_job", **job)
    scene.add(run, WORKER, "drm_run_job", **job)
    scene.add(done, 0, "drm_sched_process_job", fence=job["fence"])


def new_scheduler_job(scene, tid, ring, number, queued, run, done, dev="0000:03:00.0"):
    fence = dict(fence_context=tid + 1000, fence_seqno=number)
    scene.add(queued, tid, "drm_sched_job_queue", **fence, name=ring, dev=dev)
    scene.add(run, WORKER, "drm_sched_job_run", **fence, name=ring, dev=dev)
    scene.add(done, 0, "drm_sched_job_done", **fence)


def old_scheduler():
    """The second job waits on the ring for the first, and the third reuses its fence's address."""
    scene = Scene("linux-6.1")
    old_scheduler_job(scene, GAME, "pan_js", 1, 1, 2, 6, fence=0xffff9900)
    old_scheduler_job(scene, COMPOSITOR, "pan_js", 2, 3, 4, 7)
    old_scheduler_job(scene, GAME, "pan_js", 3, 8, 9, 10, fence=0xffff9900)
    return scene, [Job("drm_sched", "pan_js", 0xffff8800 + GAME, 1, GAME, 1, 2, 6),
                   Job("drm_sched", "pan_js", 0xffff8800 + COMPOSITOR, 2, COMPOSITOR, 3, 6, 7),
                   Job("drm_sched", "pan_js", 0xffff8800 + GAME, 3, GAME, 8, 9, 10)]


def new_scheduler():
    """Two devices have a ring of one name, and run their jobs side by side."""
    scene = Scene("linux-7.2")
    new_scheduler_job(scene, GAME, "gfx", 1, 1, 2, 6)
    new_scheduler_job(scene, COMPOSITOR, "gfx", 1, 3, 4, 7, dev="0000:04:00.0")
    return scene, [Job("drm_sched", "gfx", GAME + 1000, 1, GAME, 1, 2, 6),
                   Job("drm_sched", "gfx #1", COMPOSITOR + 1000, 1, COMPOSITOR, 3, 4, 7)]


def scheduler_4_19():
    """No drm_run_job yet, and the rings' names are addresses."""
    scene, jobs = Scene(), []
    scene.trace.define("gpu_scheduler:drm_sched_job",
                       "void *entity; void *fence; const char *name; u64 id",
                       '"entity=%p, id=%llu, fence=%p, ring=%s, job count:0, hw job count:0", '
                       "REC->entity, REC->id, REC->fence, REC->name")
    scene.trace.define("gpu_scheduler:drm_sched_process_job", "void *fence",
                       '"fence=%p signaled", REC->fence')
    for ring, queued, done in [(0xc0001000, 1, 9), (0xc0002000, 2, 8)]:
        scene.add(queued, GAME, "drm_sched_job", entity=ring + 8, fence=ring + 64, name=ring, id=1)
        scene.add(done, 0, "drm_sched_process_job", fence=ring + 64)
        jobs.append(Job("drm_sched", f"{ring:x}", ring + 8, 1, GAME, queued, queued, done))
    return scene, jobs


def amdgpu_without_run_job():
    """The scheduler's account of each job adds no second one."""
    def scheduler_job(scene, tid, ring, number, queued, run, done):
        scene.add(queued, tid, "drm_sched_job", fence=64 * number, name=ring, id=number)
        scene.add(done + 0.01, 0, "drm_sched_process_job", fence=64 * number)
    return amdgpu("linux-6.1", scheduler_job)


def panfrost():
    """Two job slots have one name, and a thread each."""
    scene = Scene("linux-6.1")
    for slot, tid, queued, done in [(41, GAME, 1, 9), (42, COMPOSITOR, 2, 8)]:
        job = dict(entity=slot, fence=64 * slot, name="pan_js", id=1)
        scene.trace.task(slot, "pan_js", tgid=slot)
        scene.add(queued, tid, "drm_sched_job", **job)
        scene.add(queued + 0.5, slot, "drm_run_job", **job)
        scene.add(done, 0, "drm_sched_process_job", fence=job["fence"])
    return scene, [Job("drm_sched", "pan_js #1", 41, 1, GAME, 1, 1.5, 9),
                   Job("drm_sched", "pan_js", 42, 1, COMPOSITOR, 2, 2.5, 8)]


def i915_gem(with_fences):
    """Linux 4.14's events, or 4.4's, in which two rings may use one number."""
    scene, jobs = Scene("linux-6.1/dma_fence"), []
    fields = "u32 dev; u32 ring; " + "u32 ctx; " * with_fences + "u32 seqno"
    for event in ["add", "notify", "retire"]:
        scene.trace.define(f"i915:i915_gem_request_{event}", fields)
    for ring, added, end in [(0, 1, 7), (1, 2, 5)]:
        request = dict(ring=ring, seqno=5, **({"ctx": 20 + ring} if with_fences else {}))
        scene.add(added, GAME, "i915_gem_request_add", **request)
        if with_fences:
            scene.signal(end, 20 + ring, 5)
        else:
            scene.add(end, 0, "i915_gem_request_notify", **request)
        scene.add(20, WORKER, "i915_gem_request_retire", **request)
        jobs.append(Job("i915", f"ring{ring}", request.get("ctx", 0), 5, GAME, added, added, end))
    return scene, jobs


def amdgpu(archive, scheduler_job=None, fences=True):
    scene, jobs = Scene(archive), []
    for number, queued, run, start, end in [(1, 1, 2, 2, 6), (2, 3, 4, 6, 7)]:
        job = dict(timeline="gfx_0.0.0", context=GAME + 1000, seqno=number)
        scene.add(queued, GAME, "amdgpu_cs_ioctl", **job)
        if scheduler_job:
            scheduler_job(scene, GAME, "gfx_0.0.0", number, queued + 0.1, run, end)
        scene.add(run, WORKER, "amdgpu_sched_run_job", **job)
        if fences:
            scene.signal(run + 0.1, GAME + 999, number)  # the fence that says "scheduled"
            scene.signal(end, GAME + 1000, number)
        jobs.append(Job("amdgpu", "gfx_0.0.0", GAME + 1000, number, GAME, queued, start, end))
    return scene, jobs


def i915(low_level):
    scene = Scene("linux-6.12")
    head = "u32 dev; u64 ctx; u16 class; u16 instance; u32 seqno"
    text = ('"dev=%u, engine=%u:%u, ctx=%llu, seqno=%u, {}=%u", REC->dev, REC->class, '
            "REC->instance, REC->ctx, REC->seqno, REC->{}")
    scene.trace.define("i915:i915_request_in", head + "; u32 port", text.format("port", "port"))
    scene.trace.define("i915:i915_request_out", head + "; u32 completed",
                       text.format("completed?", "completed"))
    render, video = ({"ctx": context, "seqno": 5, "class": engine, "instance": instance}
                     for context, engine, instance in [(20, 0, 0), (21, 2, 1)])
    for request, tid, at in [(render, GAME, 1), (video, COMPOSITOR, 2)]:
        scene.add(at, tid, "i915_request_queue", **request)
        scene.add(at + 0.5, tid, "i915_request_add", **request)
        if low_level:
            scene.add(at + 2, WORKER, "i915_request_in", **request)
            scene.add(at + 3, 0, "i915_request_out", **request, completed=0)
            scene.add(at + 4, WORKER, "i915_request_in", **request)
            scene.add(at + 6, 0, "i915_request_out", **request, completed=1)
        else:
            scene.signal(at + 6, request["ctx"], 5)
        scene.add(at + 9, WORKER, "i915_request_retire", **request)
    delay = 2 if low_level else 0.5
    return scene, [Job("i915", "rcs0", 20, 5, GAME, 1, 1 + delay, 7),
                   Job("i915", "vcs1", 21, 5, COMPOSITOR, 2, 2 + delay, 8)]


def xe(archive, scheduler_job=None):
    scene, jobs = Scene(archive), []
    for number, queued, run, start, end in [(1, 1, 2, 2, 6), (2, 3, 4, 6, 7)]:
        fence = dict(dev="0000:00:02.0", fence=0xffff7700 + 128 * number, seqno=number)
        scene.add(queued, GAME, "xe_sched_job_exec", **fence, guc_id=9)
        if scheduler_job:
            scheduler_job(scene, GAME, "rcs9", number, queued + 0.1, run, end)
        scene.add(run, WORKER, "xe_sched_job_run", **fence, guc_id=9)
        scene.add(end, 0, "xe_hw_fence_signal", **fence, ctx=77)
        scene.add(end + 0.5, WORKER, "xe_sched_job_free", **fence, guc_id=9)
        jobs.append(Job("xe", "gt0-queue9", 9, number, GAME, queued, start, end))
    return scene, jobs


def msm(with_scheduler):
    scene = Scene("linux-6.12")
    head, common = "pid_t pid; u32 id; u32 ringid", "REC->id, REC->pid, REC->ringid"
    scene.trace.define("drm_msm_gpu:msm_gpu_submit", head + "; u32 nr_cmds; u32 nr_bos",
                       f'"id=%d pid=%d ring=%d bos=%d cmds=%d", {common}, REC->nr_bos, '
                       "REC->nr_cmds")
    scene.trace.define("drm_msm_gpu:msm_gpu_submit_flush", head + "; u32 seqno; u64 ticks",
                       f'"id=%d pid=%d ring=%d:%d ticks=%lld", {common}, REC->seqno, REC->ticks')
    scene.trace.define("drm_msm_gpu:msm_gpu_submit_retired",
                       head + "; u32 seqno; u64 elapsed; u64 clock; u64 start_ticks; u64 end_ticks",
                       '"id=%d pid=%d ring=%d:%d elapsed=%lld ns mhz=%lld start=%lld end=%lld", '
                       f"{common}, REC->seqno, REC->elapsed, REC->clock, REC->start_ticks, "
                       "REC->end_ticks")
    submit = dict(pid=GAME, id=500, ringid=1)
    scene.add(1, GAME, "msm_gpu_submit", **submit)
    if with_scheduler:
        old_scheduler_job(scene, GAME, "ring1", 1, 1.2, 1.9, 7.1)
    scene.add(2, WORKER, "msm_gpu_submit_flush", **submit, seqno=33, ticks=ticks(2))
    scene.add(7.5, WORKER, "msm_gpu_submit_retired", **submit, seqno=33, elapsed=4 * MS,
              start_ticks=ticks(3), end_ticks=ticks(7))
    return scene, [Job("msm", "ring1", 1, 33, GAME, 1, 3, 7)]


def v3d(with_scheduler):
    """Each unit counts its jobs from 1."""
    scene = Scene("linux-6.12")
    scene.trace.define("v3d:v3d_submit_cl_ioctl", "u32 dev; u32 ct1qba; u32 ct1qea",
                       '"dev=%u, RCL 0x%08x..0x%08x", REC->dev, REC->ct1qba, REC->ct1qea')
    scene.trace.define("v3d:v3d_submit_cl",
                       "u32 dev; bool is_render; u64 seqno; u32 ctnqba; u32 ctnqea",
                       '"dev=%u, %s, seqno=%llu, 0x%08x..0x%08x", REC->dev, '
                       'REC->is_render ? "RCL" : "BCL", REC->seqno, REC->ctnqba, REC->ctnqea')
    for event in ["bcl_irq", "rcl_irq", "submit_tfu", "tfu_irq", "submit_csd", "csd_irq"]:
        scene.trace.define(f"v3d:v3d_{event}", "u32 dev; u64 seqno",
                           '"dev=%u, seqno=%llu", REC->dev, REC->seqno')
    scene.add(1, GAME, "v3d_submit_cl_ioctl", ct1qba=0x4000, ct1qea=0x4080)
    scene.add(1.1, COMPOSITOR, "v3d_submit_cl_ioctl", ct1qba=0x8000, ct1qea=0x8080)
    jobs = []
    for unit, (name, submit, end, fields) in enumerate([
            ("bin", "cl", "bcl", {}),
            ("render", "cl", "rcl", dict(is_render=1, ctnqba=0x4000, ctnqea=0x4080)),
            ("tfu", "tfu", "tfu", {}), ("csd", "csd", "csd", {})]):
        start = 2 + unit
        if with_scheduler:
            old_scheduler_job(scene, GAME, f"v3d_{name}", unit + 1, 1.5, start, start + 5.1)
        scene.add(start, WORKER, f"v3d_submit_{submit}", seqno=1, **fields)
        scene.add(start + 5, 0, f"v3d_{end}_irq", seqno=1)
        tid, queued = (GAME, 1.5) if with_scheduler else (0, start)
        if name == "render":
            tid, queued = GAME, 1
        jobs.append(Job("v3d", f"v3d_{name}", unit, 1, tid, queued, start, start + 5))
    return scene, jobs


def vc4(with_fences):
    """The second submission waits for the binner, whose interrupt lands on its thread. The third
    has nothing to bin."""
    scene = Scene("linux-6.12")
    scene.trace.define("vc4:vc4_submit_cl_ioctl", "u32 dev; u32 bin_cl_size")
    scene.trace.define("vc4:vc4_submit_cl",
                       "u32 dev; bool is_render; u64 seqno; u32 ctnqba; u32 ctnqea",
                       '"dev=%u, %s, seqno=%llu, 0x%08x..0x%08x", REC->dev, '
                       'REC->is_render ? "RCL" : "BCL", REC->seqno, REC->ctnqba, REC->ctnqea')
    for event in ["bcl_end_irq", "rcl_end_irq"]:
        scene.trace.define(f"vc4:vc4_{event}", "u32 dev; u64 seqno",
                           '"dev=%u, seqno=%llu", REC->dev, REC->seqno')
    context = 6 * with_fences
    for seqno, tid, at in [(1, GAME, 1), (2, COMPOSITOR, 2), (3, GAME, 11)]:
        scene.add(at, tid, "vc4_submit_cl_ioctl")
        if with_fences:
            scene.add(at + 0.25, tid, "dma_fence_init", driver="vc4", timeline="vc4-v3d",
                      context=context, seqno=seqno)
    for ms, tid, event, seqno in [
            (1.5, GAME, "BCL", 1), (3, COMPOSITOR, "bcl", 1), (3.25, COMPOSITOR, "RCL", 1),
            (3.5, COMPOSITOR, "BCL", 2), (4, 0, "bcl", 2), (7, 0, "rcl", 1), (7.25, 0, "RCL", 2),
            (9, 0, "rcl", 2), (11.5, GAME, "RCL", 3), (12, 0, "rcl", 3)]:
        if event.isupper():
            scene.add(ms, tid, "vc4_submit_cl", is_render=int(event == "RCL"), seqno=seqno)
        else:
            scene.add(ms, tid, f"vc4_{event}_end_irq", seqno=seqno)

    def second(start):
        return (COMPOSITOR, 2, start) if with_fences else (0, start, start)
    return scene, [Job("vc4", "vc4_bin", context, 1, GAME, 1, 1.5, 3),
                   Job("vc4", "vc4_render", context, 1, GAME, 1, 3.25, 7),
                   Job("vc4", "vc4_bin", context, 2, *second(3.5), 4),
                   Job("vc4", "vc4_render", context, 2, *second(7.25), 9),
                   Job("vc4", "vc4_render", context, 3, GAME, 11, 11.5, 12)]


def virtio_gpu(numbered):
    """A command without a fence overtakes one with."""
    scene = Scene()
    more = (" seqno=%u", ", REC->seqno") if numbered else ("", "")
    for event in ["queue", "response"]:
        scene.trace.define(
            f"virtio_gpu:virtio_gpu_cmd_{event}",
            "int dev; u32 vq; u32 flags; u64 fence_id; u32 ctx_id" + "; u32 seqno" * numbered,
            f'"vdev=%d vq=%u name=control flags=0x%x fence_id=%llu ctx_id=%u{more[0]}", '
            f"REC->dev, REC->vq, REC->flags, REC->fence_id, REC->ctx_id{more[1]}")
    for seqno, fence, queued, answered in [(1, 70, 1, 6), (2, 0, 2, 3), (3, 71, 4, 8)]:
        command = dict(dev=2, flags=int(bool(fence)), fence_id=fence, ctx_id=4,
                       **({"seqno": seqno} if numbered else {}))
        scene.add(queued, GAME, "virtio_gpu_cmd_queue", **command)
        scene.add(answered, WORKER, "virtio_gpu_cmd_response", **command)
    return scene, [Job("virtio_gpu", "fenced", 4, 70, GAME, 1, 1, 6),
                   *[Job("virtio_gpu", "control", 4, 2, GAME, 2, 2, 3)] * numbered,
                   Job("virtio_gpu", "fenced", 4, 71, GAME, 4, 6, 8)]


SCENES = {
    "kgsl": kgsl,
    "kgsl-4.4": lambda: kgsl("android_walleye"),
    "kgsl-without-sync": lambda: kgsl(sync=False),
    "kgsl-without-counter": kgsl_without_counter,
    "old-scheduler": old_scheduler,
    "scheduler-4.19": scheduler_4_19,
    "panfrost": panfrost,
    "new-scheduler": new_scheduler,
    "amdgpu-without-run-job": amdgpu_without_run_job,
    "amdgpu-6.1": lambda: amdgpu("linux-6.1"),
    "amdgpu-6.12-scheduler": lambda: amdgpu("linux-6.12", old_scheduler_job),
    "amdgpu-6.12-scheduler-no-fences": lambda: amdgpu("linux-6.12", old_scheduler_job, False),
    "amdgpu-7.2": lambda: amdgpu("linux-7.2"),
    "amdgpu-7.2-scheduler": lambda: amdgpu("linux-7.2", new_scheduler_job),
    "i915-4.4": lambda: i915_gem(False),
    "i915-4.14": lambda: i915_gem(True),
    "i915": lambda: i915(False),
    "i915-low-level": lambda: i915(True),
    "xe-6.12": lambda: xe("linux-6.12"),
    "xe-6.12-scheduler": lambda: xe("linux-6.12", old_scheduler_job),
    "xe-7.2-scheduler": lambda: xe("linux-7.2", new_scheduler_job),
    "msm": lambda: msm(False),
    "msm-scheduler": lambda: msm(True),
    "v3d": lambda: v3d(False),
    "v3d-scheduler": lambda: v3d(True),
    "vc4": lambda: vc4(True),
    "vc4-without-fences": lambda: vc4(False),
    "virtio-gpu": lambda: virtio_gpu(True),
    "virtio-gpu-unnumbered": lambda: virtio_gpu(False),
}


def job_of(queue, tid, ts_ns, dur_ns, driver, context, seqno, queued_ns):
    return Job(driver, queue, context, seqno, tid,
               *((ns - BASE) / MS for ns in (ts_ns - queued_ns, ts_ns, ts_ns + dur_ns)))
