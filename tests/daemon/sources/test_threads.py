"""What a trace says of each thread: who held its tid when, and how little of its command line."""
import re
import subprocess
import sys
import time

import pytest
from support.analysis import convert, report
from support.daemon import report_text
from support.stores import save

SECRET = "hunter2-token"

# Runs shells under the given names, one after another and all with one pid. Each writes a slice.
REUSE = """if True:
    import ctypes, os, sys
    marker, pid = sys.argv[1], ctypes.c_int(int(sys.argv[2]))
    for name in sys.argv[3:]:
        arguments = (ctypes.c_uint64 * 10)(0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(pid), 1)
        child = ctypes.PyDLL(None).syscall(435, arguments, 80) if pid.value else os.fork()
        if child == 0:
            os.execv("/bin/sh", ["sh", "-c", f'''printf {name} >/proc/self/comm
                echo "B|$$|by {name}" >{marker}; echo "E|$$" >{marker}'''])
        assert child > 0, "clone3 could not choose the pid"
        pid.value = os.waitpid(child, 0)[0]
    print(pid.value)"""


def hold_one_pid(daemon, *names, pid=0):
    return int(subprocess.check_output([sys.executable, "-c", REUSE,
                                        daemon.instance("c") / "trace_marker", str(pid), *names]))


def writers(path):
    return [(row["name"], row["thread"]) for row in report("query", path, "android:by*")]


def by_themselves(*names):
    return [(f"by {name}", name) for name in names]


@pytest.mark.parametrize("options", [{}, {"clock": "local"}, {"clock": "boot", "date": True}])
def test_each_holder_of_a_tid_keeps_its_events(daemon, tmp_path, options):
    path = tmp_path / "trace.dat"
    daemon.start(name="c", sets=["markers"], after_ms=0, before_ms=3600_000, **options)
    pid = hold_one_pid(daemon, "first", "second", "third")
    for name in ("c", save(daemon, "c")):
        daemon.fetch(name, path)
        assert writers(path) == by_themselves("first", "second", "third")
    assert writers(convert(path, tmp_path / "trace.txt")) == writers(path)
    assert re.search(rf"third-{pid} .*by third", report_text(path))


def test_the_last_seconds_name_only_the_holder_of_then(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    pid = hold_one_pid(daemon, "first", "second")
    time.sleep(0.01)
    since_ns = time.monotonic_ns()
    hold_one_pid(daemon, "third", pid=pid)
    daemon.stop("c")
    end_ns = daemon.fetch("c", tmp_path / "trace.dat")["end_ns"]
    daemon.fetch("c", tmp_path / "trace.dat", last_ms=(end_ns - since_ns) // 10**6 + 1)
    assert writers(tmp_path / "trace.dat") == by_themselves("third")
    assert not re.search(rf"tid={pid} .* comm=first ", report_text(tmp_path / "trace.dat"))


def test_a_tid_is_reused_while_the_daemon_is_down(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    pid = hold_one_pid(daemon, "first")
    daemon.fetch("c", tmp_path / "trace.dat")
    daemon.kill()
    hold_one_pid(daemon, "second", pid=pid)
    daemon.launch()
    daemon.fetch("c", tmp_path / "trace.dat")
    assert writers(tmp_path / "trace.dat") == by_themselves("first", "second")


@pytest.fixture
def run(tmp_path):
    """Starts a program that writes a line once it is ready, and ends with its input."""
    started = []

    def start(*command):
        started.append(subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1]

    (tmp_path / "job.sh").write_text("echo; read line\n")
    yield start
    for process in started:
        process.communicate()


def command_line(daemon, process, path):
    daemon.fetch("c", path)
    return re.findall(rf"task: +tid={process.pid} .*cmdline=(.*)", report_text(path))[-1]


def is_stored(daemon):
    return SECRET.encode() in (daemon.folder("c") / "tasks").read_bytes()


def test_arguments_are_left_out_by_default(daemon, run, tmp_path):
    title = f"/opt/browser --token={SECRET} --type=renderer"
    programs = {"sh job.sh": ["sh", "job.sh", "--password", SECRET],
                "sh -c": ["sh", "-c", f"echo; read line # {SECRET}"],
                "/opt/browser --type=renderer": ["perl", "-e", f"$0 = '{title}'; $| = 1; "
                                                 "print qq(\\n); <STDIN>"]}
    started = [(name, run(*command)) for name, command in programs.items()]
    daemon.start(name="c", events=["task:task_rename"])
    started += [(name, run(*command)) for name, command in programs.items()]
    for name, process in started:
        assert command_line(daemon, process, tmp_path / "trace.dat") == name
    assert SECRET.encode() not in (tmp_path / "trace.dat").read_bytes() and not is_stored(daemon)


def test_arguments_come_when_asked_for_and_go_with_the_option(daemon, run, tmp_path):
    job = run("sh", "job.sh", SECRET)
    daemon.ringtap("start", "--name", "c", "-s", "markers", "--arguments")
    assert command_line(daemon, job, tmp_path / "trace.dat") == f"sh job.sh {SECRET}"
    job.stdin.write(b"\n")
    job.stdin.flush()
    job.wait()
    daemon.start(name="c", sets=["markers"], replace=True)
    assert command_line(daemon, job, tmp_path / "trace.dat") == "sh job.sh"
    assert not is_stored(daemon)
