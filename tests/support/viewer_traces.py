"""Built traces for the viewer's tests, simple enough that every figure can be worked out."""
from .sampled import SampledTrace
from .tracedat import TraceBuilder

MS = 1_000_000
START = 5_000 * MS
GAME, RENDER, TOOL = 100, 101, 300
PERIOD, FRAMES, LATE_FRAMES = 20 * MS, 40, (15, 30)


def frame_start(number):
    """Since the trace's start. A late frame takes three periods."""
    return PERIOD * (number + 2 * sum(late < number for late in LATE_FRAMES))


def _add_frame(trace, number):
    """From its flip, the game runs for 10 ms (a late frame, 50), and the GPU from 8 to 12 ms."""
    at = START + frame_start(number)
    extra = 2 * PERIOD * (number in LATE_FRAMES)
    done = at + extra
    trace.add(at, 0, 0, "drm_vblank_event_delivered", file=1, seq=(at - START) // PERIOD)
    trace.add(at, 0, 0, "cpu_idle", state=2**32 - 1, cpu_id=0)
    trace.wake(at, 0, 0, GAME)
    trace.switch(at + 1 * MS, 0, 0, GAME)
    for time, text in [(at + 1 * MS, "B|100|frame"), (at + 1 * MS, f"C|100|enemies|{number}"),
                       (at + 2 * MS, "B|100|physics"), (done + 5 * MS, "E|100"),
                       (done + 5 * MS, f"S|100|present|{number}"), (done + 9 * MS, "E|100"),
                       (done + 10 * MS, f"F|100|present|{number}")]:
        trace.marker(time, 0, GAME, text)
    job = dict(timeline="gfx", context=7, seqno=1000 + number)
    trace.add(done + 6 * MS, 0, GAME, "amdgpu_cs_ioctl", **job)
    trace.add(done + 8 * MS, 1, 0, "amdgpu_sched_run_job", **job)
    trace.add(done + 12 * MS, 1, 0, "dma_fence_signaled", driver="amdgpu", **job)
    trace.wake(done + 7 * MS, 0, GAME, RENDER, target_cpu=1)
    trace.switch(done + 9 * MS, 1, 0, RENDER)
    trace.switch(done + 11 * MS, 1, RENDER, 0)
    trace.switch(done + 11 * MS, 0, GAME, 0)
    trace.add(done + 11 * MS, 0, 0, "cpu_idle", state=2, cpu_id=0)


def game(trace=None):
    trace = trace or TraceBuilder(cpus=2)
    trace.task(GAME, "game", tgid=GAME)
    trace.task(RENDER, "render", tgid=GAME)
    trace.define("drm:drm_vblank_event_delivered", "void *file; int crtc; u32 seq")
    for event in "amdgpu_cs_ioctl", "amdgpu_sched_run_job":
        trace.define(f"amdgpu:{event}", "string timeline; u32 context; u32 seqno")
    trace.define("kgsl:adreno_gpu_fault", "u32 ctx; u32 status")
    trace.add(START, 0, 0, "cpu_frequency", state=800_000, cpu_id=0)
    trace.add(START + 100 * MS, 0, 0, "cpu_frequency", state=2_400_000, cpu_id=0)
    trace.add(START + 55 * MS, 1, 0, "adreno_gpu_fault", ctx=7, status=4242)
    for number in range(FRAMES):
        _add_frame(trace, number)
    for tick in range(frame_start(FRAMES) // PERIOD + 1):
        trace.add(START + tick * PERIOD, 0, 0, "drm_vblank_event", seq=tick)
    return trace


class Sampled(SampledTrace):
    """Takes times since START, and stacks as names in one library, outermost first."""

    def __init__(self):
        super().__init__(start_ns=START)
        self.mapping(1, "/no/such/libengine.so", "ab" * 20)

    def sample_in(self, time, tid, *names):
        self.sample(START + time, tid, *(self.function(1, name) for name in names), cpu=tid % 2)


def profile():
    """100 ms. Samples fall in the middle of each millisecond."""
    trace = Sampled()
    for tid, name, pid in (GAME, "game", GAME), (RENDER, "render", GAME), (TOOL, "tool", TOOL):
        trace.task(tid, name, tgid=pid)
    for n in range(100):
        time = n * MS + MS // 2
        if n < 80:
            trace.sample_in(time, GAME, "main", "update", "physics" if n < 60 else "ai")
        if n < 40:
            trace.sample_in(time, RENDER, "main", "draw", "draw", "draw")
        if n >= 90:
            trace.sample_in(time, TOOL, "main", "compress")
    for n in range(1, 11):
        for cpu in 0, 1:
            trace.count(START + n * 10 * MS, cpu, "page-faults", n * (cpu + 1), 10 * MS)
    return trace
