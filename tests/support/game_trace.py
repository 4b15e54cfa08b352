"""Traces that several test files start from."""
from support.tracedat import TraceBuilder

US, SECOND = 1_000, 1_000_000_000
GAME, RENDER = 10, 11

HOSTILE_NAMES = [
    "a-1 [002] b", "k ==> prio=1", "x (  7) y:z", "[brackets]", "Web Content", "</script>",
    "<!--<script>", "bad\udcff\udcc3name", "é😀ü", 'q"uo\\te', "#hash", "x pid=0 prio=1",
    "next_pid=1 n", "%s%n%999d", "$(id)`id`'", "=1+1", "-1 [0] 1.0: a:", "CPU:0 [LOST 1 ",
]


def game(frames=20, **layout):
    """Eight events a frame, a frame each 10 ms from 100 s on, on two CPUs."""
    trace = TraceBuilder(**layout)
    trace.task(GAME, "game", tgid=GAME)
    trace.task(RENDER, "render", tgid=GAME)
    for n in range(frames):
        start = 100 * SECOND + n * 10_000 * US
        trace.add(start, 0, 0, "drm_vblank_event", seq=n, time=start - 7, high_prec=1)
        trace.wake(start + 10 * US, 0, 0, RENDER, target_cpu=1)
        trace.switch(start + 20 * US, 1, 0, RENDER)
        trace.marker(start + 30 * US, 1, RENDER, f"B|{GAME}|frame {n}")
        trace.marker(start + 40 * US, 1, RENDER, f"C|{GAME}|depth|{n % 3}")
        trace.marker(start + 4030 * US, 1, RENDER, f"E|{GAME}")
        trace.switch(start + 4040 * US, 1, RENDER, 0)
        trace.add(start + 5000 * US, 0, 0, "dma_fence_signaled", driver="vgem", timeline="t",
                  context=3, seqno=n)
    return trace
