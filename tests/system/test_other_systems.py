"""The daemon's core, on other kernels, processors, libraries and buses."""
import os
import shlex

import pytest

from support import analysis
from support.client import Client
from support.debian import tool
from support.device_trace import MARKER, fetch, instances
from support.paths import BUILD, ROOT
from support.systems import SYSTEMS

pytestmark = [pytest.mark.long, pytest.mark.device]


@pytest.fixture(scope="module", params=SYSTEMS)
def booted(request):
    system = SYSTEMS[request.param]()
    with system.device:
        system.start_daemon()
        yield system


@pytest.fixture
def system(booted):
    yield booted
    booted.device.run("ringtap release '*' || true")
    assert instances(booted.device) == []


def test_it_is_the_system_that_it_claims_to_be_and_the_sandbox_is_on(system):
    system.device.run(system.proof)
    assert system.device.out(f"grep ^Seccomp: /proc/{system.daemon_pid()}/status").endswith("2")


def test_record_and_sample(system, tmp_path):
    system.device.run(f"ringtap record --sample=199 -o a.dat -- markers {MARKER} 30000")
    path = system.device.get("a.dat", tmp_path / "a.dat")
    counts = analysis.report("info", path)["counts"]
    assert counts["sched_switch"] and counts["sample"] and counts["meminfo"]
    assert "tracing_mark_write" in analysis.run("flame", path, "--format", "folded").stdout


def test_stacks_without_frame_pointers_reach_main(system, tmp_path):
    system.device.run("ringtap record -s markers --sample=99 --follow -o a.dat -- stock 3000")
    profile = analysis.report("flame", system.device.get("a.dat", tmp_path / "a.dat"),
                              "--process", "stock")
    share = max(row["total_percent"] for row in profile["functions"] if row["name"] == "main")
    # Debian's C library for 32-bit arm has tables for only some functions.
    assert share > (1 if system.device.out("getconf LONG_BIT") == "32" else 90)


def test_markers_arrive_once_through_fetches_and_a_kill(system):
    device = system.device
    device.run(f"""ringtap start --name a; ringtap list
        markers {MARKER} 20000 & ringtap fetch a -o a.dat; wait $!
        ringtap fetch a --max-size 200K -o a.dat.zst""")
    device.run(f"kill -KILL {system.daemon_pid()}; markers {MARKER} 100")
    system.start_daemon()
    device.run(f"markers {MARKER} 200")
    trace = fetch(device, "a")
    assert trace.numbers() == [*range(20000), *range(100), *range(200)] and trace.lost() == 0


def test_a_trigger_saves(system):
    system.device.run(f"""ringtap start --name a --trigger marker:hit --after 100ms
        markers {MARKER} 50; echo hit >{MARKER}""")
    system.device.until("ringtap status | grep saved")
    save = system.device.out("ringtap status | grep saved").split()[0]
    assert fetch(system.device, save).numbers() == list(range(50))


def test_ssh_brings_the_programs(system, tmp_path):
    tool("make", "-C", ROOT, f"-j{os.cpu_count()}", f"BUILD={BUILD}", "static-all")
    client = Client(tmp_path)
    remote = client.using(*client.command, "--ssh", "device", "--ssh-command",
                          shlex.join(system.ssh_without_ringtap()))
    remote.run("record", "-t", "1", "-o", "a.dat")
    assert analysis.report("info", tmp_path / "a.dat")["counts"]["sched_switch"]
    remote.run("uninstall")
    system.device.run("! grep ringtap-programs /proc/mounts")


def test_the_package_carries_the_programs_of_three_processors(tmp_path):
    tool("make", "-C", ROOT, f"-j{os.cpu_count()}", f"BUILD={BUILD}", "deb")
    tool("dpkg-deb", "--extract", *BUILD.glob("ringtap-static_*_all.deb"), tmp_path)
    machines = {path.parent.name: path.read_bytes()[18]
                for path in tmp_path.glob("usr/libexec/ringtap/devices/*/ringtapd")}
    assert machines == {"amd64": 62, "arm64": 183, "arm": 40}  # ELF's numbers
