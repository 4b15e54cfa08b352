"""Emulated devices that boot once for each run. Tests leave them as they found them."""
import pytest

from .desktop import Desktop
from .device import Device


def _quick(kernel):
    with Device(kernel) as booted:
        booted.install_build()
        booted.load_display()
        yield booted


@pytest.fixture(scope="session")
def device():
    """The quick form on the kernel with real vblanks. No daemon runs."""
    yield from _quick("new")


@pytest.fixture(scope="session")
def old_device():
    """The quick form on Debian 12's kernel."""
    yield from _quick("old")


@pytest.fixture(params=["old_device", "device"], ids=["old", "new"])
def each_device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def systemd_device():
    """Debian 12 with systemd, the bus and sshd. It has the workloads, but not ringtap."""
    with Device("old", "systemd") as booted:
        booted.install_build(product=False)
        yield booted


@pytest.fixture(scope="session")
def booted_desktop():
    with Desktop() as booted:
        booted.install_build()
        yield booted


@pytest.fixture
def desktop(booted_desktop):
    """The device with compositors. What a test starts on its display ends with the test."""
    yield booted_desktop
    booted_desktop.end_session()
