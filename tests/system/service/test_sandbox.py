import re
import signal
import subprocess

import pytest

from support.confinement import SHARED_OUT, assert_names_a_running_program, capabilities
from support.device_trace import MARKER, fetch, instances
from support.paths import BUILD, ROOT
from support.peers import peer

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


@pytest.fixture
def minijail_device(old_device):
    """Debian 12 has no minijail. Unstable's brings its C library, which the daemon then runs on."""
    libraries = "usr/lib/x86_64-linux-gnu"
    names = ["ld-linux-x86-64.so.2", "libc.so.6", "libcap.so.2"]
    old_device.run(f"""mkdir -p /opt/sid /opt/own /var/empty; useradd -r ringtap; touch /dev/log
        cd /{libraries}; cp {" ".join(names)} /opt/own""")
    for path in ("usr/bin/minijail0", f"{libraries}/minijail"):
        old_device.put(peer("sid") / path, f"/{path}")
    for name in names:
        old_device.put(peer("sid") / libraries / name, f"/opt/sid/{name}")
    old_device.run(f"cp --remove-destination /opt/sid/* /{libraries}")
    yield old_device
    old_device.run(f"""cp --remove-destination /opt/own/* /{libraries}
        kill $(pgrep -u ringtap ringtapd) || true""")
    old_device.until("! pgrep -u ringtap")
    old_device.run("rm -rf /run/ringtap /var/lib/ringtap /dev/log; userdel ringtap")
    assert instances(old_device) == []


@pytest.mark.device
def test_the_upstart_jobs_under_minijail(minijail_device, tmp_path):
    device = minijail_device
    subprocess.run(["make", "-s", "-C", ROOT, "install-device", f"BUILD={BUILD}", "INIT=upstart",
                    "PREFIX=/opt", "SYSCONFDIR=/opt/etc", f"DESTDIR={tmp_path}"], check=True)
    device.put(tmp_path / "opt", "/opt")
    device.start_bus()
    # An earlier test's daemon ran as root, and the bus has not heard of the new user.
    device.run("""rm -rf /run/ringtap /var/lib/ringtap
        busctl call org.freedesktop.DBus / org.freedesktop.DBus ReloadConfig""")
    daemon, background = (stanzas(tmp_path / f"opt/etc/init/{name}.conf")
                          for name in ("ringtapd", "ringtap-background"))

    for script in (daemon["pre-start"], daemon[""], daemon["post-start"], background["pre-start"]):
        device.run(["sh", "-ec", script])
    assert capabilities(device, "$(pgrep -u ringtap)") == SHARED_OUT
    assert device.out("""for pid in $(pgrep -u ringtap); do
        grep Seccomp_filters /proc/$pid/status; done""").split()[1::2] == ["2", "2"]
    assert_names_a_running_program(device, tmp_path)

    device.run(f"markers {MARKER} 100; {background['post-stop']}")
    trace = fetch(device, "background")
    assert trace.numbers() == list(range(100)) and trace.named("sched_switch")
    device.run("ringtap release background")
