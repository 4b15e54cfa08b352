"""A capture's life: its modes, what it records, how it stops, and new options."""
import re
import subprocess
import sys
import time

import pytest
from support.daemon import Caller, CallError, marker_numbers, report_text, wait_for

KIB, MIB = 1 << 10, 1 << 20


def text_of(daemon, name, tmp_path):
    daemon.fetch(name, tmp_path / "trace.dat")
    return report_text(tmp_path / "trace.dat")


def test_captures_at_once_keep_apart(daemon, tmp_path):
    daemon.start(name="one", sets=["markers"])
    daemon.start(name="two", events=["sched:sched_sw*"], mode="stream")
    daemon.mark("one", "for one")
    daemon.mark("two", "for two")
    one, two = (text_of(daemon, name, tmp_path) for name in ("one", "two"))
    assert "for one" in one and "for two" not in one and "sched_switch:" not in one
    assert "for two" in two and "for one" not in two and "sched_switch:" in two
    assert daemon.folder("two").parents[1].name == "lib"
    instance = daemon.instance("one")
    daemon.release("one")
    assert daemon.next_signal("Stopped") == ("one", "released")
    assert list(daemon.captures()) == ["two"] and not instance.exists()


def test_stopping_keeps_the_data_and_twice_is_no_error(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    daemon.mark("c", "kept")
    first, second = daemon.stop("c"), daemon.stop("c")
    assert (first["state"], first["reason"], first["events"]) == ("stopped", "requested", 1)
    assert 3590_000 < second.pop("expires_ms") <= first.pop("expires_ms") <= 3600_000
    assert first == second and not daemon.instance("c").exists()
    assert "kept" in text_of(daemon, "c", tmp_path)
    with pytest.raises(CallError, match="Unavailable.*not running"):
        daemon.mark("c", "too late")


def test_an_instance_that_someone_holds_open_is_removed_later(daemon):
    daemon.start(name="c", sets=["markers"])
    instance = daemon.instance("c")
    with open(instance / "trace_marker", "w"):
        daemon.release("c")
        daemon.kill()
        daemon.launch()
        assert (instance / "tracing_on").read_text() == "0\n"
    wait_for(lambda: not instance.exists())


def test_duration(daemon):
    daemon.start(name="c", sets=["markers"], duration_ms=300)
    assert daemon.next_signal("Stopped") == ("c", "duration")
    assert daemon.captures()["c"]["held_ms"] == 300


@pytest.mark.parametrize("mode", ["fill", "stream"])
def test_a_full_store_stops_and_keeps_the_oldest(daemon, tmp_path, mode):
    daemon.start(name="c", sets=["markers"], mode=mode, buffer_bytes=64 * KIB,
                 cpu_buffer_bytes=16 * MIB)
    daemon.write_markers("c", 200_000).wait()
    assert daemon.next_signal("Stopped") == ("c", "full")
    report = daemon.fetch("c", tmp_path / "trace.dat")
    assert marker_numbers(tmp_path / "trace.dat") == list(range(report["events"]))
    assert 32 * KIB < daemon.captures()["c"]["held_bytes"] <= 64 * KIB
    assert (report["lost"], report["evicted"]) == (0, 0)


def test_a_stopped_capture_expires(start_daemon):
    daemon = start_daemon("--lifetime", "300ms")
    assert daemon.start(name="c", sets=["markers"])["kept_ms"] == 300
    folder = daemon.folder("c")
    daemon.stop("c")
    wait_for(lambda: not folder.exists())
    assert daemon.captures() == {}


def test_a_capture_outlives_its_caller_unless_it_asks_not_to(daemon):
    with Caller(daemon.bus.address) as caller:
        caller.start(name="stays", sets=["markers"])
        caller.start(name="goes", sets=["markers"], stop_with_caller=True)
        daemon.kill()
        daemon.launch()
        assert daemon.captures()["goes"]["state"] == "running"
    assert daemon.next_signal("Stopped") == ("goes", "caller gone")
    assert daemon.captures()["stays"]["state"] == "running"


def test_an_idle_daemon_exits_only_when_it_holds_nothing(start_daemon):
    daemon = start_daemon("--exit-when-idle", "--idle-time", "1s")
    daemon.start(name="c", sets=["markers"])
    time.sleep(1.3)
    daemon.release("c")
    assert daemon.process.wait(60) == 0
    daemon.flags = ()


def test_the_pid_filter_follows_children_and_narrows_only_scheduling(daemon, tmp_path):
    command = ["sh", "-c", "read go; sleep 0.05; true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as shell:
        daemon.start(name="c", events=["sched:sched_switch", "task:task_rename"], pids=[shell.pid])
        subprocess.run(["env", "true"], check=True)
        shell.communicate(b"\n")
    text = text_of(daemon, "c", tmp_path)
    switches = re.findall(r"sched_switch: +prev_comm=(.*) prev_pid.* next_comm=(.*) next_pid", text)
    assert any("sleep" in pair for pair in switches)
    assert all({"sh", "sleep"} & set(pair) for pair in switches)
    assert "newcomm=env" in text


def test_threads_keep_name_and_process_after_they_exit_and_the_ring_wraps(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"], buffer_bytes=16 * KIB, cpu_buffer_bytes=16 * MIB)
    script = """if True:
        import sys, threading
        def work():
            open("/proc/thread-self/comm", "w").write("painter")
            print(threading.get_native_id(), flush=True)
            sys.stdin.read()
            open(sys.argv[1], "w").write("last words")
        threading.Thread(target=work).start()"""
    with subprocess.Popen([sys.executable, "-c", script, daemon.instance("c") / "trace_marker"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        tid = int(process.stdout.readline())
        daemon.write_markers("c", 100_000).wait()
        assert daemon.fetch("c", tmp_path / "trace.dat")["evicted"] > 50_000
    text = text_of(daemon, "c", tmp_path)
    assert re.search(rf"painter-{tid} .*last words", text)
    assert re.search(rf"task: +tid={tid} tgid={process.pid} .*comm=painter", text)
    assert re.search(rf"task: +tid={process.pid} .*cmdline={sys.executable} -c", text)
    assert "clock_snapshot:" in text


def test_counters_come_at_their_periods_or_not_at_all(daemon, tmp_path):
    def counts(name):
        text = text_of(daemon, name, tmp_path)
        return [text.count(f" {event}:") for event in ("meminfo", "vmstat", "forks", "cpu_times")]

    day_ms = 86400_000
    daemon.start(name="memory", sets=["stats"], memory_period_ms=20, cpu_period_ms=day_ms)
    daemon.start(name="cpu", sets=["stats"], memory_period_ms=day_ms, cpu_period_ms=20)
    daemon.start(name="off", sets=["stats", "markers"], memory_period_ms=0, cpu_period_ms=0)
    wait_for(lambda: min(counts("memory")[:2] + counts("cpu")[2:]) >= 10)
    assert (counts("memory")[2], counts("cpu")[0], counts("off")) == (1, 1, [0] * 4)
    total_kb = re.search(r"MemTotal: +(\d+)", open("/proc/meminfo").read())[1]
    assert f"total_kb={total_kb} " in text_of(daemon, "memory", tmp_path)


def test_sets_are_listed_and_a_device_adds_its_own(daemon):
    shipped = """sched vblank fence gpu amdgpu i915 xe msm kgsl gpu-scheduler display media power
        freq idle thermal workqueue irq stats default"""
    (daemon.state_dir / "sets").mkdir()
    (daemon.state_dir / "sets" / "mine.set").write_bytes(
        b"\xef\xbb\xbfOur board\r\n\r\n[Set]\r\nDescription = Ours\r\n"
        b"EVENTS = sched:sched_switch, board:*\r\n")
    (daemon.state_dir / "sets" / "bad.set").write_text("[set]\nevnets = x\n")
    sets = daemon.sets()
    assert set(shipped.split()) < set(sets) and "bad.set:2" in sets["bad"]["description"]
    assert sets["mine"] == {"name": "mine", "description": "Ours", "missing": ["board:*"],
                            "available": ["sched:sched_switch"]}
    started = daemon.start(sets=["MINE"])
    assert (started["enabled"], started["missing"]) == (["sched:sched_switch"], ["board:*"])


def test_replace_changes_a_running_capture_and_keeps_its_history(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    daemon.mark("c", "before")
    with pytest.raises(CallError, match="Exists"):
        daemon.start(name="c")
    for wrong, cause in [({"clock": "boot"}, "clock of 'c' cannot change"),
                         ({"triggers": ["sched:sched_switch if nonsense"]}, "filter")]:
        with pytest.raises(CallError, match=f"InvalidArgument.*{cause}"):
            daemon.start(name="c", replace=True, sets=["sched"], **wrong)
        assert (daemon.instance("c") / "set_event").read_text() == ""
    daemon.start(name="c", replace=True, events=["sched:sched_waking"])
    daemon.mark("c", "after")
    assert re.search("before.*sched_waking:.*after", text_of(daemon, "c", tmp_path), re.S)
    assert daemon.captures()["c"]["gaps"] == []


def test_replace_states_the_pause_in_which_the_kernel_resizes_its_rings(daemon):
    daemon.start(name="c", sets=["markers"], cpu_buffer_bytes=MIB)
    daemon.start(name="c", replace=True, sets=["markers"], cpu_buffer_bytes=2 * MIB)
    assert int((daemon.instance("c") / "buffer_size_kb").read_text()) >= 2 * KIB
    [gap] = daemon.stop("c")["gaps"]
    assert "resized" in gap


def test_the_rings_beside_a_small_one_are_smaller_still(daemon):
    daemon.start(name="c", sets=["sched"], cpu_buffer_bytes=MIB, triggers=["sched:sched_wait_task"])
    main = daemon.instance("c")
    sizes = [int((each / "buffer_size_kb").read_text())
             for each in main.parent.glob(f"{main.name}*")]
    assert len(sizes) >= 3 and KIB <= sum(sizes) < 1.5 * KIB


def test_replace_resumes_after_a_shutdown_and_states_the_gap(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    daemon.mark("c", "before")
    assert daemon.end() == 0 and not daemon.instance("c").exists()
    assert daemon.next_signal("Stopped") == ("c", "shutdown")
    daemon.launch()
    with pytest.raises(CallError, match="InvalidArgument"):
        daemon.start(name="c", replace=True, triggers=["sched:sched_switch if nonsense"])
    assert daemon.captures()["c"]["reason"] == "shutdown"
    daemon.start(name="c", replace=True, sets=["markers"])
    daemon.mark("c", "after")
    assert re.search("before.*after", text_of(daemon, "c", tmp_path), re.S)
    status = daemon.stop("c")
    assert status["events"] == 2 and "the capture was stopped" in status["gaps"][0]


def test_a_refused_resumption_evicts_nothing(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"])
    daemon.write_markers("c", 20_000).wait()
    daemon.stop("c")
    with pytest.raises(CallError, match="InvalidArgument"):
        daemon.start(name="c", replace=True, sets=["markers"], buffer_bytes=4 * KIB,
                     triggers=["sched:sched_switch if nonsense"])
    assert daemon.fetch("c", tmp_path / "trace.dat")["events"] == 20_000


def test_what_a_fetch_pinned_at_the_stop_is_freed_after_it(daemon):
    def used_bytes():
        return sum(path.stat().st_blocks * 512 for path in daemon.folder("c").glob("main*"))

    daemon.start(name="c", sets=["markers"], cpu_buffer_bytes=16 * MIB)
    daemon.write_markers("c", 200_000).wait()
    with daemon.open_fetch("c")[0]:
        daemon.start(name="c", replace=True, sets=["markers"], buffer_bytes=4 * KIB)
        daemon.stop("c")
        pinned = used_bytes()
    wait_for(lambda: used_bytes() < pinned / 4)
