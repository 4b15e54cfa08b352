"""What every test shares: the daemon, the emulated devices and the closing count."""
from support.daemon import bus, daemon, start_daemon, tracefs  # noqa: F401
from support.device_fixtures import (  # noqa: F401
    booted_desktop, desktop, device, each_device, old_device, systemd_device)


def pytest_itemcollected(item):
    if "chromium" in item.fixturenames:
        item.add_marker("browser")


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
    skips = f", {skipped} skipped" if skipped else ""
    print(f"{passed} passed, {failed + errors} failed{skips}")
