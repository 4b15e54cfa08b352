"""Programs around Perfetto's service. `tools` is the folder that the fixture of that name gives."""
from .chromium import FLAGS


def started(tools, name="*"):
    return [int(pid) for path in tools.glob(f"{name}.pids") for pid in path.read_text().split()]


def chromium(tools):
    """A test's own TMPDIR is too long for its socket."""
    return ["env", "-u", "TMPDIR", "chromium", *FLAGS, "--no-sandbox",
            "--enable-features=EnablePerfettoSystemTracing",
            f"--user-data-dir={tools}/profile", "--dump-dom", "data:text/html,page"]
