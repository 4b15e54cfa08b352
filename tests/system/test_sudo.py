"""--ssh as a user who is not root, through the real sudo."""
import shlex

import pytest

from support import analysis
from support.client import Client
from support.debian import unpacked
from support.device_trace import instances

pytestmark = pytest.mark.device


@pytest.fixture
def remote(old_device, tmp_path):
    """ann's PATH has no ringtap."""
    sudo = unpacked("bookworm", ["sudo"], with_dependencies=False)
    for path in ("usr/bin/sudo", "usr/libexec/sudo", "etc/pam.d/sudo"):
        old_device.put(sudo / path, f"/{path}")
    ssh = shlex.join([*old_device.ssh_command(), "-l", "ann"])
    old_device.run("""chmod 4755 /usr/bin/sudo; useradd -m -s /bin/bash -p '*' ann
        cp -r /root/.ssh ~ann; chown -R ann ~ann; echo 'export PATH=/usr/bin OWN=1' >~ann/.bashrc
        echo 'ann ALL=(ALL) ALL' >/etc/sudoers""")
    client = Client(tmp_path)
    yield client.using(*client.command, "--ssh", "device", "--ssh-command", ssh)
    old_device.run("userdel -rf ann; rm -r /usr/bin/sudo /usr/libexec/sudo /etc/sudoers")


def test_sudo_serves_the_daemon_and_the_command_stays_the_users(old_device, remote):
    assert "let sudo run without a password" in remote.run("status", status=1).err

    old_device.run("echo 'ann ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers")
    done = remote.run("record", "-o", "a.dat", "--", "sh", "-c", "echo $(id -un) $OWN $PWD")
    assert done.out.startswith("ann 1 /home/ann\n")
    assert analysis.report("info", remote.folder / "a.dat")["counts"]["sched_switch"] > 0

    remote.run("start", "--name", "own")
    assert "Deleted the capture own" in remote.run("uninstall").err
    assert instances(old_device) == [] and old_device.out(
        "find /var/tmp /var/lib /run /home -name '.ringtap-*' -o -name ringtap-private") == ""
