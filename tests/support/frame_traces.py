"""Builds traces of programs that draw frames. Arguments are in milliseconds."""
import itertools

from .sampled import SampledTrace

MS = 1_000_000
BASE = 100_000 * MS
REFRESH = 16_666_667
STEP = 10_000  # from one event to the one that it causes
IN_INTERRUPT = dict(_flags=0x08)
GAME, LOADER, DECODER, RIVAL, WORKER = 100, 101, 102, 200, 30


def ns(ms):
    return round(ms * MS)


class Display(SampledTrace):
    def __init__(self):
        super().__init__()
        for event in ("delivered", "queued"):
            self.define(f"drm:drm_vblank_event_{event}", "u64 file; int crtc; u32 seq")
        for tid, name, pid in [(GAME, "game", GAME), (LOADER, "loader", GAME),
                               (DECODER, "decoder", GAME), (RIVAL, "rival", RIVAL),
                               (WORKER, "kworker/u4:1", WORKER)]:
            self.task(tid, name, pid)

    def vblanks(self, numbers, crtc=0):
        for number in numbers:
            self.add(BASE + number * REFRESH + 1, 0, 0, "drm_vblank_event", crtc=crtc,
                     seq=1000 + number, **IN_INTERRUPT)

    def flip(self, number, crtc=0, file=1, **more):
        self.add(BASE + number * REFRESH, 0, 0, "drm_vblank_event_delivered", file=file, crtc=crtc,
                 seq=1000 + number, **IN_INTERRUPT, **more)

    def flips(self, refreshes, crtc=0):
        """A flip, then one after each of those numbers of refreshes; and every vblank between."""
        self.vblanks(range(sum(refreshes) + 1), crtc)
        for number in itertools.accumulate(refreshes, initial=0):
            self.flip(number, crtc)
        return self

    def slices(self, intervals, name="frame", tid=GAME):
        for number, start in enumerate(itertools.accumulate(map(ns, intervals), initial=BASE)):
            self.marker(start, 0, tid, f"B|{tid}|{name.format(number)}")
            self.marker(start + STEP, 0, tid, f"E|{tid}")
        return self


class Game(Display):
    """A thread on CPU 0 that draws, flips and sleeps until the flip. CPU 1 has its helpers.

    With `gpu`, each frame has a job. Its fence is awaited by the "game", by a kernel "worker" that
    commits the flip, or by "nobody" that the trace shows. Events in `without` are left out.
    """

    def __init__(self, gpu=None, without=()):
        self.without = without
        super().__init__()
        self.gpu, self.now, self.seqno = gpu, BASE, 0
        job = "string name; string dev; u64 fence_context; u64 fence_seqno"
        for event in ("queue", "run", "done"):
            self.define(f"gpu_scheduler:drm_sched_job_{event}", job)
        self.define("power:gpu_frequency", "u32 state; u32 gpu_id")
        for event in ("issue", "complete"):
            self.define(f"block:block_rq_{event}", "u32 dev; u64 sector")
        for tid in (LOADER, DECODER, RIVAL, WORKER):
            self.switch(BASE - tid * STEP, 1, 0, tid)
            self.switch(BASE - tid * STEP + 1, 1, tid, 0, "I" if tid == WORKER else "S")
        self.switch(BASE - STEP, 0, GAME, 0)
        self.flip(0)
        self.resume()

    def add(self, ts_ns, cpu, tid, event, /, **values):
        if event not in self.without:
            super().add(ts_ns, cpu, tid, event, **values)

    def build(self):
        self.vblanks(range((self.now - BASE) // REFRESH + 1))
        return super().build()

    def rouse(self, tid, cpu, waker=0, waker_cpu=None):
        """Wakes a thread and runs it. Without a waker, an interrupt does so."""
        self.wake(self.now + STEP, cpu if waker_cpu is None else waker_cpu, waker, tid, cpu,
                  **({} if waker else IN_INTERRUPT))
        self.now += 2 * STEP
        self.switch(self.now, cpu, 0, tid)

    def resume(self, waker=0):
        self.rouse(GAME, 0, waker, 1 if waker else 0)

    def leave(self, state="S", tid=GAME, cpu=0):
        self.now += STEP
        self.switch(self.now, cpu, tid, 0, state)

    def run(self, ms, slice=None):
        if slice:
            self.marker(self.now + 1, 0, GAME, f"B|{GAME}|{slice}")
            self.marker(self.now + ns(ms) - 1, 0, GAME, f"E|{GAME}")
        self.now += ns(ms)

    def sleep(self, ms, state="S"):
        self.leave(state)
        self.now += ns(ms)
        self.resume()

    def preempt(self, ms):
        self.switch(self.now, 0, GAME, RIVAL, "R+")
        self.now += ns(ms)
        self.switch(self.now, 0, RIVAL, GAME)

    def wait_for_loader(self, ms):
        """The loader in turn waits for the decoder, which is busy."""
        self.rouse(LOADER, 1, GAME, 0)
        self.leave()
        self.wake(self.now + 1, 1, LOADER, DECODER, 1)
        self.switch(self.now + STEP, 1, LOADER, DECODER)
        self.now += ns(ms)
        self.wake(self.now, 1, DECODER, LOADER, 1)
        self.switch(self.now + 1, 1, DECODER, LOADER)
        self.resume(LOADER)
        self.leave(tid=LOADER, cpu=1)

    def read_disk(self, ms, held_ms=0):
        request = dict(dev=254 << 20 | 16, sector=self.now % 100_000)
        self.add(self.now + ns(held_ms), 0, 0 if held_ms else GAME, "block_rq_issue", **request)
        self.leave("D")
        self.now += ns(ms)
        self.add(self.now, 0, 0, "block_rq_complete", **request, **IN_INTERRUPT)
        self.resume()

    def wait_for_fence(self, ms, tid=GAME, cpu=0, **fence):
        fence = fence or dict(driver="camera", timeline="capture", context=7, seqno=3)
        self.add(self.now, cpu, tid, "dma_fence_wait_start", **fence)
        end = self.now + ns(ms)
        self.leave("D", tid, cpu)
        self.now = end
        self.add(self.now, cpu, 0, "dma_fence_signaled", **fence, **IN_INTERRUPT)
        self.rouse(tid, cpu)
        self.now += 1
        self.add(self.now, cpu, tid, "dma_fence_wait_end", **fence)

    def cpu_clock(self, mhz):
        self.add(self.now, 0, GAME, "cpu_frequency", state=mhz * 1000, cpu_id=0)

    def gpu_clock(self, mhz):
        self.add(self.now, 0, GAME, "gpu_frequency", state=mhz * 1000)

    def job(self, tid, queued, start, end):
        self.seqno += 1
        job = dict(name="gfx", dev="gpu", fence_context=tid, fence_seqno=self.seqno)
        self.add(queued, 1, tid, "drm_sched_job_queue", **job)
        self.add(start, 1, 0, "drm_sched_job_run", **job)
        self.add(end, 1, 0, "drm_sched_job_done", **job, **IN_INTERRUPT)

    def frame(self, stall=None, cpu_ms=4, gpu_ms=5, behind_ms=0, wake_ms=0):
        """`stall` is called in the middle. The job waits `behind_ms` for one of the rival's, and
        the game wakes `wake_ms` after the flip."""
        self.marker(self.now + 1, 0, GAME, f"B|{GAME}|frame")
        self.run(cpu_ms / 2)
        if stall:
            stall()
        self.run(cpu_ms / 2)
        self.marker(self.now, 0, GAME, f"E|{GAME}")
        if self.gpu:
            self._render(gpu_ms, behind_ms)
        else:
            self.leave()
        number = (self.now - BASE) // REFRESH + 1
        self.now = BASE + number * REFRESH
        if self.gpu == "worker":
            self.wake(self.now - STEP, 0, 0, WORKER, 1, **IN_INTERRUPT)
            self.switch(self.now, 1, 0, WORKER)
            self.switch(self.now + STEP, 1, WORKER, 0, "I")
        self.flip(number)
        self.now += ns(wake_ms)
        self.resume()

    def _render(self, gpu_ms, behind_ms):
        start = self.now + ns(behind_ms) + STEP
        end = start + ns(gpu_ms)
        if behind_ms:
            self.job(RIVAL, self.now - 2 * STEP, self.now - STEP, start - 1)
        self.job(GAME, self.now, start, end)
        fence = dict(driver="drm_sched", timeline="gfx", context=GAME, seqno=self.seqno)
        if self.gpu == "game":
            self.wait_for_fence((end - self.now) / MS, **fence)
        if self.gpu == "worker":
            self.rouse(WORKER, 1, GAME, 0)
        self.leave()
        if self.gpu == "worker":
            self.wait_for_fence((end - self.now) / MS, WORKER, 1, **fence)
            self.leave("D", WORKER, 1)
        self.now = max(self.now, end)

    def calm(self, count=12, **more):
        for _ in range(count):
            self.frame(**more)
