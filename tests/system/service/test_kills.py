"""Kills the daemon or a client at seeded moments, while markers flow, and accounts for each one."""
import json
import random

import pytest

from support.device_trace import MARKER, fetch, instances
from support.paths import scaled

pytestmark = pytest.mark.device
ROUNDS = scaled(6, 100)
PER_ROUND = 3000
PID = "$(systemctl show --value -p MainPID ringtapd)"
CLIENTS = ["fetch kept -o /tmp/kills/a.dat", "fetch kept -o /tmp/kills/a.dat.zst",
           "record -t 500ms -o /tmp/kills/b.dat", "start --name passing", "stop passing"]


def release_others(device):
    for status in json.loads(device.out("ringtap status --json")):
        if status["name"] != "kept":
            device.run(["ringtap", "release", status["name"]])


def holdings(device):
    """What the daemon holds when only the capture `kept` exists. Its files come and go."""
    return {
        "instances": instances(device),
        "descriptors": device.out(f"readlink /proc/{PID}/fd/* | grep -vc /kept/"),
        "files": device.out("find /run/ringtap /var/lib/ringtap -path '*/kept/*' -o -print | sort"),
    }


@pytest.mark.long
def test_kills(service):
    service.run("mkdir -p kills; ringtap start --name kept -s markers --cpu-buffer 512K")
    before = holdings(service)
    chance = random.Random(20260101)

    for number in range(ROUNDS):
        victim = "$client" if number % 3 == 2 else "$daemon"
        service.run(f"""systemctl reset-failed ringtapd; daemon={PID}
            markers {MARKER} {PER_ROUND} {PER_ROUND} & writer=$!
            ringtap {chance.choice(CLIENTS)} & client=$!
            sleep {chance.uniform(0, 0.9):.3f}; kill -KILL {victim} || true
            wait $client || true; wait $writer""")
        service.until("ringtap status kept")
        if number % 5 == 4:
            release_others(service)

    release_others(service)
    assert holdings(service) == before
    assert set(service.out("ls -A kills").split()) <= {"a.dat", "a.dat.zst", "b.dat"}
    trace = fetch(service, "kept")
    assert trace.lost() == 0
    assert trace.numbers() == list(range(PER_ROUND)) * ROUNDS
