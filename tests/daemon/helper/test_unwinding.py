"""Whole stacks from programs without frame pointers, and their names."""
import functools
import http.server
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest

from support.analysis import report, run
from support.paths import BUILD
from support.sampled import build_id, compile_program

STOCK = BUILD / "tests/stock"
OPTIMISED = ("-O2", "-fomit-frame-pointer", "-finline")
SPIN = """#include <time.h>
#define APART __attribute__((noinline, noclone))
static inline __attribute__((always_inline)) void spin(long ms) {
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 1000000; i++) __asm__ volatile("" : "+r"(i));
}
static APART void work(long ms) { spin(ms); }
"""


@pytest.fixture
def record(daemon, tmp_path):
    def record_to_file(*command):
        daemon.ringtap("record", "-s", "markers", "--sample", "--follow", "-o", tmp_path / "c.dat",
                       "--", *command)
        return tmp_path / "c.dat"
    return record_to_file


def share(path, pattern, *flags, **more):
    """Of the samples, those whose folded stack has `pattern`."""
    stacks = [line.rsplit(" ", 1) for line in
              run("flame", path, "--format", "folded", *flags, **more).stdout.splitlines()]
    return (sum(int(count) for stack, count in stacks if re.search(pattern, stack)) /
            sum(int(count) for _, count in stacks))


def test_stacks_in_the_c_library_reach_main_and_agree_with_perf(record, tmp_path):
    theirs = tmp_path / "perf.data"
    path = record("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 1009,
                  "--call-graph", "dwarf", "-o", theirs, STOCK, 1500)
    assert share(path, ";main;", "--process", "stock") >= 0.95
    profile = report("flame", path, "--process", "stock")
    ours = {row["name"]: row["total_percent"] for row in profile["functions"]}
    stacks = subprocess.run(["perf", "script", "-i", theirs, "--no-inline", "-F", "ip,sym"],
                            check=True, capture_output=True, text=True).stdout.strip().split("\n\n")
    found = Counter(name for stack in stacks for name in set(stack.split()))
    for name in "format_words", "sort_words":
        assert 10 < ours[name] == pytest.approx(100 * found[name] / len(stacks), abs=5)
    assert profile["lost"] == 0


@pytest.mark.parametrize("flags, source, stack", [
    (OPTIMISED, """#include <signal.h>
        static void on_signal(int number) { work(300); __asm__ volatile(""); }
        APART void wait_here(void) { raise(SIGUSR1); __asm__ volatile(""); }
        int main(void) { signal(SIGUSR1, on_signal); wait_here(); }""",
     ";main;wait_here;.*;on_signal;work"),
    (OPTIMISED, """#include <alloca.h>
        APART void aligned(int size) { _Alignas(64) char a[5000]; char *b = alloca(size);
            __asm__ volatile("" :: "r"(a), "r"(b)); work(300); __asm__ volatile(""); }
        int main(int count) { aligned(count); }""", ";main;aligned;work"),
    (OPTIMISED, """#include <pthread.h>
        void *run(void *none) { work(300); return none; }
        int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0); }""",
     ";run;work"),
    (OPTIMISED + ("-static",), "int main(void) { work(300); }", ";_start;.*;main;work"),
    ((), """APART void vast(void) { char a[200000]; __asm__ volatile("" :: "r"(a)); work(300); }
        int main(void) { vast(); }""", ";main;vast;work"),
    (("-fno-asynchronous-unwind-tables",), "int main(void) { work(300); }", ";main;work"),
], ids=["signal", "aligned", "thread", "static", "past the copy", "no tables"])
def test_each_kind_of_frame(record, tmp_path, flags, source, stack):
    assert share(record(compile_program(tmp_path / "game", SPIN + source, *flags)), stack) > 0.9


def test_a_library_in_a_closed_folder(record, tmp_path):
    (tmp_path / "home").mkdir(0o700)
    library = compile_program(tmp_path / "home/libscene.so",
                              SPIN + 'void draw(void) { work(300); __asm__ volatile(""); }',
                              *OPTIMISED, "-shared", "-fPIC")
    program = compile_program(tmp_path / "game", "void draw(void); int main(void) { draw(); }",
                              *OPTIMISED, library)
    assert share(record(program), ";main;draw;work") > 0.9


@pytest.fixture
def stripped(record, tmp_path):
    """The trace of a stripped program, whose debug file is in the folder `debug`."""
    program = compile_program(tmp_path / "game", SPIN + "int main(void) { work(200); }",
                              *OPTIMISED, "-g")
    (tmp_path / "debug").mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", program, tmp_path / "debug/game.debug"],
                   check=True)
    symbols = subprocess.run(["nm", program], check=True, capture_output=True, text=True).stdout
    subprocess.run(["strip", program], check=True)
    path = record(program)
    program.unlink()
    return path, {name: int(start, 16) for start, name in re.findall(r"(\w+) [tT] (\w+)", symbols)}


def test_stripped_functions_stand_apart_until_a_debug_file_names_them(stripped, tmp_path):
    path, starts = stripped
    assert share(path, rf";game\+{starts['main']:#x};game\+{starts['work']:#x}\b") > 0.9
    assert share(path, ";main;work;spin", "--symfs", tmp_path / "debug") > 0.9


def test_names_from_a_debuginfod_server(stripped, tmp_path):
    debug, served = tmp_path / "debug/game.debug", tmp_path / "served"
    (folder := served / "buildid" / build_id(debug)).mkdir(parents=True)
    debug.rename(folder / "debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = share(stripped[0], ";main;work;spin", env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"})
        server.shutdown()
    assert found > 0.9


def test_inlined_functions_travel_with_the_trace(record, tmp_path):
    program = compile_program(tmp_path / "game", SPIN + "int main(void) { work(200); }",
                              *OPTIMISED, "-g")
    path = record(program)
    program.unlink()
    assert share(path, ";main;work;spin") > 0.9
    rows = {row["name"]: row for row in report("flame", path)["functions"]}
    assert rows["work"]["self_percent"] > 80 and rows["spin"]["self"] == 0


def test_generated_code_is_named_by_each_processs_own_map(record, tmp_path):
    program = compile_program(tmp_path / "jit", r"""#include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        __attribute__((section("made"))) void count(void)
            { for (volatile int i = 0; i < 1 << 27; i++); }
        extern char __start_made[], __stop_made[];
        int main(int n, char **words) {
            void (*code)(void) = mmap((void *)0x10000000, 4096, 7,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            char path[64];
            memcpy(code, __start_made, __stop_made - __start_made);
            sprintf(path, "/tmp/perf-%d.map", getpid());
            FILE *map = fopen(path, "w");
            fprintf(map, "%lx 1000 JS:%s app.js:1\n", (long)code, words[1]);
            fclose(map);
            fprintf(fopen(words[2], "a"), "%s\n", path);
            code();
        }""", "-O0")
    maps = tmp_path / "maps"
    path = record("sh", "-c", f"{program} one {maps}; {program} two {maps}")
    for name in maps.read_text().split():
        os.unlink(name)
    assert min(share(path, f";main;JS:{name} app.js:1") for name in ("one", "two")) > 0.25


def descendants(pid):
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_helper_that_stalls_or_dies_costs_depth_and_no_sample(daemon, tmp_path, fate):
    with subprocess.Popen(["sh", "-c", f"read x; exec {STOCK} 1500"],
                          stdin=subprocess.PIPE) as game:
        daemon.start(name="c", sets=["markers"], sample_hz=1000, pids=[game.pid])
        helpers = descendants(daemon.process.pid)
        for pid in helpers:
            os.kill(pid, fate)
        game.communicate(b"\n")
    done = daemon.ringtap("fetch", "c", "-o", tmp_path / "c.dat")
    for pid in helpers * (fate == signal.SIGSTOP):
        os.kill(pid, signal.SIGCONT)
    profile = report("flame", tmp_path / "c.dat")
    assert (profile["samples"], profile["lost"]) == (pytest.approx(1500, rel=0.2), 0)
    assert profile["not_unwound"] > 0.9 * profile["samples"] and "fell behind" in done.stderr


def test_a_late_frames_evidence_has_the_path_that_grew(daemon, tmp_path):
    program = compile_program(tmp_path / "game", SPIN + """#include <fcntl.h>
        #include <unistd.h>
        #define KEEP __asm__ volatile("")
        APART void draw(void) { work(8); KEEP; }
        APART void decode(void) { work(60); KEEP; }
        APART void load_level(void) { decode(); KEEP; }
        int main(int n, char **words) {
            int marker = open(words[1], 1);
            for (int frame = 0; frame < 40; frame++) {
                write(marker, "B|1|frame", 9);
                draw();
                if (frame == 30) load_level();
                write(marker, "E|1", 3);
                usleep(8000);
            }
        }""", *OPTIMISED)
    # Ahead of other tests, which would otherwise be why the frame is late.
    with subprocess.Popen(["nice", "-n", "-15", "xargs", program], stdin=subprocess.PIPE,
                          text=True) as game:
        daemon.start(name="c", sets=["sched", "markers"], sample_hz=1000, pids=[game.pid])
        game.communicate(str(daemon.instance("c") / "trace_marker"))
    daemon.ringtap("fetch", "c", "-o", tmp_path / "c.dat")
    evidence = report("frames", tmp_path / "c.dat", "--slice", "frame")["late"]
    assert any(re.match(r"the call path that grew is main > load_level > decode > work, ", line)
               for late in evidence for line in late["evidence"])
