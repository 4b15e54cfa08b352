"""Clients of a daemon on a bus, of a private one, and of both through ssh."""
import shutil
import tempfile
from pathlib import Path

import pytest

from support.client import Client
from support.ssh import Server


@pytest.fixture
def folder(tmp_path):
    """Where the client works. Nothing else writes there."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def short_path():
    """For sockets, whose paths have a limit."""
    path = Path(tempfile.mkdtemp(prefix="ringtap-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def client(daemon, folder):
    return Client(folder, {"DBUS_SYSTEM_BUS_ADDRESS": daemon.bus.address})


def _server(kind, tmp_path_factory):
    server = Server(kind, tmp_path_factory.mktemp(kind))
    yield server
    server.close()


@pytest.fixture(scope="session")
def openssh(tracefs, tmp_path_factory):
    yield from _server("openssh", tmp_path_factory)


@pytest.fixture(scope="session")
def dropbear(tracefs, tmp_path_factory):
    yield from _server("dropbear", tmp_path_factory)


@pytest.fixture
def remote(client, openssh):
    return client.through(openssh)
