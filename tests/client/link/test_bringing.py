"""--ssh to a device that has only busybox."""
import re
import shutil

import pytest

from support import analysis
from support.bare import BareRoot
from support.client import markers
from support.daemon import wait_for
from support.paths import BUILD

PLAIN = {"/tmp": "mode=1777", "/run": "mode=755", "/var/tmp": "mode=1777", "/var/lib": "mode=755"}
PROGRAMS_SIZE = sum(path.stat().st_size for path in BUILD.glob("static/ringtap*"))


@pytest.fixture
def bare(openssh, folder, tmp_path):
    """Makes the device and its client. `uninstall` must leave only what the test put there."""
    made = []

    def make(writable=PLAIN, prepare=":", server=openssh, **options):
        device = BareRoot(tmp_path / "root", writable, **options)
        device.run(prepare)
        made.append((device, device.client(server, folder), device.files()))
        return made[0][:2]

    yield make
    device, remote, before = made[0]
    try:
        remote.run("uninstall", status=getattr(device, "uninstall_status", 0))
        assert device.files() == before and "ringtap" not in device.run("busybox mount")
    finally:
        device.close()


def brought(device):
    return [path for path in device.files() if path.endswith("/ringtapd")]


@pytest.mark.parametrize("kind", ["openssh", "dropbear"])
def test_the_programs_are_sent_once_through_the_same_connection(bare, kind, request):
    server = request.getfixturevalue(kind)
    device, remote = bare(server=server)
    done = remote.run("record", "-q", "-o", "a.dat", "--", "sh", "-c", "echo $PATH; umask")
    assert (done.out, done.err) == (device.run("echo $PATH; umask"), "")
    assert analysis.report("info", remote.folder / "a.dat")["counts"]["sched_switch"] > 0
    assert len(server.wire.connections) == 1 and server.wire.uploaded > PROGRAMS_SIZE
    server.wire.reset()
    assert remote.report("status") == [] and server.wire.uploaded < 20_000


@pytest.mark.parametrize("writable, links", [
    (PLAIN, False),
    ({"/tmp": "noexec", "/run": "noexec,mode=755"}, True),
    ({"/tmp": "mode=1777"}, True),
    ({"/var/tmp": "size=1m", "/tmp": "mode=1777", "/run": "mode=755"}, True),
], ids=["no links to busybox", "all noexec", "only tmp", "a full disk"])
def test_captures_and_saves_last_across_connections(bare, writable, links):
    _, remote = bare(writable, links=links)
    remote.run("start", "--name", "own", "-s", "markers", "--trigger", "marker:hit", "--after",
               "10ms")
    remote.run("mark", "own", "hit")
    [save] = wait_for(lambda: [row for row in remote.report("status") if row["state"] == "saved"])
    remote.run("fetch", save["name"], "-o", "a.dat")
    assert "hit" in markers(remote.folder / "a.dat")
    assert save["name"] in remote.run("hitches", "-o", "saves").out + "".join(
        path.read_text() for path in (remote.folder / "saves").glob("*.json"))
    assert "Deleted the capture own\n" in remote.run("uninstall").err


@pytest.mark.parametrize("change", [
    "chown -R 1000 $ours", "chmod 777 $ours", "chmod 777 /var/tmp", "chown 1000 /var/tmp",
    "mv $ours /var/tmp/other; ln -s other $ours"])
def test_a_folder_that_another_user_could_have_prepared_is_not_used(bare, change):
    device, remote = bare()
    remote.run("status")
    device.run(f"""ours=$(echo /var/tmp/.ringtap-*); program=$(echo $ours/v*/ringtap)
        size=$(wc -c <$program); rm $program
        printf '#!/bin/sh\\ntouch /tmp/fooled\\nexit\\n' >$program
        truncate -s $size $program; chmod 755 $program; {change}""")
    assert remote.report("status") == [] and len(brought(device)) == 2
    assert "/tmp/fooled" not in device.files()
    device.run("rm -r /var/tmp/.ringtap-* /var/tmp/other || true")


def test_a_cut_upload_and_a_damaged_copy_are_replaced(bare, openssh):
    device, remote = bare()
    openssh.wire.reset(cut_after=PROGRAMS_SIZE * 3 // 4)
    assert "dropped" in remote.run("status", status=1).err
    openssh.wire.reset()
    wait_for(lambda: device.files() == [])
    remote.run("status")
    [daemon] = brought(device)
    device.run(f"rm {daemon}; echo >{daemon}; chmod 700 {daemon}")
    assert remote.report("status") == [] and brought(device) == [daemon]
    device.run(f"[ $(wc -c <{daemon}) -gt 1 ]")


def test_each_version_has_its_own_folder_and_three_are_kept(bare, tmp_path):
    device, remote = bare()
    host = tmp_path / "host"
    shutil.copytree(BUILD / "devices/amd64", host / "devices/amd64")
    other = remote.using(shutil.copy(BUILD / "ringtap", host), *remote.command[1:])
    for expected in (1, 2, 3, 3):
        with open(host / "devices/amd64/ringtap", "ab") as program:
            program.write(b"\0")
        other.run("list")
        assert len(brought(device)) == expected


def test_an_installed_ringtap_is_preferred_and_keeps_its_captures(remote, openssh):
    remote.run("start", "--name", "own", "-s", "markers")
    remote.run("uninstall")
    assert len(remote.report("status")) == 1 and openssh.wire.uploaded < 50_000


def test_missing_programs_are_named_with_the_command_that_builds_them(bare, tmp_path):
    _, remote = bare()
    alone = remote.using(shutil.copy(BUILD / "ringtap", tmp_path), *remote.command[1:])
    assert re.search("no programs for amd64.*'make static-all'", alone.run("status", status=1).err)


def test_a_device_with_no_room_says_so(bare):
    device, remote = bare({"/run": "mode=777"})
    device.uninstall_status = 1
    assert "no folder in which this user can store" in remote.run("status", status=1).err
