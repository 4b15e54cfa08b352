"""What every test shares: the daemon, the emulated devices and the closing count."""
import json
import os
from collections import Counter
from pathlib import Path

from support.daemon import bus, daemon, start_daemon, tracefs  # noqa: F401
from support.device_fixtures import (  # noqa: F401
    booted_desktop, desktop, device, each_device, old_device, systemd_device)
from support.hangs import pytest_runtest_protocol  # noqa: F401

os.environ.pop("DEBUGINFOD_URLS", None)  # Debian sets it to a public server


def pytest_itemcollected(item):
    if {"chromium", "window"} & set(item.fixturenames):
        item.add_marker("browser")


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    counts = Counter({kind: len(stats.get(kind, []))
                      for kind in ("passed", "failed", "error", "skipped")})
    # `make check` is two runs, and the second ends with their sum.
    if name := os.environ.get("RINGTAP_COUNTS"):
        earlier = Path(name)
        counts.update(json.loads(earlier.read_text()) if earlier.exists() else {})
        earlier.write_text(json.dumps(counts))
    skips = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed'] + counts['error']} failed{skips}")
