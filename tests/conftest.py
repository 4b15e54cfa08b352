"""What every test shares: the closing count."""


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped"))
    skips = f", {skipped} skipped" if skipped else ""
    print(f"{passed} passed, {failed + errors} failed{skips}")
