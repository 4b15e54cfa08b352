"""record --adb, and the old tools for Android, through the real adb, adbd and perfetto."""
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from support import analysis, trace_processor
from support.android import ROOT, Android
from support.client import Client
from support.paths import BUILD

pytestmark = pytest.mark.device
OLD_ADB = f"PATH={ROOT}/old-host:$PATH"
CONSUMERS = "pgrep -f '[p]erfetto --txt'"


@pytest.fixture(scope="module")
def booted(old_device):
    rig = Android(old_device)
    yield rig
    rig.close()


@pytest.fixture
def android(booted):
    booted.reset()
    return booted


def load(path):
    """The number of scheduling slices, and the configuration that perfetto was given."""
    [(slices,)], [(config,)] = trace_processor.queries(
        path, "SELECT count(*) FROM sched",
        "SELECT str_value FROM metadata WHERE name = 'trace_config_pbtxt'")
    return slices, config


def test_perfetto_gets_the_categories_that_the_device_lists(android, tmp_path):
    summary = json.loads(android.device.out(
        f"ringtap record --adb={android.serial} -t 1 --category gfx,unlisted --json "
        "-o out/a.pftrace"))
    slices, config = load(android.device.get("/tmp/out/a.pftrace", tmp_path / "a.pftrace"))
    assert slices > 0 and summary["perfetto"]["kernel_events"] > 0
    runs = trace_processor.query(tmp_path / "a.pftrace", """SELECT ts, dur, tid FROM sched
        JOIN thread USING (utid) WHERE dur > 0 AND tid != 0""")
    ours = {(row["ts_ns"], row["dur_ns"], row["tid"])
            for row in analysis.report("query", tmp_path / "a.pftrace", "cpu:run")}
    assert len(set(runs) - ours) <= len(runs) // 100  # it fills the holes of missing switches
    assert 'atrace_categories: "gfx"' in config and 'atrace_categories: "unlisted"' not in config
    assert '"android.log"' in config and '"android.surfaceflinger.frametimeline"' in config
    # Linux has neither logd nor SurfaceFlinger.
    assert summary["perfetto"]["logs"] == summary["perfetto"]["frame_timeline"] == 0
    assert any("no frame_timeline" in warning for warning in summary["warnings"])


@pytest.mark.long
def test_a_page_comes_through_perfetto(android, tmp_path):
    android.device.run("ringtap record --adb -t 1 --with-text -o out/a.html")
    page = android.device.get("/tmp/out/a.html", tmp_path / "a.html")
    assert analysis.report("info", page)["counts"]["sched_switch"] > 0
    assert not [call for call in android.calls() if " -z " in call]


def test_record_cros_trace_on_arcvm_stops_only_its_own_perfetto(android, tmp_path):
    device = android.device
    other = device.start(f"exec {ROOT}/bin/perfetto -t 10m -o /tmp/other sched/sched_switch")
    ssh = shlex.join(device.ssh_command())
    client = Client(tmp_path, program=BUILD / "compat/record_cros_trace")
    with client.recording("--ssh", "device-arcvm", "--ssh-command", ssh, "--gpu", "gfx") as run:
        run.send_signal(signal.SIGUSR1)
    [trace] = tmp_path.glob("device-perfetto-trace-gpu-gfx-20??-??-??_??-??-??")
    slices, config = load(trace)
    assert slices > 0 and "gpu.counters" not in config and "buffer_size_kb: 16384" in config
    assert other.returncode is None and device.run(CONSUMERS, check=False).returncode == 1
    other.stop()


@pytest.mark.parametrize("name", ["a.pftrace", "a.html"], ids=["perfetto", "atrace"])
def test_the_trace_is_kept_when_ssh_drops(android, tmp_path, name):
    android.reset("slow")
    device, client = android.device, Client(tmp_path)
    with client.recording("--ssh", "device", "--ssh-command", shlex.join(device.ssh_command()),
                          "record", "--adb", "-t", "1h", "-o", name,
                          *["--atrace", "--with-text"] * (name == "a.html"), status=1) as run:
        ssh = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text()
        os.kill(int(ssh), signal.SIGKILL)
    device.run(f"rm {ROOT}/slow")
    client.follow_advice(run)
    if name == "a.html":
        assert analysis.report("info", tmp_path / name)["events"] == 1042
    else:
        assert load(tmp_path / name)[0] > 0
    assert device.run(CONSUMERS, check=False).returncode == 1
    kept = re.search(r" fetch (\S+)", run.err)[1]
    assert device.out(f"ringtap release {kept}; find /tmp -name 'ringtap-kept-*'") == ""


def test_systrace_through_an_adb_that_turns_lf_into_crlf(android, tmp_path):
    android.reset("2012")
    assert android.device.out(f"{OLD_ADB} adb shell echo </dev/null | od -An -c") == r"\r  \n"
    android.device.run(f"cd out; {OLD_ADB} ringtap compat systrace.py -fil -w -t 1 -b 2048")
    assert android.calls() == ["atrace -z -t 1 -b 2048 -s -f -i -l -w"]
    assert android.device.out("ls out") == "trace.html"
    page = android.device.get("/tmp/out/trace.html", tmp_path / "trace.html")
    assert analysis.report("info", page)["events"] == 1042


@pytest.mark.parametrize("state, why", [("no-perfetto", "no perfetto"), ("android-10", "9 and 10")])
def test_without_a_fit_perfetto_atrace_records_by_category(android, tmp_path, state, why):
    android.reset(state)
    summary = json.loads(android.device.out(
        "ringtap record --adb -t 300ms -s sched,workqueue --category gfx --json -o out/a.pftrace"))
    assert android.calls() == ["atrace -z -t 1 sched gfx"]
    assert summary["missing"] == ["workqueue"] and why in summary["warnings"][0]
    trace = android.device.get("/tmp/out/a.pftrace", tmp_path / "a.pftrace")
    assert trace_processor.query(
        trace, "SELECT count(*) FROM slice WHERE category ISNULL") == [(463 + 17,)]  # B and S


@pytest.mark.parametrize("command, cause", [
    (f"{OLD_ADB} ringtap compat systrace.py", "Permission denied"),
    ("ANDROID_SERIAL=gone ringtap compat systrace.py", "'gone' not found"),
    ("ringtap record --adb=gone -o trace.html", "'gone' not found"),
], ids=["atrace", "adb", "serial"])
def test_a_failure_is_reported_and_keeps_the_old_page(android, command, cause):
    android.reset("broken")
    done = android.device.run(f"cd out; echo old >trace.html; {command}", check=False)
    assert done.returncode == 1 and cause in done.stderr
    assert android.device.out("ls out; cat out/trace.html") == "trace.html\nold"
    assert "is kept" not in done.stderr


def test_set_tags_sets_the_property_and_records_nothing(android):
    android.device.run("cd out; ringtap compat systrace.py --set-tags gfx,view,video")
    assert android.calls() == ["setprop debug.atrace.tags.enableflags 0x20a"]
    assert android.device.out("ls out") == ""
