"""The set `stalls` on real kernels: its filters, its stacks, and the counters beside it."""
import pytest

from support.analysis import convert
from support.device_trace import TRACING, fetch
from support.trace_processor import load

pytestmark = pytest.mark.device
SIGNALS = "sleep 9 & kill -USR1 $!; sleep 9 & kill -STOP $!; kill -KILL $!"
READ = "dd if=/dev/vda of=/dev/null iflag=direct count=20 status=none"


def signals(trace):
    return {int(event["sig"]) for event in trace.named("signal_generate")}


def test_only_stop_signals_are_recorded_unless_all_are_asked_for(each):
    each.run(f"ringtap start --name a; {SIGNALS}")
    assert signals(fetch(each, "a")) == {19}
    each.run(f"ringtap start --name a --replace -s default -e signal:signal_generate; {SIGNALS}")
    assert signals(fetch(each, "a")) >= {9, 10, 19}


def test_an_uninterruptible_sleep_has_its_stack_in_the_captures_own_instance(each, tmp_path):
    each.run(f"ringtap start --name a; {READ}; ringtap fetch a -o stacks.dat")
    assert "io_schedule" in each.out("trace-cmd report stacks.dat")
    assert "stack trace" not in each.out(f"cat {TRACING}/trace")
    each.run("ringtap start --name a --replace -s markers")
    assert each.out(f"cat {TRACING}/instances/ringtap-a-????????/set_event") == ""

    path = each.get("stacks.dat", tmp_path / "stacks.dat")
    for ending in ("txt", "pftrace"):
        ((count,),), = load(convert(path, tmp_path / f"stacks.{ending}"),
                            "SELECT count(*) FROM sched")
        assert count > 20


def test_a_throttled_cgroup_is_named(each):
    each.run("""mountpoint -q /sys/fs/cgroup || mount -t cgroup2 cgroup2 /sys/fs/cgroup
        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir -p slow/inner
        echo 5000 50000 >slow/cpu.max; ringtap start --name a; sleep 0.3""")
    job = each.start("echo $$ >/sys/fs/cgroup/slow/inner/cgroup.procs; while :; do :; done")
    each.run("sleep 1; ringtap stop a")
    job.stop()
    each.run("rmdir /sys/fs/cgroup/slow/inner /sys/fs/cgroup/slow")
    event = fetch(each, "a", "--last 300ms").named("throttling")[-1]
    assert (event["cgroup"], event["quota_us"], event["pids"]) == ("/slow", "5000", str(job.pid))
