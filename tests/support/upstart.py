"""Runs the scripts of the upstart jobs as upstart would, under the real minijail0."""
import re

from .debian import tool
from .paths import BUILD, ROOT
from .peers import peer

LIBRARIES = "usr/lib/x86_64-linux-gnu"
_C_LIBRARY = ["ld-linux-x86-64.so.2", "libc.so.6", "libcap.so.2"]
# Stands in for ChromeOS's.
SYSLOG_CAT = '#!/bin/sh\n[ "$2" = -- ] && log=/run/${1#--identifier=}.log && shift 2\n' \
             'exec "$@" 2>>"$log"\n'


def install_minijail(device):
    """Debian 12 has no minijail. Unstable's brings its C library, which the daemon then runs on."""
    device.run(f"""mkdir -p /opt/sid /opt/own /var/empty; useradd -r ringtap; touch /dev/log
        cd /{LIBRARIES}; cp {" ".join(_C_LIBRARY)} /opt/own""")
    for path in ("usr/bin/minijail0", f"{LIBRARIES}/minijail"):
        device.put(peer("sid") / path, f"/{path}")
    for name in _C_LIBRARY:
        device.put(peer("sid") / LIBRARIES / name, f"/opt/sid/{name}")
    device.write("/usr/sbin/syslog-cat", SYSLOG_CAT)
    device.run(f"chmod +x /usr/sbin/syslog-cat; cp --remove-destination /opt/sid/* /{LIBRARIES}")


def _stanzas(job):
    """The scripts of a job by stanza, each with the job's environment. The main one's is ""."""
    text = job.read_text().replace("\\\n", "")
    found = dict(re.findall(r"^(?:([a-z-]+) )?exec (.*)$", text, re.M))
    found |= dict(re.findall(r"^(?:([a-z-]+) )?script\n(.*?)^end script", text, re.M | re.S))
    settings = "".join(f": ${{{each}}}\n" for each in re.findall(r"^env (.*)$", text, re.M))
    return {name: f"export UPSTART_JOB={job.stem}\n{settings}{script}"
            for name, script in found.items()}


def install_jobs(device, folder):
    """Installs ringtap in /opt, and returns its jobs by name."""
    tool("make", "-s", "-C", ROOT, "install-device", f"BUILD={BUILD}", "INIT=upstart",
         "PREFIX=/opt", "SYSCONFDIR=/opt/etc", f"DESTDIR={folder}")
    device.put(folder / "opt", "/opt")
    return {job.stem: _stanzas(job) for job in (folder / "opt/etc/init").iterdir()}


def start(device, job, *settings):
    for stanza in ("pre-start", "", "post-start"):
        if stanza in job:
            device.run(["env", *settings, "sh", "-ec", job[stanza]])
