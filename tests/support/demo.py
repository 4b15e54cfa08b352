"""`make demo`: records a few seconds into FOLDER, and turns them into a page with a viewer."""
import argparse
import subprocess
from pathlib import Path

from .device import Device
from .paths import BUILD

RINGTAP = BUILD / "ringtap"
BUSY_SHELL = "for _ in $(seq 60); do ls -lR /usr/share/doc | sort | cksum; sleep 0.03; done"


def record_here(trace):
    print("Recording this machine for three seconds.", flush=True)
    done = subprocess.run([RINGTAP, "record", "-o", trace, "--", "sh", "-c",
                           f"timeout 3 sh -c '{BUSY_SHELL}' >/dev/null 2>&1; true"])
    return done.returncode == 0


def record_on(device, trace):
    print("Recording three seconds of page flips.", flush=True)
    done = device.run("ringtap record -o demo.dat -- flip 180 >/dev/null")
    print(done.stderr.replace("demo.dat", str(trace)), end="", flush=True)
    device.get("demo.dat", trace)
    subprocess.run([RINGTAP, "frames", trace], check=True)


def make_page(trace):
    page = trace.with_suffix(".html")
    subprocess.run([RINGTAP, "convert", trace, "-o", page], check=True)
    print(f"\nWrote {trace}, for gpuvis, KernelShark and trace-cmd.")
    print(f"Wrote {page}; open it in a browser.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--emulated", action="store_true", help="even if this machine has tracefs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    trace = arguments.folder / "demo.dat"

    if arguments.emulated or not record_here(trace):
        print("Starting the emulated device. Its first use takes a few minutes.", flush=True)
        with Device() as device:
            device.install_build()
            device.load_display()
            record_on(device, trace)
    make_page(trace)


if __name__ == "__main__":
    main()
