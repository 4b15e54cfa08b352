"""What Perfetto recorded outlives a dropped connection or a failed save, and then goes."""
import os
import re
import time

import pytest

from support import trace_processor
from support.client import is_running, markers
from support.daemon import wait_for
from support.producers import chromium, started

BESIDE = ("record", "--name", "own", "-s", "markers", "--category", "precious")
ALONE = ("record", "--no-kernel", "--category", "precious")


def dropped(remote, cut, *arguments):
    with remote.recording(*arguments, "-o", "a.pftrace", status=1) as run:
        cut()
    return run


def has_our_session(path):
    """traced begins a trace with its configuration, and ends it with statistics."""
    [(configuration,)], [(written,)] = trace_processor.queries(
        path, "SELECT str_value FROM metadata WHERE name = 'trace_config_pbtxt'",
        "SELECT count(*) FROM stats WHERE name = 'traced_buf_buffer_size' AND value > 0")
    return '"precious"' in configuration and written == 1


@pytest.mark.browser
def test_chromiums_slices_survive_a_dropped_connection(client, remote, openssh, tools):
    with remote.recording("record", "--name", "own", "-s", "sched", "--follow", "--category",
                          "chrome.toplevel", "-o", "a.pftrace", "--", "sh", "-c",
                          '"$@"; echo ended; exec sleep 600', "-", *chromium(tools),
                          status=1) as run:
        wait_for(lambda: "ended" in run.out)
        openssh.wire.cut()
    assert client.files() == [] and "warning" not in client.follow_advice(run).err
    [(slices,)], [(scheduled,)] = trace_processor.queries(
        client.folder / "a.pftrace", "SELECT count(*) FROM slice WHERE category = 'toplevel'",
        "SELECT count(*) FROM sched JOIN thread USING (utid) WHERE name = 'CrBrowserMain'")
    assert slices > 100 and scheduled > 0
    wait_for(lambda: not any(map(is_running, started(tools))))

    [copy] = client.kept()
    assert copy.stat().st_mode & 0o077 == copy.parent.stat().st_mode & 0o077 == 0
    assert client.report("fetch", "own")["perfetto"]["track_events"] > 100
    assert "and .json can hold it" in client.run("fetch", "own", "-o", "a.dat").err
    remote.run("release", "own")
    assert client.kept() == []


@pytest.mark.parametrize("how", ["cut", "cut_unnoticed"])
@pytest.mark.parametrize("arguments", [BESIDE, ALONE], ids=["beside", "alone"])
def test_the_advice_gets_it_and_release_deletes_it(client, remote, openssh, arguments, how):
    run = dropped(remote, getattr(openssh.wire, how), *arguments)
    assert "warning" not in client.follow_advice(run).err
    assert has_our_session(client.folder / "a.pftrace")
    remote.run("release", re.search(r" fetch (\S+)", run.err)[1])
    assert client.kept() == [] and client.report("status") == []


@pytest.mark.parametrize("arguments", [BESIDE, ALONE], ids=["beside", "alone"])
def test_a_failed_save_keeps_it(client, arguments):
    (client.folder / "out").mkdir()
    with client.recording(*arguments, "-o", "out/a.pftrace", status=1) as run:
        (client.folder / "out").rmdir()
        run.terminate()
    (client.folder / "out").mkdir()
    client.follow_advice(run)
    assert has_our_session(client.folder / "out/a.pftrace")


@pytest.mark.parametrize("arguments, status", [
    ((*BESIDE, "-t", "10ms"), 0), ((*ALONE, "-t", "10ms"), 0), ((*BESIDE, "-e", "no:such"), 1)])
def test_nothing_stays_that_is_not_needed(client, arguments, status):
    client.run(*arguments, status=status)
    assert client.kept() == []


def test_it_goes_when_another_program_releases_the_capture(client, remote, openssh, daemon):
    client.follow_advice(dropped(remote, openssh.wire.cut, *BESIDE))
    assert len(client.kept()) == 1
    client.run("release", "own", env={"TMPDIR": str(client.folder)})
    wait_for(lambda: client.kept() == [])


def test_alone_it_goes_after_an_hour(client, remote, openssh):
    client.follow_advice(dropped(remote, openssh.wire.cut, *ALONE))
    [copy] = client.kept()
    os.utime(copy, (time.time() - 3600,) * 2)
    wait_for(lambda: client.kept() == [])


def test_a_damaged_copy_is_reported(client, remote, openssh):
    client.follow_advice(dropped(remote, openssh.wire.cut, *BESIDE))
    [copy] = client.kept()
    whole = copy.read_bytes()
    for damaged in (whole + bytes(4096), whole[:len(whole) // 2].ljust(len(whole), b"\0"), b""):
        copy.write_bytes(damaged)
        [warning] = client.report("fetch", "own", "-o", "a.pftrace")["warnings"]
        assert re.match("Perfetto's trace is (cut short|empty)", warning)


def test_a_device_with_nowhere_to_keep_it_still_records(client):
    summary = client.report(*BESIDE, "-t", "10ms", env={"TMPDIR": "/no/such/folder"})
    assert "would be lost: cannot write in '/no/such/folder'" in summary["warnings"][0]
    assert has_our_session(client.folder / summary["file"])


def test_a_fetch_leaves_a_live_recording_alone(client, remote):
    with remote.recording(*BESIDE, "-o", "a.pftrace") as run:
        client.run("mark", "own", "early")
        assert "still being recorded" in client.run("fetch", "own", "-o", "early.dat").err
        run.terminate()
    assert "early" in markers(client.folder / "early.dat")
    assert has_our_session(client.folder / "a.pftrace")
