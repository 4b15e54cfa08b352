import pytest

from support.device_trace import instances
from support.paths import BUILD


@pytest.fixture(scope="session")
def installed(systemd_device):
    """Has the device's package, the users ann and bob in the group ringtap, and eve outside it."""
    (package,) = BUILD.glob("ringtap_*.deb")
    systemd_device.put(package, "/tmp/ringtap.deb")
    systemd_device.run("""dpkg -i ringtap.deb
        useradd -m -G ringtap ann; useradd -m -G ringtap bob; useradd -m eve
        cp /etc/ringtap/background.conf /root""")
    return systemd_device


@pytest.fixture
def service(installed):
    yield installed
    installed.run("""cp /root/background.conf /etc/ringtap
        ! systemctl -q is-active ringtap-background || systemctl disable --now ringtap-background
        systemctl reset-failed
        ringtap status --json | { grep -oP '"name": *"\\K[^"]+' || true; } |
            xargs -rn1 ringtap release""")
    assert instances(installed) == []
    assert "the sandbox stopped" not in installed.out("journalctl -b -u ringtapd")
