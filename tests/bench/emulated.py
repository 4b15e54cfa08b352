"""ringtap beside `trace-cmd record`, which changes global settings and so runs in an emulator."""
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from host import BUILD, ROOT
from report import Bystanders, Plan, Row, amount, compared, none_lost

SCRIPT = Path(__file__).with_name("record_on_device")


def beside_trace_cmd(plan: Plan, bystanders: Bystanders) -> Iterator[Row]:
    sys.path.append(str(ROOT / "tests"))
    from support.device import Device

    results: dict[str, list[list[int]]] = {"ringtap": [], "trace-cmd": []}
    with Device("old") as device:
        device.install_build()
        device.install(BUILD / "bench/pingpong", SCRIPT)
        device.start_daemon()
        for _ in range(plan.rounds):
            for recorder, runs in results.items():
                bystanders.look()
                runs.append(list(map(int, device.out([SCRIPT.name, recorder, plan.trips // 20])
                                     .split())))

    def per_event(column: int) -> tuple[float, str, float]:
        ours, theirs = (median(run[column] / run[0] for run in runs) for runs in results.values())
        return ours, "trace-cmd", theirs

    yield compared("Emulated, pipe: CPU per event while recording", "ns", *per_event(1))
    yield compared("Emulated, pipe: CPU per event, request to file", "ns", *per_event(2))
    yield compared("Emulated, pipe: bytes held per event", "B", *per_event(3))
    lost, their_lost = (sum(run[4] for run in runs) for runs in results.values())
    yield none_lost("Emulated, pipe: events lost, in all rounds", lost,
                    f"trace-cmd {amount(their_lost, '')}")
