"""Stalls of known cause on a real kernel. With -s, each test prints its score."""
import json
import os
import shutil
from collections import Counter

import pytest

from support import analysis, stalls
from support.paths import scaled

pytestmark = pytest.mark.device
MS = 1_000_000
SEED = int(os.environ.get("RINGTAP_STALL_SEED", 2718))
# A busy host can stretch a stall past the usual second.
LIMITS = ["--late", stalls.LIMIT, "--idle=10s"]
SOURCES = {"flips": [], "--slice": ["--slice=frame"]}


def captures(device):
    return json.loads(device.out("ringtap status --json"))


@pytest.fixture(scope="module")
def daemon_device(device):
    daemon = device.start_daemon("--state-dir", "/tmp/stalls-state")
    yield device
    device.run("ringtap release background", check=False)
    daemon.stop()
    device.run("rm -rf /tmp/stalls-state")
    stalls.clean_up(device)


def test_injected_stalls_are_found_and_explained(daemon_device, tmp_path):
    device, count = daemon_device, scaled(20, 150)
    device.run("ringtap record --sample=100 -o stalls.dat -- "
               + stalls.command(device, count, SEED, frames_between=8), timeout=900)
    trace, injected = device.get("stalls.dat", tmp_path / "stalls.dat"), stalls.injected(device)
    assert Counter(stall.cause for stall in injected) == dict.fromkeys(stalls.CAUSES, count // 5)

    for source, flags in SOURCES.items():
        report = analysis.report("frames", trace, *LIMITS, *flags)
        found = [(stall.cause, stalls.late_frame(report, stall)) for stall in injected]
        assert not report["lost"]
        assert [cause for cause, late in found if not late] == []
        outcomes = Counter((cause, late["cause"]) for cause, late in found)
        print(f"\n{source}: {report['frames']} frames, {len(report['late']) - count} more late")
        for (cause, told), times in sorted(outcomes.items()):
            print(f"  {cause:10} told as {told:10} {times}")
        wrong = [(cause, late) for cause, late in found if late["cause"] != cause]
        assert len(wrong) <= count // 20, wrong

        for cause, culprit in [("preempted", "hog"), ("blocked", "loader"), ("fence", "gpu")]:
            named = Counter((late["by"] or {}).get("name") for was, late in found if was == cause)
            assert named.most_common(1)[0][0] == culprit
        assert any(line.startswith("in spin ") for cause, late in found if cause == "cpu"
                   for line in late["evidence"])


def saved_traces(device, folder):
    names = [capture["name"] for capture in captures(device) if capture["state"] == "saved"]
    device.run(f"for name in {' '.join(names)}; do ringtap fetch $name -o /host/$name.dat; done")
    return [shutil.move(device.shared / f"{name}.dat", folder) for name in names]


@pytest.mark.long
def test_each_of_ten_spaced_stutters_is_saved_with_its_lead_up(daemon_device, tmp_path):
    device, before, after = daemon_device, 1000 * MS, 100 * MS
    device.run(f"""ringtap start --name background --trigger flip:{stalls.LIMIT} --idle-gap 10s \
        --before {before // MS}ms --after {after // MS}ms --cooldown 100ms""")
    device.run(stalls.command(device, 10, SEED, frames_between=90))
    injected = stalls.injected(device)
    assert len(injected) == 10
    [status] = json.loads(device.out("sleep 2; ringtap stop background >&2; "
                                     "ringtap status --json background"))

    saved, other_hits = {}, []
    for trace in saved_traces(device, tmp_path):
        info = analysis.report("info", trace)
        hit = info["covered_end_ns"] - after
        stall = next((each for each in injected if each.start_ns + 120 * MS < hit <= each.end_ns),
                     None)
        if not stall:
            other_hits.append(hit)
            continue
        assert (info["covered_start_ns"], info["lost"]) == (hit - before, 0)
        report = analysis.report("frames", trace, *LIMITS)
        saved[stall] = stalls.late_frame(report, stall)
        assert saved[stall] and saved[stall]["frame"] > 0, report
    right = sum(late["cause"] == stall.cause for stall, late in saved.items())
    print(f"\n{len(saved)} saved, {right} with the right cause; {len(other_hits)} other saves")

    # A stall that begins while another is being written is ignored by design, and counted.
    assert len(saved) >= 10 - status["skipped_hits"] and len(saved) + len(other_hits) >= 8
    assert saved and right >= len(saved) - 1
