"""Other projects' programs that ringtap is tested against, from Debian unstable."""
import shlex
from pathlib import Path

from .debian import cached, unpacked
from .paths import below

PROGRAMS = {"perfetto": "usr/bin", "traced": "usr/sbin", "traced_probes": "usr/sbin",
            "trace-cmd": "usr/bin"}
LIBRARIES = ["usr/lib/x86_64-linux-gnu", "usr/lib/perfetto"]


def _root() -> Path:
    return unpacked("sid", ["perfetto", "trace-cmd", "minijail"])


def _programs() -> Path:
    """Scripts that run them on unstable's C library, in the script's own process."""
    root = _root()

    def build(folder: Path) -> None:
        (folder / "bin").mkdir()
        for name, place in PROGRAMS.items():
            command = [f"{root}/{LIBRARIES[0]}/ld-linux-x86-64.so.2", "--argv0", name,
                       "--library-path", ":".join(f"{root}/{each}" for each in LIBRARIES),
                       f"{root}/{place}/{name}"]
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (folder / "bin" / name).chmod(0o755)

    return cached("peer-programs", (root, PROGRAMS, LIBRARIES), build)


def peer(relative: str) -> Path:
    """`bin/PROGRAM`; `share`, with Perfetto's schema; or `sid`, with the packages' files."""
    if relative in ("bin/trace_processor", "share"):  # no package of Debian's has them
        return below("RINGTAP_PEERS", relative)
    return _root() if relative == "sid" else _programs() / relative
