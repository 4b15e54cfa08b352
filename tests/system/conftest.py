import pytest

from support.device_trace import TRACING, instances


def _with_daemon(device):
    device.daemon = device.start_daemon()
    yield device
    if device.daemon.returncode is None:
        device.run("""ringtap status --json | { grep -oP '"name": *"\\K[^"]+' || true; } |
            xargs -rn1 ringtap release""")
    ended = device.daemon.stop()
    device.run(f"echo 1 >{TRACING}/tracing_on")
    assert ended.returncode == 0, ended.stderr
    assert instances(device) == []


@pytest.fixture
def new(device):
    """The kernel with vblanks, and a daemon, `new.daemon`, that has to end cleanly."""
    yield from _with_daemon(device)


@pytest.fixture
def old(old_device):
    yield from _with_daemon(old_device)


@pytest.fixture
def each(each_device):
    yield from _with_daemon(each_device)


@pytest.fixture
def desktop_daemon(desktop):
    yield from _with_daemon(desktop)
