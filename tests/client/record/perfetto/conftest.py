"""A client whose device has the real perfetto and traced, on sockets of the test's own."""
import os

import pytest

from support.client import Client
from support.paths import BUILD
from support.peers import peer


@pytest.fixture
def tools(short_path):
    """Programs that note their process ids. pps-producer is a stand-in that offers nothing."""
    (short_path / "bin").mkdir()
    for name, real in (("perfetto", f'{peer("bin/perfetto")} "$@"'),
                       ("traced", peer("bin/traced")), ("pps-producer", "sleep 600")):
        (short_path / "bin" / name).write_text(
            f"#!/bin/sh\necho $$ >>{short_path}/{name}.pids\nexec {real}\n")
        (short_path / "bin" / name).chmod(0o755)
    return short_path


@pytest.fixture
def client(daemon, folder, tools):
    return Client(folder, {"DBUS_SYSTEM_BUS_ADDRESS": daemon.bus.address,
                           "PATH": f"{tools}/bin:{BUILD}:{os.environ['PATH']}",
                           "PERFETTO_PRODUCER_SOCK_NAME": f"{tools}/producers",
                           "PERFETTO_CONSUMER_SOCK_NAME": f"{tools}/consumers"})
