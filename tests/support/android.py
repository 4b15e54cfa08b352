"""An Android-like side of the emulated device: the real adb, adbd and Perfetto.

Only atrace, getprop and setprop are stand-ins. adb runs in the guest too, since its server
probes local ports for emulators.
"""
import shutil
import tempfile
from pathlib import Path

from .bundles import LIBRARIES, bundle, bundle_perfetto, write_script
from .debian import unpacked
from .paths import trace_file

ROOT = "/opt/android"

# What they do depends on files in ROOT, and they note their arguments in ROOT/calls.
STAND_INS = {
    "atrace": f"""#!/bin/sh
        if [ "$1" = --list ]; then
            [ -e {ROOT}/2012 ] && echo "atrace: invalid option -- -" >&2 && exit 1
            printf '%12s - %s\\n' gfx Graphics view 'View System' sched 'CPU Scheduling' \\
                freq 'CPU Frequency' idle 'CPU Idle'
            exit
        fi
        echo "atrace $*" >>{ROOT}/calls
        [ -e {ROOT}/broken ] && echo "error opening tracing_on: Permission denied" >&2 && exit 1
        echo 'capturing trace... done'
        while [ -e {ROOT}/slow ]; do sleep 0.1; done
        cat {ROOT}/trace.z""",
    "getprop": f"""#!/bin/sh
        [ -e {ROOT}/android-10 ] && echo 29 || echo 34""",
    "setprop": f"""#!/bin/sh
        echo "setprop $*" >>{ROOT}/calls""",
}


def _install(device):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        bundle_perfetto(folder, ROOT)
        bundle(unpacked("bookworm", ["adb"]), ["usr/lib/android-sdk/platform-tools/adb"],
               f"{LIBRARIES}/android", folder, "adb")
        adb = f"LD_LIBRARY_PATH={ROOT}/adb exec {ROOT}/adb/adb"
        write_script(folder / "host/adb", f'#!/bin/sh\n{adb} "$@"')
        # As adb was before Android 7: a terminal, which turns LF into CRLF, and no exit status.
        write_script(folder / "old-host/adb",
                     f'#!/bin/sh\nshift\n({adb} shell -tt "$@") || true')
        for name, text in STAND_INS.items():
            write_script(folder / "bin" / name, text)
        shutil.copy(trace_file("public/atrace-markers.z"), folder / "trace.z")
        device.put(folder, ROOT)


class Android:
    def __init__(self, device):
        self.device = device
        _install(device)
        device.run(f"ln -s {ROOT}/host/adb /usr/bin/adb")
        self.jobs = [device.start(f"export PATH={ROOT}/bin:$PATH; exec {program}")
                     for program in ("adbd", "traced", "traced_probes")]
        # The server finds port 5555 by itself, and takes it for an emulator.
        device.until("grep -qi :15B3 /proc/net/tcp /proc/net/tcp6")
        device.run("adb start-server &>/dev/null")
        device.until("adb shell perfetto --query | grep linux.ftrace")
        self.serial = device.out("adb get-serialno")

    def reset(self, *states):
        """`states`: "2012" (an atrace without categories), "android-10", "broken",
        "no-perfetto", and "slow" (an atrace that runs until that file is removed)."""
        link = "-x" if "no-perfetto" in states else "+x"
        self.device.run(f"""cd {ROOT}; rm -f 2012 android-10 broken slow; : >calls
                        touch calls {' '.join(states)}
                        chmod {link} bin/perfetto; rm -rf /tmp/out; mkdir /tmp/out""")

    def calls(self):
        return self.device.out(f"cat {ROOT}/calls").splitlines()

    def close(self):
        self.device.run("adb kill-server; rm /usr/bin/adb")
        for job in reversed(self.jobs):
            job.stop()
        self.device.run(f"rm -r {ROOT}")
