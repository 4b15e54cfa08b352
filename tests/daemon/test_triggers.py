"""Hits, and the captures that they save."""
import os
import re
import shutil
import subprocess
import time

import pytest
from support.daemon import CallError, marker_numbers, report_text, wait_for

KIB = 1 << 10
QUICK = {"sets": ["markers"], "after_ms": 0, "cooldown_ms": 0}


def trigger_when_armed(daemon, name, reason):
    def accepted():
        try:
            return daemon.trigger(name, reason) or True
        except CallError as error:
            assert "cooling down" in error.text

    wait_for(accepted)
    return daemon.next_signal("Saved")[1]


def test_a_hit_saves_its_surroundings_which_survive_a_reboot(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"], before_ms=400, after_ms=600)
    writer = daemon.write_markers("c", 1500, 1000)
    time.sleep(0.6)
    daemon.trigger("c", "the\nreason")
    daemon.trigger("c", "joins the first")
    parent, saved, reason = daemon.next_signal("Saved")
    writer.wait()
    assert (parent, reason) == ("c", "the reason") and re.fullmatch(r"c-\d{8}-\d{6}", saved)
    assert daemon.captures()["c"]["state"] == "running"
    daemon.fetch("c", tmp_path / "all.dat")
    daemon.end()
    shutil.rmtree(daemon.state_dir / "run")
    daemon.launch()

    status = daemon.captures()[saved]
    assert list(daemon.captures()) == [saved]
    assert (status["state"], status["parent"], status["held_ms"]) == ("saved", "c", 1000)
    report = daemon.fetch(saved, tmp_path / "saved.dat")
    inside = [int(number) for s, ns, number in re.findall(
        r" (\d+)\.(\d{9}): print:.* n=(\d+)$", report_text(tmp_path / "all.dat", "-t"), re.M)
        if report["start_ns"] <= int(s + ns) <= report["end_ns"]]
    assert marker_numbers(tmp_path / "saved.dat") == inside and len(inside) == status["events"] > 0
    text = report_text(tmp_path / "saved.dat")
    assert f"reason=the reason at_ns={report['start_ns'] + 400_000_000}" in text
    assert re.search(r"markers-\d+ .* n=", text)
    daemon.release(saved)
    assert not list(daemon.state_dir.glob("lib/captures/*"))


def test_a_save_counts_what_came_before_it_on_quiet_cpus(daemon, tmp_path):
    daemon.start(name="c", before_ms=0, **QUICK)
    daemon.write_markers("c", 100).wait()
    saved = trigger_when_armed(daemon, "c", "nothing here")
    report = daemon.fetch(saved, tmp_path / "saved.dat")
    assert (report["events"], report["lost"], report["evicted"]) == (0, 0, 100)


def test_marker_patterns_and_arming_again(daemon):
    daemon.start(name="c", triggers=["marker:jank [0-9]"], **QUICK)
    for index in range(3):
        daemon.mark("c", "no jank here")
        daemon.mark("c", f"jank {index}")
        assert f"jank {index}" in daemon.next_signal("Saved")[2]
    assert len(daemon.captures()) == 4


def test_a_kernel_event_with_a_filter_is_watched_after_a_crash_too(daemon, tmp_path):
    name = f"hit-{os.getpid()}"
    (tmp_path / name).symlink_to("/bin/true")
    daemon.start(name="c", triggers=[f'task:task_rename if newcomm == "{name}"'], **QUICK)
    subprocess.run("/bin/true", check=True)
    daemon.kill()
    daemon.launch()
    subprocess.run(tmp_path / name, check=True)
    _, saved, reason = daemon.next_signal("Saved")
    daemon.fetch(saved, tmp_path / "saved.dat")
    assert "task:task_rename" in reason
    assert f"newcomm={name}" in report_text(tmp_path / "saved.dat").splitlines()[-1]


def test_a_late_slice_is_a_hit_and_an_idle_gap_is_not(daemon):
    daemon.start(name="idle", triggers=["slice:frame:100ms"], idle_gap_ms=101, **QUICK)
    daemon.start(name="late", triggers=["slice:frame:100ms"], idle_gap_ms=60_000, **QUICK)
    for _ in range(2):
        for name in ("idle", "late"):
            daemon.mark(name, "B|7|frame")
            daemon.mark(name, "E|7")
        time.sleep(0.3)
    daemon.stop("idle")
    parent, saved, reason = daemon.next_signal("Saved")
    assert parent == "late" and "frame" in reason
    assert set(daemon.captures()) == {"idle", "late", saved}


def test_a_long_frame_is_saved_from_before_its_start(daemon, tmp_path):
    daemon.start(name="c", triggers=["slice:frame:100ms"], before_ms=1000, **QUICK)
    for text, pause_s in [("lead-up", 0), ("B|7|frame", 1.5), ("E|7", 0), ("B|7|frame", 0)]:
        daemon.mark("c", text)
        time.sleep(pause_s)
    _, saved, reason = daemon.next_signal("Saved")
    daemon.fetch(saved, tmp_path / "saved.dat")
    assert re.fullmatch(r"freeze: .* between starts of frame", reason)
    assert "lead-up" in report_text(tmp_path / "saved.dat")


def test_an_optional_trigger_is_missing_and_not_refused(daemon):
    daemon.start(name="c", triggers=["optional:nothing:ever", "optional:marker:hit"], **QUICK)
    assert daemon.captures()["c"]["missing"] == ["nothing:ever"]
    daemon.mark("c", "hit")
    assert daemon.next_signal("Saved")[2] == "marker: hit"


def test_minimum_history_and_cool_down(daemon):
    daemon.start(name="young", min_history_ms=3600_000, **QUICK)
    with pytest.raises(CallError, match="Unavailable.*minimum history"):
        daemon.trigger("young", "too soon")
    daemon.start(name="c", **{**QUICK, "cooldown_ms": 3600_000})
    trigger_when_armed(daemon, "c", "first")
    with pytest.raises(CallError, match="Unavailable.*cooling down"):
        daemon.trigger("c", "second")


def test_the_quota_drops_the_oldest_saves(daemon):
    daemon.start(name="c", **QUICK)
    first = trigger_when_armed(daemon, "c", "0")
    quota = int(daemon.captures()[first]["held_bytes"] * 3.5)
    daemon.start(name="c", replace=True, saved_bytes=quota, **QUICK)
    saved = [first] + [trigger_when_armed(daemon, "c", str(index)) for index in range(1, 7)]
    kept = {name: each for name, each in daemon.captures().items() if each["state"] == "saved"}
    assert [each["reason"] for each in kept.values()] == list("0123456")[-len(kept):]
    assert 1 < len(kept) < 7 and saved[-1] in kept
    assert sum(each["held_bytes"] for each in kept.values()) <= quota
    assert len(list(daemon.state_dir.glob("lib/captures/*"))) == len(kept)


def test_a_save_keeps_the_quota_that_was_checked_at_its_hit(daemon):
    tight = {**QUICK, "saved_bytes": 4 * KIB}
    daemon.start(name="c", **tight)
    first = trigger_when_armed(daemon, "c", "first")
    daemon.start(name="c", replace=True, **{**tight, "after_ms": 3600_000})
    daemon.trigger("c", "second")
    daemon.start(name="c", replace=True, sets=["markers"], after_ms=3600_000)
    daemon.stop("c")
    daemon.next_signal("Saved")
    assert first not in daemon.captures()


def test_stopping_saves_a_hit_that_still_waits(daemon):
    daemon.start(name="c", sets=["markers"], after_ms=3600_000)
    daemon.trigger("c", "pending")
    daemon.mark("c", "after the hit")
    daemon.release("c")
    saved = daemon.next_signal("Saved")[1]
    assert daemon.captures()[saved]["events"] == 1


def test_saving_fires_no_trigger(daemon):
    daemon.start(name="c", triggers=[f"task:task_newtask if common_pid == {daemon.process.pid}"],
                 **QUICK)
    saved = trigger_when_armed(daemon, "c", "which starts a thread")
    daemon.stop("c")
    daemon.end()
    assert [path.name for path in daemon.state_dir.glob("lib/captures/*")] == [saved]
