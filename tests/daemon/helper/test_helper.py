"""The helper process of a daemon that root runs. It is asked only about the test's own programs."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.analysis import report
from support.daemon import wait_for
from support.paths import BUILD

DAC_OVERRIDE, SYS_PTRACE = 1 << 1, 1 << 19
ANOTHER_USER = 1


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status(pid):
    return dict(line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def has_ended(pid):
    try:
        return status(pid)["State"].startswith("Z")
    except OSError:
        return True


def child_named(daemon, name):
    (pid,) = (pid for pid in children(daemon.process.pid) if status(pid)["Name"] == name)
    return pid


@pytest.fixture
def helper(daemon):
    return child_named(daemon, "ringtap-helper")


@pytest.fixture
def game():
    """Another user's program, which is there before any capture."""
    with open(BUILD / "tests/split") as program, subprocess.Popen(
            [f"/proc/self/fd/{program.fileno()}", "600000"], pass_fds=[program.fileno()],
            user=ANOTHER_USER) as process:
        yield process.pid
        process.kill()


def sample(daemon, game, **more):
    return daemon.start(name="c", sets=["markers"], sample_hz=500, pids=[game], **more)


def functions(daemon, tmp_path):
    wait_for(lambda: daemon.captures()["c"]["events"] > 50)
    daemon.ringtap("fetch", "c", "-o", tmp_path / "trace.dat")
    return {each["name"] for each in report("flame", tmp_path / "trace.dat")["functions"]}


def test_the_capabilities_are_apart_and_another_users_program_is_named(daemon, helper, game,
                                                                       tmp_path):
    sample(daemon, game)
    worker = children(helper)[0]
    for key in ("CapPrm", "CapEff", "CapBnd"):
        of_daemon = int(status(daemon.process.pid)[key], 16)
        assert of_daemon & (DAC_OVERRIDE | SYS_PTRACE) == DAC_OVERRIDE
        assert [int(status(pid)[key], 16) for pid in (helper, worker)] == [SYS_PTRACE] * 2
        assert int(status(child_named(daemon, "ringtap-opener"))[key], 16) == DAC_OVERRIDE
    assert (status(worker)["Seccomp"], status(worker)["Uid"].split()) == ("2", ["65534"] * 4)
    assert "hot_three_quarters" in functions(daemon, tmp_path)
    daemon.release("c")
    wait_for(lambda: not children(helper), "the worker's end")


def test_it_ends_with_a_daemon_that_is_killed(daemon, helper, game):
    sample(daemon, game)
    processes = [*children(daemon.process.pid), *children(helper)]
    daemon.kill()
    wait_for(lambda: all(map(has_ended, processes)))


def test_a_worker_that_dies_is_replaced(daemon, helper):
    with subprocess.Popen(["sh"], stdin=subprocess.PIPE) as shell:
        sample(daemon, shell.pid)
        workers = children(helper)
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        wait_for(lambda: all(map(has_ended, workers)))
        shell.communicate(f"{BUILD}/tests/split 300".encode())
    wait_for(lambda: len(set(children(helper)) - set(workers)) == 2, "other workers")


def test_names_return_with_a_helper_that_hung(daemon, helper, game, tmp_path):
    os.kill(helper, signal.SIGSTOP)
    try:
        assert "helper process" in " ".join(sample(daemon, game)["warnings"])
        assert "hot_three_quarters" not in functions(daemon, tmp_path)
    finally:
        os.kill(helper, signal.SIGCONT)
    wait_for(lambda: "hot_three_quarters" in functions(daemon, tmp_path))


def test_the_daemon_outlives_it(daemon, helper, game, tmp_path):
    os.kill(helper, signal.SIGKILL)
    wait_for(lambda: has_ended(helper))
    assert "helper process" in " ".join(sample(daemon, game)["warnings"])
    assert functions(daemon, tmp_path)
    assert daemon.log.read_text().count("the helper process has ended") == 1
