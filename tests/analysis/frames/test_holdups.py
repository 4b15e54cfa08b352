"""What the system does to a thread, deadlines, budgets, and the report's first lines."""
import pytest

from support import analysis
from support.frame_traces import (
    BASE, DECODER, GAME, IN_INTERRUPT, LOADER, MS, REFRESH, RIVAL, STEP, Game, ns)
from support.paths import trace_file
from support.sampled import KERNEL_TEXT
from support.table import Case, table

EVENTS = {
    "vmscan:mm_vmscan_direct_reclaim_begin": "int order",
    "vmscan:mm_vmscan_direct_reclaim_end": "long nr_reclaimed",
    "compaction:mm_compaction_begin": "long zone_start",
    "compaction:mm_compaction_end": "int status",
    "irq:irq_handler_entry": "int irq; string name", "irq:irq_handler_exit": "int irq",
    "irq:softirq_entry": "u32 vec", "irq:softirq_exit": "u32 vec",
    "signal:signal_generate": "int sig; pid_t pid",
    "ftrace:kernel_stack": "int size; unsigned long caller[]",
    "thermal:cdev_update": "string type; unsigned long target",
    "power:cpu_frequency_limits": "u32 min_freq; u32 max_freq; u32 cpu_id",
    "devfreq:devfreq_frequency": "string dev_name; unsigned long freq",
    "binder:binder_transaction": "int to_proc; int reply; u32 code; u32 flags",
    "ringtap:throttling": "u64 start_ns; u64 end_ns; u64 quota_us; u64 period_us; string cgroup; "
                          "string pids",
    "ringtap:cpu_steal": "u32 cpu_id; u64 start_ns; u64 stolen_ns",
}


class Troubled(Game):
    def __init__(self, **more):
        super().__init__(**more)
        for event, fields in EVENTS.items():
            self.define(event, fields)

    def emit(self, event, tid=GAME, **values):
        self.add(self.now, 0, tid, event, **values)

    def between(self, first, last, **values):
        self.emit(first, **values)
        self.run(40)
        self.emit(last)

    def sleep_in(self, *functions):
        self.kallsyms = "".join(f"{KERNEL_TEXT + 0x100 * n:x} t {name}\n"
                                for n, name in enumerate([*functions, "_etext"]))
        self.leave("D")
        self.add(self.now + 1, 0, GAME, "kernel_stack", size=len(functions),
                 caller=[KERNEL_TEXT + 0x100 * n + 8 for n in range(len(functions))])
        self.now += ns(40)
        self.resume()

    def stop(self):
        self.add(self.now, 1, RIVAL, "signal_generate", sig=19, pid=GAME)
        self.sleep(40, "T")

    def throttle(self):
        self.add(BASE, 0, 0, "throttling", start_ns=BASE, end_ns=self.now + ns(500), quota_us=2000,
                 period_us=100_000, cgroup="/games", pids=f"7 {GAME}")
        self.switch(self.now, 0, GAME, 0, "R+")
        self.now += ns(40)
        self.switch(self.now, 0, 0, GAME)

    def overheat(self):
        self.emit("cdev_update", type="cpufreq-cpu0", target=3)
        self.emit("cpu_frequency_limits", max_freq=300_000)
        self.cpu_clock(300)
        self.run(28)

    def wait_for(self, tid, slice=None, own_slice=None):
        """Sleeps while `tid` runs."""
        self.rouse(tid, 1)
        if slice:
            self.marker(self.now, 0, GAME, f"B|{GAME}|{slice}")
        if own_slice:
            self.marker(self.now, 1, tid, f"B|{GAME}|{own_slice}")
        self.leave()
        self.now += ns(40)
        if own_slice:
            self.marker(self.now, 1, tid, f"E|{GAME}")
        self.resume(tid)
        if slice:
            self.marker(self.now, 0, GAME, f"E|{GAME}")
        self.leave(tid=tid, cpu=1)

    def call_binder(self):
        self.emit("binder_transaction", to_proc=RIVAL, code=7)
        self.wait_for(RIVAL)


def late_of(frames, stall):
    game = Troubled()
    game.cpu_clock(2400)
    game.calm()
    game.frame(lambda: stall(game))
    game.cpu_clock(2400)
    game.calm()
    (late,) = frames(game)["late"]
    return late["cause"], (late["by"] or {}).get("tid"), "\n".join(late["evidence"])


@pytest.mark.parametrize("stall, cause, by, words", [
    (lambda game: game.between("mm_vmscan_direct_reclaim_begin", "mm_vmscan_direct_reclaim_end"),
     "memory", None, "spent 40.0 ms reclaiming memory"),
    (lambda game: game.between("mm_compaction_begin", "mm_compaction_end"),
     "memory", None, "compacting memory"),
    (lambda game: game.sleep_in("schedule", "io_schedule", "folio_wait_bit", "do_swap_page"),
     "memory", None, "back from swap; in the kernel's folio_wait_bit < do_swap_page"),
    (lambda game: game.sleep_in("schedule_timeout", "mem_cgroup_handle_over_high"),
     "memory", None, "its cgroup's memory limit"),
    (lambda game: game.sleep_in("schedule", "msleep", "panel_enable"),
     "blocked", None, "in the kernel's msleep < panel_enable"),
    (lambda game: game.between("irq_handler_entry", "irq_handler_exit", name="wlan0"),
     "interrupts", None, "40.0 ms of it to the interrupt wlan0"),
    (lambda game: game.between("softirq_entry", "softirq_exit", vec=3),
     "interrupts", None, "the soft interrupt NET_RX"),
    (Troubled.stop, "stopped", RIVAL, "by SIGSTOP from rival (200)"),
    (Troubled.throttle, "throttled", None, "/games had used up its quota of 2 ms in 100 ms"),
    (Troubled.overheat, "clock", None, "capped at 300 MHz; the thermal device cpufreq-cpu0"),
    (Troubled.call_binder, "blocked", RIVAL, "the reply to binder call 7 of rival (200)"),
    (lambda game: game.wait_for(LOADER,
                                f"monitor contention with owner decoder ({DECODER}) at f()"),
     "blocked", DECODER, "a lock that decoder (102) held"),
    (lambda game: game.wait_for(LOADER, own_slice="Background concurrent copying GC"),
     "blocked", LOADER, "for garbage collection")])
def test_each_has_its_cause(frames, stall, cause, by, words):
    found = late_of(frames, stall)
    assert found[:2] == (cause, by) and words in found[2], found


@pytest.mark.parametrize("stolen_ms, cause", [(95, "interrupts"), (30, "cpu")])
def test_stolen_time_is_blamed_only_where_it_must_be(frames, stolen_ms, cause):
    def run(game):
        game.add(game.now + 100 * MS, 0, 0, "cpu_steal", start_ns=game.now,
                 stolen_ns=stolen_ms * MS)
        game.run(40)

    found = late_of(frames, run)
    assert found[0] == cause and f"a hypervisor took {stolen_ms} ms of CPU 0" in found[2]


def test_a_gpus_clock_may_come_from_devfreq(frames):
    game = Troubled(gpu="game")
    for mhz, count, gpu_ms in [(800, 12, 5), (200, 1, 20), (800, 12, 5)]:
        game.emit("devfreq_frequency", dev_name="ff9a0000.gpu", freq=mhz * 10**6)
        game.emit("devfreq_frequency", dev_name="dmc", freq=10**8)
        game.calm(count, gpu_ms=gpu_ms)
    (late,) = frames(game)["late"]
    assert late["evidence"][0].startswith("the GPU ran at 200 MHz instead of 800 MHz")


def test_a_machine_that_stood_still_is_not_a_thread_that_slept(frames):
    game = Game(without=["drm_vblank_event"])
    game.calm()
    still_from = game.now
    game.frame(lambda: game.sleep(6 * REFRESH / MS - 1.5))
    game.calm()
    game.without = []
    for number in range((game.now - BASE) // REFRESH):
        due = BASE + number * REFRESH
        if not still_from < due < still_from + 5 * REFRESH:
            late_by = MS if still_from < due < still_from + 6 * REFRESH else 1
            game.add(due + late_by, 0, 0, "drm_vblank_event", seq=1000 + number, time=due,
                     high_prec=1, **IN_INTERRUPT)
    game.without = ["drm_vblank_event"]
    assert [late["cause"] for late in frames(game)["late"]] == ["interrupts"]


@pytest.mark.parametrize("more, bound", [(dict(cpu_ms=40), "cpu"), (dict(gpu_ms=40), "gpu")])
def test_a_steadily_slow_program_gets_a_budget(frames, more, bound):
    game = Game("game")
    game.calm(30, **more)
    found = frames(game)
    assert (found["late"], found["budget"]["bound"]) == ([], bound)
    assert found["budget"]["parts"][0]["dur_ns"] == pytest.approx(40 * MS, abs=10 * STEP)


def test_the_report_leads_with_what_lost_most_time(saved):
    game = Game()
    for stall, ms in [(Game.preempt, 30), (Game.read_disk, 70), (Game.preempt, 60)]:
        game.calm()
        game.frame(lambda: stall(game, ms))
    game.calm()
    path = saved(game)
    assert [(each["culprit"], each["count"]) for each in analysis.report("frames", path)["summary"]
            ] == [("game was preempted by rival", 2), ("game waited for I/O", 1)]
    lines = analysis.run("frames", path).stdout.splitlines()
    assert "preempted" in lines[1] and "next: " in lines[2]
    assert [line.split()[-1] for line in lines if line.startswith("  At ")] == [
        "io", "preempted", "preempted"]


def test_a_saved_hitch_starts_with_its_frame(saved):
    game = Game()
    game.define("ringtap:trigger", "u64 at_ns; string reason")
    for stall, ms in [(Game.read_disk, 90), (Game.preempt, 30)]:
        game.calm()
        game.frame(lambda: stall(game, ms))
    game.add(BASE, 0, 0, "trigger", at_ns=game.now, reason="late frame")
    game.calm()
    lines = analysis.run("frames", saved(game)).stdout.splitlines()
    assert lines[0].endswith("late frame") and lines[2].endswith(": preempted")


def desktop(name, *row):
    return Case(f"desktop/{name}.dat.zst", "frames {}", ["summary.0.cause", "summary.0.culprit"],
                [row])


test_real_programs = table({
    "no margin": desktop("weston-deadline", "cpu", "weston needs about all the time that it has"),
    "stopped": desktop("client-stopped-2s", "stopped", "weston-presenta was stopped"),
    "stopped under Xorg": desktop("xorg-client-stopped", "stopped", "ico was stopped"),
    "busy under Xorg": desktop("xorg-client-busy", "cpu", "ico ran too long"),
    "a quota": desktop("client-throttled", "throttled", "weston-presenta ran out of its CPU quota"),
    "a hog": Case("desktop/real-time-hog.dat.zst", "frames {}", ["summary.1.culprit"],
                  [("weston-presenta was preempted by sh",)]),
    "a feeder": desktop("mpv-slow-disk", "io", "mpv/demux waited for I/O"),
    "a budget": Case("desktop/slow-client.dat.zst", "frames {}",
                     ["budget.bound", "budget.parts.0.thread.tid"], [("timer", 1033)]),
    "a false hit": Case("desktop/false-hit.dat.zst", "frames {}",
                        ["trigger.reason", "trigger.late_ts_ns"],
                        [("late frame: 500.5 ms between flips", None)]),
    "separate sleeps": Case("cases/summed-sleeps.txt", "frames {} --slice frame",
                            ["late.0.evidence.0"],
                            [("app (100) was blocked for 12.0 and 11.9 ms until loader (400) woke "
                              "it, and for 13.9 ms until input (300) woke it",)]),
    "a little core": Case("cases/little-core.txt", "frames {} --slice frame", ["late.0.cause"],
                          [("core",)]),
    "a polled clock": Case("cases/polled-clock.dat.zst", "frames {}", ["late.0.cause"], [("cpu",)]),
})


def test_no_miss_of_westons_is_put_down_to_its_timer():
    late = analysis.report("frames", trace_file("desktop/weston-deadline.dat.zst"))["late"]
    assert {each["cause"] for each in late} <= {"cpu", "preempted"}
    assert sum(6 * MS < (each["had_ns"] or 0) < 8 * MS < each["needed_ns"] + MS
               for each in late) > 70


def test_a_hogs_priority_is_named():
    assert "sh (398) has real-time priority 50" in analysis.run(
        "frames", trace_file("desktop/real-time-hog.dat.zst")).stdout


@pytest.mark.parametrize("name", ["stock-samples", "client-throttled", "mpv-slow-disk"])
def test_no_verdict_contradicts_its_figures(name):
    for late in analysis.report("frames", trace_file(f"desktop/{name}.dat.zst"))["late"]:
        if "ran too long" in late["culprit"]:
            ran, usual = late["evidence"][0].split(" ran for ")[1].partition(" ms")[::2]
            assert float(ran) > float(usual.strip(" (usually)") or 0)
