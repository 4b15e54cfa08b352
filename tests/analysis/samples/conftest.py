import pytest

from support.sampled import SampledTrace

MS = 1_000_000


@pytest.fixture
def scene():
    """100 samples, a millisecond apart from 1 s on: 60 of "game", 30 of its thread, 10 of "ui"."""
    trace = SampledTrace()
    trace.task(10, "game", tgid=10)
    trace.task(11, "render", tgid=10)
    trace.task(20, "ui", tgid=20)
    trace.mapping(1, "/opt/game", "aa11")
    trace.mapping(2, "/usr/lib/libgl.so", "bb22")
    main, walk = trace.function(1, "main"), trace.function(1, "_ZN5scene4walkEi")
    draw = trace.function(2, "draw")
    for n in range(100):
        ts = (1000 + n) * MS
        if n < 60:
            trace.sample(ts, 10, main, walk, walk)
        elif n < 90:
            trace.sample(ts, 11, main, draw, cpu=1)
        else:
            trace.sample(ts, 20, main, draw, kernel=[0x10, 0x110])
    return trace
