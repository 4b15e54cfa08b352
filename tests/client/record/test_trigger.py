"""`record --trigger` and `ringtap trigger`, on this machine and through ssh."""
import json
import time

import pytest

from support.client import markers
from support.daemon import wait_for

WATCH = ("record", "--name", "own", "-s", "markers", "--json", "-o", "a.dat")


@pytest.fixture(params=["client", "remote"])
def anywhere(request):
    return request.getfixturevalue(request.param)


def test_record_waits_for_one_hit_and_saves_its_surroundings(anywhere, client):
    with anywhere.recording(*WATCH, "--trigger", "marker:hitch*", "--before", "1h",
                            "--after", "100ms") as run:
        client.run("mark", "own", "lead-up")
        assert run.poll() is None
        before_ns = time.monotonic_ns()
        client.run("mark", "own", "hitch 1")
    summary = json.loads(run.out)
    assert summary["reason"] == "trigger" and "hitch" in summary["trigger"]
    assert summary["end_ns"] >= before_ns + 100_000_000
    assert markers(client.folder / "a.dat", "lead-up|hitch 1") == ["lead-up", "hitch 1"]
    assert client.report("status") == []


def test_a_kernel_event_ends_the_recording_and_its_command(client):
    summary = client.report(
        "record", "-s", "sched", "--trigger", 'sched:sched_process_exec if filename ~ "*/./sleep"',
        "--after", "10ms", "-o", "a.dat", "--", "sh", "-c", "exec /bin/./sleep 600")
    assert summary["reason"] == "trigger" and "sched_process_exec" in summary["trigger"]


def test_ctrl_c_after_a_hit_still_saves_that_hit(client):
    with client.recording(*WATCH, "--trigger", "marker:never", "--after", "1h") as run:
        client.run("trigger", "own", "by hand")
        run.terminate()
    assert json.loads(run.out)["trigger"] == "by hand" and client.report("status") == []


def test_without_a_hit_it_says_so_and_saves_what_it_holds(client):
    summary = json.loads(client.run(*WATCH, "--trigger", "marker:never", "-t", "50ms").out)
    assert summary["trigger"] is None and "no trigger fired" in summary["warnings"][-1]
    assert client.files() == ["a.dat"]


def test_a_saved_capture_is_listed_fetched_and_released(anywhere, client):
    client.run("start", "--name", "own", "-s", "markers", "--before", "1h", "--after", "10ms")
    client.run("mark", "own", "lead-up")
    anywhere.run("trigger", "own", "it's $slow")
    [saved] = wait_for(lambda: [row for row in client.report("status") if row["state"] == "saved"])
    assert (saved["parent"], saved["reason"]) == ("own", "it's $slow")
    assert "it's $slow" in anywhere.run("status", saved["name"]).out
    anywhere.run("fetch", saved["name"], "-o", "a.dat")
    assert "lead-up" in markers(client.folder / "a.dat")
    anywhere.run("release", saved["name"])
    assert [(row["name"], row["state"]) for row in client.report("status")] == [("own", "running")]


@pytest.mark.parametrize("trigger, status, cause", [
    ("flip", 2, "is no trigger"), ("flip:0", 2, "above zero"),
    ("sched:sched_swich", 1, "sched_swich"), ("sched:sched_switch if nope == 1", 1, "nope")])
def test_a_bad_trigger_is_refused(client, trigger, status, cause):
    assert cause in client.run("record", "--trigger", trigger, status=status).err
    assert client.files() == [] and client.report("status") == []
