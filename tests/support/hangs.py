"""Runs a test once more, on new devices, if an emulated device hung during it.

Now and then QEMU's threads hang a guest that patches its own code, as switching a tracepoint does.
The devices are shared, so that would fail every later test too. A hang that a test brings about
comes again, and fails it.
"""
import contextlib

import pytest
from _pytest.runner import runtestprotocol

from .device import Device


def _drop_all_fixtures(session):
    for _ in range(len(session._setupstate.stack)):  # a teardown that fails skips the outer ones
        with contextlib.suppress(Exception):
            session._setupstate.teardown_exact(None)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if not item.get_closest_marker("device"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for _ in range(2):
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        if not Device.hangs:
            break
        Device.hangs = 0
        item.warn(pytest.PytestWarning("an emulated device hung, and was replaced"))
        _drop_all_fixtures(item.session)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
