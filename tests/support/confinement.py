"""What holds for the service under any init."""
import re

from .analysis import report, run

SHARED_OUT = {"ringtapd": "cap_dac_override,cap_syslog,cap_perfmon",
              "ringtap-helper": "cap_sys_ptrace", "ringtap-opener": "cap_dac_override"}


def capabilities(device, pids):
    """What each process may ever use, by its name. Those of one name must agree."""
    rows = {tuple(row.split()) for row in device.out(f"""for pid in {pids}; do
        cd /proc/$pid; echo $(cat comm) $(capsh --decode=$(grep -oP 'CapPrm:\\t\\K.*' status))
        done""").splitlines()}
    assert len(rows) == len(dict(rows)), rows
    return {name: decoded.split("=")[1] for name, decoded in rows}


def assert_names_a_running_program(device, tmp_path):
    """It is another user's, and in a home folder, which the daemon cannot see."""
    device.run("install -D /usr/local/bin/split /home/player/game")
    game = device.start("exec setpriv --reuid=1 --regid=1 --clear-groups /home/player/game 600000")
    try:
        device.run("""trap 'sysctl kernel.perf_event_paranoid=3' EXIT
            sysctl kernel.perf_event_paranoid=2
            ringtap record -s markers --sample=199 --counter page-faults -t 3 -o game.dat""")
    finally:
        game.stop()
        device.run("rm -r /home/player")
    path = device.get("game.dat", tmp_path / "game.dat")
    folded = run("flame", path, "--format", "folded").stdout
    assert re.search(r"^game;.*main;split_work;hot_three_quarters;spin_until \d+$", folded, re.M)
    assert ";do_syscall_64;" in folded
    assert report("info", path)["counts"]["perf_counter"] > 2
