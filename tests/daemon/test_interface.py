"""The D-Bus contract, and requests that break it."""
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from support.daemon import NAME, PATH, CallError
from support.paths import BUILD, ROOT

XML = (ROOT / "dbus" / f"{NAME}.xml").read_text()


def busctl(daemon, *arguments):
    return subprocess.run(["busctl", f"--address={daemon.bus.address}", *arguments],
                          capture_output=True, text=True, check=True).stdout


def test_one_shot_busctl_calls(daemon):
    def call(*arguments):
        return json.loads(busctl(daemon, "--json=short", "call", NAME, PATH, NAME, *arguments))

    started = call("Start", "a{sv}", "2", "name", "s", "c", "sets", "as", "1", "markers")
    assert started["type"] == "sa{sv}" and started["data"][0] == "c"
    assert {started["data"][1][key]["type"] for key in ("enabled", "missing", "warnings")} == {"as"}
    busctl(daemon, "call", NAME, PATH, NAME, "Mark", "ss", "c", "hello")
    status = call("Stop", "s", "c")["data"][0]
    assert status["events"] == {"type": "t", "data": 1}
    described = XML.split("A status has:")[1].split("-->")[0]
    assert {key: value["type"] for key, value in status.items()} == dict(
        re.findall(r"\b([a-z_]+) (s|u|t|b|as)(?:,|  |$)", described, re.M))
    assert PATH in busctl(daemon, "tree", NAME)


def test_every_method_of_the_xml_is_served_with_its_signature(daemon):
    assert daemon.call("Introspect", interface="org.freedesktop.DBus.Introspectable") == (XML,)
    for method in ElementTree.fromstring(XML).find(f"interface[@name='{NAME}']").iter("method"):
        signature = "".join(each.get("type") for each in method if each.get("direction") == "in")
        with pytest.raises(CallError, match=re.escape(f"takes '{signature}', not 'i'")):
            daemon.call(method.get("name"), "i", 1)
    with pytest.raises(CallError, match="UnknownObject"):
        daemon.call("ListCaptures", path="/org/ringtap")


def test_features_are_the_options_that_the_xml_describes(daemon):
    properties = "org.freedesktop.DBus.Properties"
    features = daemon.call("Get", "ss", NAME, "Features", interface=properties)[0][1]
    described = [key for block in re.findall(r"options:\n(.*?)report:", XML, re.S)
                 for key in re.findall(r"^ {8}(\w+) ", block, re.M)]
    assert sorted(features) == sorted(described)
    version = daemon.call("GetAll", "s", NAME, interface=properties)[0]["Version"][1]
    printed = subprocess.check_output([BUILD / "ringtapd", "--version"], text=True)
    assert printed == f"ringtapd {version}\n"


def test_bad_requests_name_their_cause_and_leave_nothing(daemon):
    daemon.start(name="c", sets=["markers"])
    for options, error in [
            ({"bufer_bytes": 1}, "InvalidArgument: unknown option 'bufer_bytes'"),
            ({"buffer_bytes": "big"}, "InvalidArgument: buffer_bytes: must be an integer"),
            ({"buffer_bytes": ("x", -1)}, "InvalidArgument.*negative"),
            ({"cpu_buffer_bytes": 2**64 - 1}, "InvalidArgument.*must be from 4"),
            ({"buffer_bytes": 1000 << 30}, "Quota.*of memory"),
            ({"mode": "circle"}, "InvalidArgument.*ring, fill, stream"),
            ({"name": "../up"}, "InvalidArgument.*no capture name"),
            ({"name": "c"}, "Exists.*release it"),
            ({"sets": ["shed"]}, "InvalidArgument.*sched"),
            ({"sets": ["kgsl"]}, "InvalidArgument.*nothing would be recorded"),
            ({"events": ["sched:sched_swich"]}, "InvalidArgument.*sched:sched_switch"),
            ({"events": ["../../x:y"]}, "InvalidArgument"),
            ({"events": ["x"] * 5000}, "InvalidArgument.*more than 4096"),
            ({"events": ["x" * 1000] * 2000}, "InvalidArgument.*at most 1048576 bytes"),
            ({"events": [f"*[h{'#' * 900}]"] * 1000}, "InvalidArgument.*too long to match"),
            ({"pids": [4194303]}, "4194303"),
            ({"triggers": ["slice:frame"]}, "InvalidArgument"),
            ({"triggers": ["marker:a"], "duration_ms": 9, "min_history_ms": 9}, "never fire"),
            ({"triggers": ["slice:frame:2s"], "idle_gap_ms": 1000}, "InvalidArgument.*idle")]:
        with pytest.raises(CallError, match=error):
            daemon.start(**options)
    for call, error in [
            (lambda: daemon.stop("é" * 500), "NotFound"),
            (lambda: daemon.open_fetch("background"), "NotFound.*ringtap-background"),
            (lambda: daemon.open_fetch("c", compression="gzip"), "InvalidArgument.*none nor zstd"),
            (lambda: daemon.open_fetch("c", last=1), "InvalidArgument: last: unknown option"),
            (lambda: daemon.mark("c", "x" * 1001), "InvalidArgument.*1000 bytes")]:
        with pytest.raises(CallError, match=error):
            call()
    assert list(daemon.captures()) == ["c"]
    assert [path.name for path in daemon.state_dir.glob("*/captures/*")] == ["c"]


def test_a_second_daemon_is_refused_and_harms_nothing(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    for folder, cause in [(daemon.state_dir, "another ringtapd is using"),
                          (tmp_path / "other", "another ringtapd has it")]:
        done = subprocess.run([BUILD / "ringtapd", "--state-dir", folder], env=daemon.env,
                              capture_output=True, text=True)
        assert done.returncode == 1 and cause in done.stderr
    daemon.mark("c", "still running")


@pytest.mark.parametrize("flags, cause", [(["--lifetime", "soon"], "--lifetime"),
                                          (["--nonsense"], "unknown option"),
                                          (["extra"], "unexpected argument")])
def test_bad_flags(flags, cause):
    done = subprocess.run([BUILD / "ringtapd", *flags], capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr
