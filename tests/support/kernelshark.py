"""Debian's KernelShark on a virtual screen."""
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from .debian import unpacked

PACKAGES = ["kernelshark", "xvfb", "xdotool", "libgl1-mesa-dri", "dash", "base-files"]

# Both it and Xvfb have paths built in, so the packages become the root of a namespace. As a user
# other than root, it starts without a warning to dismiss.
ENTER = """
    mount --bind "$2" "$1/tmp"
    mount --rbind /dev "$1/dev"
    mount --rbind /proc "$1/proc"
    exec unshare --map-user=1000 --map-group=1000 --root="$1" --wd=/tmp /bin/dash -ec "$3"
"""
# A click in the table, and the keys that lead to its last row, put marker A there.
SELECT_LAST_EVENT = """
    Xvfb -displayfd 3 -nolisten tcp -screen 0 1400x900x24 3>display &
    until [ -s display ]; do kill -0 $!; done
    read number <display
    export DISPLAY=:$number HOME=/tmp XDG_RUNTIME_DIR=/tmp KS_USER_CACHE_DIR=/tmp
    kernelshark -i trace.dat &
    window=$(xdotool search --sync --onlyvisible --name 'Kernel Shark .trace.dat')
    xdotool windowfocus --sync $window sleep 3 mousemove --window $window 300 395 click 1
    xdotool sleep 1 key --delay 500 ctrl+End Up Down ctrl+q
    wait $!
"""


def session_at_last_event(trace):
    """Opens a trace.dat, selects its last event and quits. Returns the session that it saved."""
    root = unpacked("bookworm", PACKAGES)
    with tempfile.TemporaryDirectory(prefix="ringtap-kernelshark-") as folder:
        shutil.copy(trace, Path(folder) / "trace.dat")
        done = subprocess.run(
            ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--kill-child",
             "sh", "-ec", ENTER, "-", root, folder, SELECT_LAST_EVENT],
            env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stderr
        return json.loads((Path(folder) / "lastsession.json").read_text())
