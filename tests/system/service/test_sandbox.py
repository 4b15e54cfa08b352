import re
import signal
import subprocess

import pytest

from support import upstart
from support.confinement import SHARED_OUT, assert_names_a_running_program, capabilities
from support.device_trace import MARKER, fetch, instances
from support.paths import ROOT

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


@pytest.mark.device
def test_an_unknown_call_fails_and_is_logged_once(old_device):
    daemon = old_device.start_daemon(prefix=PRELOAD)
    old_device.run(f"kill -URG {daemon.pid}")
    old_device.until(f"rm survived || ! kill -0 {daemon.pid}")
    old_device.run("ringtap status")
    assert daemon.stop(check=True).stderr.count("not know system call 999") == 1


@pytest.mark.device
def test_under_selinux_a_fetch_comes_through_a_socket(old_device):
    daemon = old_device.start_daemon(prefix="""unshare -m sh -c 'mount -t tmpfs none /sys/fs
        mkdir /sys/fs/selinux; touch /sys/fs/selinux/enforce; exec "$0"'""")
    calls = old_device.out(f"""ringtap start --name a; markers {MARKER} 20000
        strace -fy -e trace=recvmsg ringtap fetch a -o a.dat 2>&1 | grep SCM_RIGHTS""")
    assert re.search(r"cmsg_data=\[\d+<socket:", calls)
    assert fetch(old_device, "a").numbers() == list(range(20000))
    old_device.run("ringtap release a")
    daemon.stop(check=True)


@pytest.fixture
def minijail_device(old_device):
    upstart.install_minijail(old_device)
    yield old_device
    old_device.run(f"""cp --remove-destination /opt/own/* /{upstart.LIBRARIES}
        kill $(pgrep -u ringtap ringtapd) || true""")
    old_device.until("! pgrep -u ringtap")
    old_device.run("rm -rf /run/ringtap /var/lib/ringtap /dev/log; userdel ringtap")
    assert instances(old_device) == []


@pytest.mark.device
def test_the_upstart_jobs_under_minijail(minijail_device, tmp_path):
    device = minijail_device
    jobs = upstart.install_jobs(device, tmp_path)
    daemon, background = jobs["ringtapd"], jobs["ringtap-background"]
    device.start_bus()
    # An earlier test's daemon ran as root, and the bus has not heard of the new user.
    device.run("""rm -rf /run/ringtap /var/lib/ringtap
        busctl call org.freedesktop.DBus / org.freedesktop.DBus ReloadConfig""")

    upstart.start(device, daemon)
    upstart.start(device, background)
    assert capabilities(device, "$(pgrep -u ringtap)") == SHARED_OUT
    assert set(device.out("""for pid in $(pgrep -u ringtap); do
        grep Seccomp_filters /proc/$pid/status; done""").split()[1::2]) == {"2"}
    assert_names_a_running_program(device, tmp_path)

    device.run(f"markers {MARKER} 100; {background['post-stop']}")
    trace = fetch(device, "background")
    assert trace.numbers() == list(range(100)) and trace.named("sched_switch")
    device.run("ringtap release background; grep background /run/ringtapd.log")

    sample = "ringtap record -s markers --sample -t 100ms -o a.dat"
    advice = re.search(r"start ringtapd (\S+)`", device.run(sample, check=False).stderr)
    device.run("pkill -u ringtap -x ringtapd")
    device.until("! pgrep -u ringtap")
    upstart.start(device, daemon, advice[1])
    device.run(sample)
