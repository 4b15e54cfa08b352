"""The installed package under a real systemd, bus and sshd."""
import json
import re
import shlex
import subprocess

import pytest

from support.analysis import report
from support.canaries import found
from support.confinement import SHARED_OUT, capabilities
from support.device_trace import MARKER, Trace, fetch, read
from support.paths import BUILD, ROOT

pytestmark = pytest.mark.device
CALL = "busctl call org.ringtap.Tracer1 /org/ringtap/Tracer1 org.ringtap.Tracer1"
DROP_INS = "/etc/systemd/system/ringtapd.service.d"


def by(user):
    return f"setpriv --reuid={user} --regid={user} --init-groups env -C /home/{user}"


def show(device, name):
    return device.out(f"systemctl show --value -p {name} ringtapd")


def refused(device, command):
    done = device.run(command, check=False)
    assert done.returncode == 1, done
    return done.stderr


def test_the_first_call_starts_a_confined_daemon(service):
    service.run("systemctl stop ringtapd")
    assert service.out(f"{CALL} ListCaptures") == "aa{sv} 0"
    assert (show(service, "ActiveState"), show(service, "Type")) == ("active", "notify")

    pid = show(service, "MainPID")
    status = dict(line.split(":\t") for line in service.out(f"cat /proc/{pid}/status").splitlines())
    assert set(status["Uid"].split()) == {service.out("id -u ringtap")} != {"0"}
    assert capabilities(service, "$(cat /sys/fs/cgroup/system.slice/ringtapd.service/cgroup.procs)"
                        ) == SHARED_OUT
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "Read-only" in refused(service, f"nsenter -m -t {pid} touch /etc/written")


def test_neither_process_has_the_rights_to_open_the_other(service):
    """Each try is made with the user and the capabilities of the one process."""
    def opens(held, path):
        return service.run(f"""setpriv --reuid=ringtap --regid=ringtap --clear-groups \\
            --inh-caps={held} --ambient-caps={held} sh -c ': <'{path}""",
                           check=False).returncode == 0

    service.run(f"{CALL} ListCaptures")
    daemon, helper = show(service, "MainPID"), service.out("pgrep -x ringtap-helper")
    of_daemon, of_helper = "+dac_override,+syslog,+perfmon", "+sys_ptrace"
    for held, path in [(of_daemon, f"/proc/{helper}/mem"),
                       (of_daemon, "/proc/1/root/etc/shadow"),
                       (of_helper, f"/proc/{daemon}/mem"),
                       (of_helper, f"/proc/{daemon}/fd"),
                       (of_helper, "/proc/1/root/etc/shadow")]:
        assert not opens(held, path), (held, path)
        assert opens(f"{of_daemon},{of_helper}", path), path


def test_a_member_of_the_group_records(service):
    service.run(f"{by('ann')} ringtap record -s default,workqueue -t 500ms -o mine.dat")
    assert service.out("stat -c %U /home/ann/mine.dat") == "ann"
    trace = read(service, "/home/ann/mine.dat")
    assert trace.named("sched_switch") and trace.named("meminfo")
    assert any("systemd-journald" in event.text for event in trace.named("task"))
    assert any("function vmstat_" in event.text or "function " in event.text and
               "function 0x" not in event.text for event in trace.named("workqueue_execute_start"))


def test_through_sshd(service, tmp_path):
    subprocess.run(
        [BUILD / "ringtap", "--ssh", "device", "--ssh-command", shlex.join(service.ssh_command()),
         "record", "-o", tmp_path / "far.dat", "--", "markers", MARKER, "500"],
        check=True, timeout=300)
    assert Trace(tmp_path / "far.dat").numbers() == list(range(500))


def test_an_outsider_is_told_how_to_join(service):
    for command in ("ringtap record -t 1", f"{CALL} Start 'a{{sv}}' 0"):
        message = refused(service, f"{by('eve')} {command}")
        assert "group" in message and "ringtap" in message
    assert service.out("ls /home/eve") == ""


def test_members_are_kept_apart(service):
    service.run(f"{by('ann')} ringtap start --name hers")
    for command in ("stop hers", "fetch hers", "mark hers x", "trigger hers x", "release hers",
                    "start --name hers --replace"):
        assert "hers" in refused(service, f"{by('bob')} ringtap {command}")
    assert "Permission denied" in service.run(
        f"{by('bob')} ls /run/ringtap /var/lib/ringtap", check=False).stderr

    service.run(f"""{by('bob')} ringtap start --name his; {by('bob')} ringtap mark his by-bob
        {by('ann')} ringtap mark hers by-ann; ringtap mark hers by-root""")
    assert fetch(service, "hers").markers() == ["by-ann", "by-root"]


def test_background_capture_after_a_reboot(service):
    service.run("systemctl enable ringtap-background")
    service.reboot()
    service.run(f"""markers {MARKER} 100; {by('ann')} ringtap mark background stutter
        {by('bob')} ringtap fetch background --last 10m -o last.dat""")
    trace = read(service, "/home/bob/last.dat")
    assert trace.markers() == [*(f"n={n}" for n in range(100)), "stutter"]
    assert trace.named("sched_switch")
    for command in ("stop", "release"):
        assert "background" in refused(service, f"{by('ann')} ringtap {command} background")


def test_reloading_the_background_profile(service):
    profile = "/etc/ringtap/background.conf"
    service.run(f"systemctl start ringtap-background; markers {MARKER} 10")

    service.write(profile, "[capture]\nsets = markers\nbuffer = lots\n")
    refused(service, "systemctl reload ringtap-background")
    service.until(f"journalctl -u ringtap-background | grep {profile}:3:")
    service.run(f"markers {MARKER} 20")

    service.write(profile, "[capture]\nsets = markers\nevents = syscalls:sys_enter_sync\n")
    service.run(f"systemctl reload ringtap-background; sync; markers {MARKER} 30")
    trace = fetch(service, "background")
    assert trace.numbers() == [*range(10), *range(20), *range(30)]
    assert len(trace.named("sys_enter_sync")) == 1
    last_switch, written = trace.named("sched_switch")[-1], trace.named("print")
    assert written[29].ts_ns < last_switch.ts_ns < written[30].ts_ns


def test_background_capture_outlives_restarts(service):
    service.run(f"""systemctl start ringtap-background; markers {MARKER} 10
        systemctl restart ringtapd""")
    service.until("ringtap status background | grep running")
    pid = show(service, "MainPID")
    service.run(f"markers {MARKER} 20; systemctl restart dbus; markers {MARKER} 30")
    service.until("ringtap status")
    assert fetch(service, "background").numbers() == [*range(10), *range(20), *range(30)]
    assert show(service, "MainPID") == pid


def test_background_capture_outlives_a_crash(service):
    service.run(f"systemctl start ringtap-background; markers {MARKER} 10")
    pid = show(service, "MainPID")
    service.run(f"kill -KILL {pid}; markers {MARKER} 3000 1000")
    service.until("""systemctl -q is-active ringtapd && systemctl -q is-active ringtap-background &&
        [[ ! $(systemctl list-jobs --no-legend) ]]""")
    trace = fetch(service, "background")
    assert trace.numbers() == [*range(10), *range(3000)]
    assert (trace.lost(), trace.named("gap")) == (0, [])
    service.run("systemctl stop ringtap-background; ringtap status background | grep stopped")


def test_the_example_keeps_to_its_budget(service):
    service.run(f"systemctl start ringtap-background; markers {MARKER} 60000")
    service.run(f"{by('ann')} fetch-recent 40000 >recent.dat.zst; zstd -qdf recent.dat.zst")
    assert int(service.out("stat -c %s recent.dat.zst")) <= 40000
    numbers = read(service, "recent.dat").numbers()
    assert 0 < numbers[0] and numbers == list(range(numbers[0], 60000))


@pytest.mark.long
def test_a_sandboxed_service_collects_redacted_saves(service, tmp_path):
    service.put(BUILD / "tests/collect-saves", "/usr/local/bin/collect-saves")
    service.put(ROOT / "dbus/examples/collect-saves.service",
                "/etc/systemd/system/feedback.service")
    service.run("""useradd --system collect-saves; chmod +x /usr/local/bin/collect-saves
        systemctl start ringtap-background feedback; ringtap mark background zMarker""")
    service.until("ringtap trigger background zReason")
    service.until("mv /var/lib/collect-saves/background-*.dat.zst /tmp/save.dat.zst")
    service.run("systemctl stop feedback")
    service.get("/tmp/save.dat.zst", tmp_path / "save.dat.zst")
    assert found(tmp_path / "save.dat.zst", ["zMarker", "zReason", "kthreadd"]) == ["kthreadd"]


@pytest.mark.long
def test_sampling_needs_the_drop_in_only_on_debian(service, tmp_path):
    record = f"{by('ann')} ringtap record --sample -t 1 -o samples.dat"
    assert service.out("sysctl -n kernel.perf_event_paranoid") == "3"
    [command] = re.findall("`(.*)`", refused(service, record))

    service.run(f"""trap 'sysctl kernel.perf_event_paranoid=3' EXIT
        sysctl kernel.perf_event_paranoid=2; {record}""")
    assert read(service, "/home/ann/samples.dat").named("sample")

    service.run(f"""rm /home/ann/samples.dat
        trap 'rm -r {DROP_INS}; systemctl daemon-reload; systemctl stop ringtapd' EXIT
        {command}; {by('ann')} ringtap record --sample=200 -o samples.dat -- \\
            sh -c 'head -c 5M /dev/urandom | gzip >/dev/null'""")
    profile = report("flame", service.get("/home/ann/samples.dat", tmp_path / "samples.dat"),
                     "--process", "gzip")
    assert max(row["total_percent"] for row in profile["functions"]
               if row["name"].startswith("__libc_start_main")) > 80


@pytest.mark.long
def test_the_manuals_drop_in_gives_up_sampling_alone(service):
    (drop_in,) = re.findall(r"```ini\n(\[Service\].*?)```", (ROOT / "docs/service.md").read_text(),
                            re.DOTALL)
    service.write(f"{DROP_INS}/narrow.conf", drop_in)
    held = service.out(f"""
        trap 'rm -r {DROP_INS}; systemctl daemon-reload; systemctl stop ringtapd' EXIT
        systemctl daemon-reload; systemctl restart ringtapd; ringtap record -t 1 -o narrow.dat
        getpcaps $(systemctl show --value -p MainPID ringtapd)""")
    assert held.split()[1] == "cap_dac_override,cap_syslog=eip"
    assert read(service, "narrow.dat").named("sched_switch")


@pytest.mark.long
def test_it_exits_only_when_idle(service):
    service.run("ringtap start --name a")
    pid = show(service, "MainPID")
    service.run("sleep 75")  # longer than the idle time and the watchdog's
    assert show(service, "MainPID") == pid
    service.run("ringtap release a")
    service.until("! systemctl -q is-active ringtapd")
    assert show(service, "Result") == "success"


@pytest.mark.long
def test_the_watchdog_replaces_a_hung_daemon(service):
    service.run(f"ringtap start --name a; markers {MARKER} 10")
    pid = show(service, "MainPID")
    service.run(f"kill -STOP {pid}; markers {MARKER} 20")
    service.until(f"[[ ! -e /proc/{pid} ]]")
    assert fetch(service, "a").numbers() == [*range(10), *range(20)]
    assert json.loads(service.out("ringtap status a --json"))[0]["state"] == "running"


@pytest.mark.long
def test_purging_leaves_nothing(service):
    service.run("systemctl enable --now ringtap-background; dpkg --purge ringtap")
    try:
        assert service.out("""ls /sys/kernel/tracing/instances; pgrep ringtapd || true
            find /etc /run /usr /var/lib -xdev -name '*ringtap*'""") == ""
    finally:
        service.put(next(BUILD.glob("ringtap_*.deb")), "/tmp/ringtap.deb")
        service.run("dpkg -i ringtap.deb")
