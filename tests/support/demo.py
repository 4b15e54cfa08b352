"""`make demo`: causes a stutter, records it into FOLDER, and explains it."""
import argparse
import subprocess
from pathlib import Path

from .device import Device
from .paths import BUILD

RINGTAP = BUILD / "ringtap"


def record(ringtap, game, trace):
    """The game writes its markers into the capture's own instance."""
    return [ringtap, "record", "-q", "--name", "demo", "-o", trace, "--", "sh", "-c",
            '"$0" /sys/kernel/tracing/instances/ringtap-demo-????????/trace_marker', game]


def record_on(device, trace):
    device.run(record("ringtap", "stutter", "demo.dat"))
    device.get("demo.dat", trace)


def explain(trace):
    page = trace.with_suffix(".html")
    subprocess.run([RINGTAP, "convert", trace, "-o", page], check=True)
    print(f"Wrote {trace}, for gpuvis, KernelShark and trace-cmd.")
    print(f"Wrote {page}; open it in a browser.\n\n$ ringtap frames {trace}", flush=True)
    subprocess.run([RINGTAP, "frames", trace], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--emulated", action="store_true", help="even if this machine has tracefs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    trace = arguments.folder / "demo.dat"

    print("Recording three seconds of a game that stutters twice.", flush=True)
    if arguments.emulated or subprocess.run(record(RINGTAP, BUILD / "tests/stutter",
                                                   trace)).returncode:
        print("Starting the emulated device. Its first use takes a few minutes.", flush=True)
        with Device() as device:
            device.install_build()
            record_on(device, trace)
    explain(trace)


if __name__ == "__main__":
    main()
