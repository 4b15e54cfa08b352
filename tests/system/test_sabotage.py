"""Faults injected into programs that we did not write. With -s, the table of docs/frames.md."""
import json
import os

import pytest

from support import sabotage
from support.paths import scaled

pytestmark = pytest.mark.device
SEED = os.environ.get("RINGTAP_STALL_SEED", "2718")
ONLY_BY_FAULTS = {"stopped", "throttled", "memory"}


def test_faults_are_found_with_their_cause_and_culprit(desktop_daemon, tmp_path):
    results = []
    for name in scaled(["a client of weston"], sabotage.SCENES):
        path = tmp_path / f"{name}.dat"
        made = sabotage.record(desktop_daemon, name, SEED, scaled(18, 72), path)
        results += sabotage.score(name, path, *made)
    print(f"\n{sabotage.table(results)}")
    harmful = [each for each in results if each.outcome != "harmless"]
    failures = [each for each in harmful if each.outcome != "right"]
    # A busy host adds stalls of its own, which a short run cannot average out.
    assert len(harmful) >= scaled(12, 300)
    assert len(failures) <= len(harmful) * scaled(0.25, 0.05), failures


@pytest.mark.long
@pytest.mark.parametrize("name", sabotage.SCENES)
def test_an_undisturbed_run_is_given_no_fault(desktop_daemon, tmp_path, name):
    sabotage.record(desktop_daemon, name, SEED, 0, tmp_path / "calm.dat")
    late = sabotage.late_frames(tmp_path / "calm.dat")
    print(f"\n{name}: {[each['cause'] for each in late]}")
    assert [each for each in late if each["cause"] in ONLY_BY_FAULTS] == []


@pytest.mark.long
def test_what_the_events_of_causes_cost(desktop_daemon):
    device, plain = desktop_daemon, "sched,markers,vblank,flip,gpu,stats,fence,freq,io"
    device.start_weston()
    device.start_client("weston-presentation-shm -f").until_logged("p2p", 60)
    for name, sets in dict(a=plain, b=f"{plain},stalls", c="default").items():
        device.run(f"ringtap start --name {name} -s {sets} -t 30")
    device.run("sleep 32", timeout=90)
    held = {each["name"]: each["held_bytes"] for each
            in json.loads(device.out("ringtap status --json"))}
    print(f"\nwith stalls {held['b'] / held['a']:.2f}, with apps too {held['c'] / held['a']:.2f}")
    assert held["a"] < held["b"] <= held["a"] * 1.25
