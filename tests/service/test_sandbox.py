import re
import signal
import subprocess

import pytest

from support.device_trace import MARKER, fetch, instances
from support.paths import BUILD, ROOT, peer

PRELOAD = "env LD_PRELOAD=/usr/local/bin/forbidden_call.so"


@pytest.mark.parametrize("unit", ["ringtapd", "ringtap-background"])
def test_exposure(unit, tmp_path):
    path = tmp_path / f"{unit}.service"
    path.write_text(re.sub(r"@[A-Z]+@", "/usr/bin",
                           (ROOT / f"init/systemd/{unit}.service.in").read_text()))
    done = subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", path],
                          capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.device
def test_a_forbidden_call_is_stopped(old_device):
    daemon = old_device.start_daemon(prefix=PRELOAD)
    ended = daemon.stop(signal.SIGWINCH)
    assert ended.returncode == 128 + signal.SIGSYS
    assert "the sandbox stopped system call 88" in ended.stderr
    old_device.run("[[ ! -L forbidden ]]")

    old_device.start_daemon("--no-sandbox", prefix=PRELOAD).stop(signal.SIGWINCH, check=True)
    old_device.run("[[ -L forbidden ]]; rm forbidden")


def stanzas(job):
    """The commands of an upstart job, by stanza."""
    text = job.read_text().replace("\\\n", "")
    found = dict(re.findall(r"^(?:([a-z-]+) )?exec (.*)$", text, re.MULTILINE))
    return found | dict(re.findall(r"^([a-z-]+) script\n(.*?)^end script", text, re.M | re.S))


@pytest.mark.device
def test_the_upstart_jobs_under_minijail(old_device, tmp_path):
    """Debian 12 has no minijail, so unstable's runs in a namespace that has its C library."""
    sid, libraries = peer("sid"), "usr/lib/x86_64-linux-gnu"
    subprocess.run(["make", "-s", "-C", ROOT, "install-device", f"BUILD={BUILD}", "INIT=upstart",
                    "PREFIX=/opt", "SYSCONFDIR=/opt/etc", f"DESTDIR={tmp_path}"], check=True)
    old_device.put(tmp_path / "opt", "/opt")
    old_device.run("mkdir -p /opt/sid /var/empty; useradd -r ringtap; touch /dev/log")
    old_device.put(sid / "usr/bin/minijail0", "/usr/local/bin/minijail0")
    old_device.put(sid / libraries / "minijail", f"/{libraries}/minijail")
    for name in ("ld-linux-x86-64.so.2", "libc.so.6", "libcap.so.2"):
        old_device.put(sid / libraries / name, f"/opt/sid/{name}")
    old_device.write("/etc/dbus-1/system.d/ringtap.conf",
                     (ROOT / "dbus/org.ringtap.Tracer1.conf").read_text())
    old_device.start_bus()

    def run(script):
        return old_device.run(["unshare", "-m", "sh", "-ec", f"""for file in /opt/sid/*; do
            mount --bind $file /{libraries}/${{file##*/}}; done\n{script}"""])

    daemon, background = (stanzas(tmp_path / f"opt/etc/init/{name}.conf")
                          for name in ("ringtapd", "ringtap-background"))
    try:
        run("\n".join([daemon["pre-start"], daemon[""], daemon["post-start"],
                       background["pre-start"]]))
        status = old_device.out("cat /proc/$(pgrep -u ringtap ringtapd)/status")
        assert "CapEff:\t0000004400080002" in status and "Seccomp_filters:\t2" in status

        old_device.run(f"markers {MARKER} 100")
        run(background["post-stop"])
        trace = fetch(old_device, "background")
        assert trace.numbers() == list(range(100)) and trace.named("sched_switch")
        old_device.run("ringtap release background")
    finally:
        old_device.run("kill $(pgrep -u ringtap ringtapd) || true")
        old_device.until("! pgrep -u ringtap")
        old_device.run("rm -rf /run/ringtap /var/lib/ringtap /dev/log; userdel ringtap")
    assert instances(old_device) == []
