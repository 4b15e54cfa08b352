"""What other people's traces, and those recorded from real kernels, are known to hold."""
FRAMES_7_2 = dict(drm_vblank_event=154, drm_vblank_event_delivered=136, dma_fence_signaled=120,
                  dma_fence_wait_start=120, print=1112)
FRAMES_6_1 = dict(drm_vblank_event=0, drm_vblank_event_delivered=123)

# The number of events, and the counts of some kinds.
KNOWN = {
    "public/amdgpu-steamvr.zip":
        (53507, dict(sched_switch=43806, print=6027, drm_vblank_event=247)),
    "public/arm32-thermal.dat.zst": (525, dict(bprint=501, cdev_update=18, thermal_temperature=6)),
    "public/atrace-markers.txt": (1042, dict(print=1042)),
    "public/atrace-markers.z": (1042, dict(print=1042)),
    "public/systrace-2012.html": (91, dict(sched_switch=58, sched_wakeup=33)),
    "public/chrome-simple.json": (35, {"sample": 1}),
    "public/chrome-async.json": (20, {}),
    "recorded/frames-7.2-v6.dat": (4784, FRAMES_7_2),
    "recorded/frames-7.2-v7-zstd.dat": (4784, FRAMES_7_2),
    "recorded/frames-6.1-v6.dat": (2512, FRAMES_6_1),
    "recorded/frames-6.1-v7-zstd.dat": (2512, FRAMES_6_1),
    "recorded/instance-7.2-v6.dat": (2500, {}),
    "recorded/instance-7.2-v7-zstd.dat": (2516, {}),
    "recorded/v4l2-7.2-v7-zstd.dat": (886, dict(v4l2_dqbuf=60, v4l2_qbuf=64)),
    "recorded/lost-7.2-v6.dat": (12044, {}),
    "recorded/trace-6.1-notgid.txt": (866, {}),
    "recorded/trace-6.1-tgid.txt": (860, {}),
    "recorded/trace-7.2-notgid.txt": (1461, {}),
    "recorded/trace-7.2-tgid.txt": (1502, {}),
}
