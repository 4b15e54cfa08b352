"""Sampling of all threads, and counters, in the emulated device."""
import re
import shlex
import subprocess

import pytest

from support import trace_processor
from support.analysis import convert, report, run
from support.daemon import report_text
from support.paths import BUILD
from support.sampled import assert_split

pytestmark = pytest.mark.device
READING = r"\[(\d+)\] +([\d.]+): perf_counter: +name=(\S+) count=(\d+) interval_ns=(\d+)"


def test_over_ssh_the_host_needs_no_binaries(old, tmp_path):
    """One program was there before the capture, and both are gone before its end."""
    old.run("mkdir -p /opt/far; cp /usr/local/bin/split /opt/far; cp /bin/dd /opt/far/copier")
    copier = old.start("exec /opt/far/copier if=/dev/zero of=/dev/null bs=1M")
    path = tmp_path / "far.dat.zst"
    done = subprocess.run(
        [BUILD / "ringtap", "--ssh", "device", "--ssh-command", shlex.join(old.ssh_command()),
         "record", "-s", "sched", "--sample=499", "-o", path, "--",
         "sh", "-c", f"sleep 0.3; kill {copier.pid}; /opt/far/split 1500"],
        capture_output=True, text=True, timeout=300)
    copier.stop()
    old.run("rm -r /opt/far")
    assert done.returncode == 0 and "cpu-clock timer" in done.stderr, done.stderr

    assert_split(report("flame", path, "--process", "split"))
    folded = run("flame", path, "--format", "folded").stdout
    assert re.search(r"^copier;.*read;.*;vfs_read\S*;read_zero", folded, re.M)
    assert "swapper" not in folded and "<idle>" not in folded
    (named,), = trace_processor.load(
        convert(path, tmp_path / "far.pftrace"),
        """SELECT count(*) FROM perf_sample
           JOIN stack_profile_callsite inlined ON callsite_id = inlined.id
           JOIN stack_profile_callsite site ON inlined.parent_id = site.id
           JOIN stack_profile_frame frame ON site.frame_id = frame.id
           WHERE frame.name = 'hot_one_quarter'""")[0]
    assert named > 50


def test_counters_agree_with_the_kernels_own_totals(new, tmp_path):
    done = new.run("""faults() { awk '$1 == "pgfault" { print $2 }' /proc/vmstat; }
        faults
        ringtap start --name c -s markers --sample=97 --counter Faults,page-faults,cpu-clock,cycles
        faults
        for n in 1 2 3 4 5 6 7 8; do taskset -c 1 ls /usr/bin >/dev/null; done
        faults
        sleep 0.6; ringtap stop c >/dev/null
        faults
        ringtap fetch c -o c.dat; ringtap release c""")
    assert "no counter cycles" in done.stderr
    outer_from, inner_from, inner_to, outer_to = map(int, re.findall(r"^\d+$", done.stdout, re.M))
    path = new.get("c.dat", tmp_path / "c.dat")
    totals, ends = {}, {}
    for cpu, end, name, count, interval in re.findall(READING, report_text(path, "-t")):
        key, end_ns = (name, int(cpu)), int(end.replace(".", ""))
        totals[key] = totals.get(key, 0) + int(count)
        assert ends.get(key, end_ns - int(interval)) == end_ns - int(interval)
        ends[key] = end_ns

    assert set(totals) == {(name, cpu) for name in ("page-faults", "cpu-clock") for cpu in (0, 1)}
    faults = totals["page-faults", 0] + totals["page-faults", 1]
    # /proc/vmstat also counts the pages that the kernel touches for a program, with no fault.
    assert 0.8 * (inner_to - inner_from) < faults <= outer_to - outer_from
    assert totals["page-faults", 1] > 8 * 50
    exported, = trace_processor.load(
        convert(path, tmp_path / "c.pftrace"),
        """SELECT name, cpu, max(value) FROM perf_counter_track track
           JOIN counter ON track_id = track.id WHERE name != 'samples' GROUP BY 1, 2""")
    assert {(name, cpu): total for name, cpu, total in exported} == totals


def test_a_cpu_that_comes_back_and_a_restart_are_gaps(device, tmp_path):
    daemon = device.start_daemon()
    try:
        device.run("""ringtap start --name c -s markers --sample=199 --counter cs
            echo 0 >/sys/devices/system/cpu/cpu1/online; sleep 0.1
            echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 1.1; ringtap status
            taskset -c 1 split 300; sleep 1.1; ringtap status""")
        daemon.stop(9)
        daemon = device.start_daemon()
        device.run("ringtap fetch c -o c.dat; ringtap release c")
    finally:
        daemon.stop()
    path = device.get("c.dat", tmp_path / "c.dat")
    text = report_text(path)
    assert set(re.findall(r"gap: +source=(samples|counters) reason=(.*) start_ns", text)) == {
        (source, reason) for source in ("samples", "counters")
        for reason in ("CPU 1 came online", "ringtapd restarted")}
    during = text[text.index(re.search(r"split-\d+ +\[001\].* sample:", text)[0]):]
    assert len(re.findall(r"split-\d+ +\[001\].* sample:", during)) > 30
    assert re.search(r"\[001\].* perf_counter: +name=context-switches", during)


def test_the_kernels_limit_on_the_rate_is_stated(new):
    done = new.run("""limit=/proc/sys/kernel/perf_event_max_sample_rate
        trap "echo $(<$limit) >$limit" EXIT; echo 200 >$limit
        ringtap record -s markers --sample -t 100ms -o c.dat""")
    assert "sampling 200 times a second" in done.stderr


@pytest.mark.long
def test_another_profiler_is_not_disturbed(old):
    """Asking perf for build ids would mark its records wrongly, and crash it."""
    old.install("/usr/bin/perf")
    assert "hot_three_quarters" in old.out(
        """ringtap record -s markers --sample=9 -o c.dat -- \
               perf record -N --no-bpf-event -e cpu-clock -F 499 -o perf.data split 200 >&2
           perf script -i perf.data -F ip,sym; rm perf.data""")
