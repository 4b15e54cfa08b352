"""The sampler on this machine's kernel, always narrowed to processes that the test starts."""
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.analysis import report, run
from support.daemon import CallError, report_text, wait_for
from support.paths import BUILD
from support.sampled import assert_split, build_id, compile_program, shares

SPLIT = BUILD / "tests/split"
HZ = 1000

SPIN = """
#include <stdlib.h>
#include <time.h>
static inline __attribute__((always_inline)) void spin(long ms) {
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i));
}
"""


def spinner(path, function, *flags):
    """A program that spends its argument's milliseconds in `function`."""
    return compile_program(path, f"""{SPIN} char unique[] = "{function}";
        void {function}(long ms) {{ spin(ms); }}
        int main(int n, char **words) {{ {function}(atol(words[1])); }}""", *flags)


class Shell:
    """A process to be sampled, which runs commands one at a time."""

    def __init__(self):
        self.process = subprocess.Popen(["sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, bufsize=1)
        self.pid = self.process.pid

    def run(self, *words):
        print(*words, "; echo $?", file=self.process.stdin)
        assert self.process.stdout.readline() == "0\n"


@pytest.fixture
def shell():
    made = Shell()
    with made.process:
        yield made


@pytest.fixture
def start(daemon, shell):
    """Starts sampling the shell, as the capture "c"."""
    return lambda **more: daemon.start(**{"name": "c", "sets": ["markers"], "sample_hz": HZ,
                                          "pids": [shell.pid], **more})


@pytest.fixture
def flame(daemon, tmp_path):
    """Fetches "c" to c.dat with the client, and reports on it."""
    def fetch_and_report(*flags):
        daemon.ringtap("fetch", "c", "-o", tmp_path / "c.dat", *flags)
        return report("flame", tmp_path / "c.dat", "--top", 0)
    return fetch_and_report


def counts(profile):
    return {row["name"]: row["self"] for row in profile["functions"]}


def about(samples):
    return pytest.approx(samples, rel=0.25)


def test_a_workload_comes_out_as_it_ran_and_as_perf_sees_it(daemon, tmp_path):
    ours, theirs = tmp_path / "ours.dat", tmp_path / "perf.data"
    done = daemon.ringtap("record", "--sample", "--follow", "-o", ours, "--",
                          "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock",
                          "-F", 1009, "-o", theirs, SPLIT, 600, 2)
    profile = report("flame", ours, "--process", "split")
    assert_split(profile)
    assert (profile["samples"], profile["hz"], profile["lost"]) == (about(1200), 997, 0)
    assert ("cpu-clock timer" in done.stderr) == (profile["source"] == "cpu-clock")
    assert "cut short" not in done.stderr
    assert re.search(r"^split;.*main;split_work;hot_one_quarter;spin_until \d+$",
                     run("flame", ours, "--format", "folded").stdout, re.M)
    assert report("flame", ours, "--thread", "split-worker")["samples"] == about(600)

    listing = subprocess.run(["perf", "report", "-i", theirs, "--stdio", "--sort", "symbol"],
                             capture_output=True, text=True, check=True).stdout
    by_perf = {name: float(share)
               for share, name in re.findall(r"(\S+)% +\[.\] (hot_\w+)", listing)}
    assert by_perf == {name: pytest.approx(shares(profile)[name], abs=3)
                       for name in ("hot_three_quarters", "hot_one_quarter")}


def test_only_the_chosen_process_with_the_threads_that_it_had(daemon, flame, tmp_path):
    with subprocess.Popen([SPLIT, "600000", "3"]) as chosen, \
            subprocess.Popen([spinner(tmp_path / "other", "elsewhere"), "600000"]) as other:
        try:
            wait_for(lambda: len(os.listdir(f"/proc/{chosen.pid}/task")) == 3)
            daemon.start(name="c", sets=["sched"], sample_hz=HZ, pids=[chosen.pid])
            wait_for(lambda: time.sleep(0.2) or daemon.fetch("c", tmp_path / "c.dat") and len(set(
                re.findall(r"-(\d+) .* sample: ", report_text(tmp_path / "c.dat")))) == 3)
        finally:
            chosen.kill()
            other.kill()
    assert flame()["functions"][0]["name"] in ("hot_three_quarters", "hot_one_quarter")
    assert set(re.findall(r" sample: +tgid=(\d+)", report_text(tmp_path / "c.dat"))) == {
        str(chosen.pid)}


@pytest.mark.parametrize("clock", ["mono", "mono_raw", "boot", "local", "global"])
def test_samples_are_on_the_clock_of_the_capture(daemon, start, shell, flame, tmp_path, clock):
    second = spinner(tmp_path / "second", "later")
    start(clock=clock)
    shell.run(SPLIT, 100)
    daemon.mark("c", "between")
    shell.run(second, 100)
    assert counts(flame())["later"] == about(100)
    before, after = report_text(tmp_path / "c.dat").split("between")
    assert re.search(r"split-\d+ .* sample: ", before) and "second-" not in before
    assert re.search(r"second-\d+ .* sample: ", after) and not re.search(r"split-.* sample:", after)


def test_a_library_that_an_exited_program_loaded(start, shell, flame, tmp_path):
    library = compile_program(
        tmp_path / "libscene.so", SPIN + """namespace scene { void draw(long ms) { spin(ms); } }
        extern "C" void enter() { scene::draw(200); }""", "-shared", "-fPIC", language="c++")
    program = compile_program(tmp_path / "loader", f"""#include <dlfcn.h>
        int main(void) {{ ((void (*)(void))dlsym(dlopen("{library}", RTLD_NOW), "enter"))(); }}""")
    start()
    shell.run(program)
    flame()
    library.unlink()
    program.unlink()
    folded = run("flame", tmp_path / "c.dat", "--format", "folded").stdout
    assert int(re.search(r"^loader;.*main;enter;scene::draw (\d+)$", folded, re.M)[1]) == about(200)


def test_a_program_that_was_overwritten_lends_no_names(start, shell, flame, tmp_path):
    game, rebuilt = spinner(tmp_path / "game", "old_code"), spinner(tmp_path / "next", "new_code")
    assert build_id(game) != build_id(rebuilt)
    start()
    shell.run(game, 100)
    time.sleep(0.02)  # file times are as coarse as the kernel's tick
    shutil.copyfile(rebuilt, game)
    profile = flame()
    assert counts(profile)["[game]"] == about(100) and "new_code" not in counts(profile)
    assert any("has changed" in warning for warning in profile["warnings"])


def test_the_summary_warns_of_code_without_tables_or_frame_pointers(daemon, tmp_path):
    program = spinner(tmp_path / "bare", "work", "-fomit-frame-pointer",
                      "-fno-asynchronous-unwind-tables")
    done = daemon.ringtap("record", "--sample", "--follow", "-o", tmp_path / "c.dat", "--",
                          program, 100)
    assert "-fno-omit-frame-pointer" in done.stderr


def test_last_keeps_names_from_before_it(daemon, start, shell, flame, tmp_path):
    early = spinner(tmp_path / "early", "too_old")
    start()
    shell.run(SPLIT, 100, ";", early, 100)
    since_ns = time.monotonic_ns()
    shell.run(SPLIT, 400)
    daemon.stop("c")
    end_ns = daemon.fetch("c", tmp_path / "all.dat")["end_ns"]
    profile = flame("--last", f"{(end_ns - since_ns) // 1_000_000}ms")
    assert_split(profile)
    assert "too_old" not in counts(profile) and profile["hz"] == HZ


def test_a_ring_evicts_samples_and_keeps_their_names(daemon, start, shell, flame):
    # At this rate a ring holds an eighth of a second, and other tests could hold the daemon up.
    os.setpriority(os.PRIO_PROCESS, daemon.process.pid, -15)
    start(mode="ring", buffer_bytes=64 << 10, sample_hz=5000)
    wait_for(lambda: shell.run(SPLIT, 500) or daemon.captures()["c"]["evicted"] > 1000)
    status = daemon.stop("c")
    profile = flame()
    assert status["held_bytes"] <= 64 << 10 and profile["samples"] > 500
    assert (profile["lost"], profile["hz"]) == (0, 5000)
    assert shares(profile)["hot_three_quarters"] + shares(profile)["hot_one_quarter"] > 90


def test_a_crash_keeps_the_samples_and_states_the_gap(daemon, start, shell, flame, tmp_path):
    programs = {name: spinner(tmp_path / name, f"run_{name}")
                for name in ("before", "down", "after")}
    start()
    shell.run(programs["before"], 200, "; sleep 1.1")
    daemon.captures()  # by its answer, the loop has served the timer that drains
    daemon.kill()
    down_ns = time.monotonic_ns()
    shell.run(programs["down"], 100)
    up_ns = time.monotonic_ns()
    daemon.launch()
    shell.run(programs["after"], 200)

    profile = flame()
    assert [counts(profile).get(f"run_{name}") for name in programs] == [
        about(200), None, about(200)]
    assert any("ringtapd restarted" in warning for warning in profile["warnings"])
    (first, last), = re.findall(r"gap: +source=samples .* start_ns=(\d+) end_ns=(\d+)",
                                report_text(tmp_path / "c.dat"))
    assert profile["start_ns"] < int(first) <= down_ns and up_ns <= int(last)


def test_samples_that_were_read_too_late_are_counted(daemon, start, shell, flame, tmp_path):
    deep = compile_program(tmp_path / "deep", SPIN + """
        void descend(int n) { if (n) descend(n - 1); else spin(1000); __asm__ volatile(""); }
        int main(void) { descend(120); }""")
    start()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        shell.run("taskset -c", min(os.sched_getaffinity(0)), deep)  # each CPU has a ring
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    daemon.captures()
    first = flame()
    assert first["lost"] > 200 and first["lost"] + first["samples"] == about(1000)

    shell.run(SPLIT, 200)
    assert daemon.stop("c")["lost"] == flame()["lost"] == pytest.approx(first["lost"], abs=5)
    assert counts(flame())["hot_three_quarters"] == about(150)


def test_replacing_the_options_goes_on_with_the_same_ids(start, shell, flame, tmp_path):
    start()
    shell.run(spinner(tmp_path / "first", "slowly"), 100)
    start(replace=True, sample_hz=2 * HZ)
    shell.run(spinner(tmp_path / "second", "quickly"), 100)
    profile = flame()
    assert (counts(profile)["slowly"], counts(profile)["quickly"]) == (about(100), about(200))


def test_releasing_closes_every_event(daemon, start):
    def events():
        return subprocess.run(f"ls -l /proc/{daemon.process.pid}/fd; cat /proc/"
                              f"{daemon.process.pid}/maps", shell=True, capture_output=True,
                              text=True).stdout.count("[perf_event]")
    start()
    assert events() > 0
    daemon.release("c")
    assert events() == 0


@pytest.mark.parametrize("names, message", [
    (["page-fault"], "did you mean page-faults"),
    (["zzz"], "use rHEX or one of cycles, instructions"),
    (["r" + "f" * 17], "there is no counter"),
    ([f"r{n:x}" for n in range(33)], "at most 32"),
])
def test_bad_counters_are_refused(daemon, start, names, message):
    with pytest.raises(CallError, match=f"InvalidArgument: .*{message}"):
        start(counters=names)
    assert daemon.captures() == {}
