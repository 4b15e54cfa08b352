"""Programs of other Debian suites, packed with their libraries for the emulated device."""
import re
import shutil
from pathlib import Path

from .debian import tool
from .peers import peer

LIBRARIES = "usr/lib/x86_64-linux-gnu"


def bundle(root, programs, more_libraries, folder, name):
    """Copies programs of another Debian suite, with wrappers that run them on its libraries."""
    loader = root / LIBRARIES / "ld-linux-x86-64.so.2"
    loader = loader if loader.exists() else root / "lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
    search = ":".join(str(root / each) for each in (LIBRARIES, more_libraries))
    (folder / name).mkdir(parents=True)
    shutil.copy(loader, folder / name / "loader")
    for program in programs:
        listing = tool(str(loader), "--library-path", search, "--list", root / program)
        for library, path in re.findall(r"(\S+\.so\S*) => (/\S+)", listing):
            shutil.copy(path, folder / name / Path(library).name)
        shutil.copy(root / program, folder / name)


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text + "\n")
    path.chmod(0o755)


def bundle_perfetto(folder, remote):
    """Once `folder` is the device's `remote`, its bin/ has perfetto, traced and traced_probes."""
    bundle(peer("sid"), ["usr/bin/perfetto", "usr/sbin/traced", "usr/sbin/traced_probes"],
           "usr/lib/perfetto", folder, "perfetto")
    for program in ("perfetto", "traced", "traced_probes"):
        write_script(folder / "bin" / program, f"""#!/bin/sh
            exec {remote}/perfetto/loader --argv0 {program} --library-path {remote}/perfetto \\
                {remote}/perfetto/{program} "$@" """)
