"""Traces from the emulated device, read by trace-cmd so that none of our code is the judge."""
import json
import re
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

TRACING = "/sys/kernel/tracing"
MARKER = f"{TRACING}/trace_marker"
LINE = re.compile(r"(?:\w+:)?\s*(.*)-(\d+)\s+\[(\d+)\]\s+(?:\S+\s+)?(\d+)\.(\d{9}): (\w+):\s*(.*)")


class Event(namedtuple("Event", "comm pid cpu ts_ns name text")):
    def __getitem__(self, field):
        return re.search(rf"\b{field}=([^\s,]*)", self.text).group(1)


class Trace:
    def __init__(self, path):
        report = subprocess.run(["trace-cmd", "report", "-t", "-N", "-i", path], check=True,
                                capture_output=True, text=True, errors="replace").stdout
        self.events = [
            Event(comm, int(pid), int(cpu), int(seconds + nanoseconds), name, text)
            for comm, pid, cpu, seconds, nanoseconds, name, text
            in (match.groups() for match in map(LINE.fullmatch, report.splitlines()) if match)]

    def named(self, name):
        return [event for event in self.events if event.name == name]

    def markers(self):
        return [event.text.split(": ", 1)[-1].strip() for event in self.named("print")]

    def numbers(self):
        """What the `markers` workload wrote, in order of time."""
        return [int(text[2:]) for text in self.markers() if text.startswith("n=")]

    def lost(self):
        (coverage,) = self.named("coverage")
        return int(coverage["lost"])


def read(device, remote):
    with tempfile.TemporaryDirectory() as folder:
        return Trace(device.get(remote, Path(folder) / "trace.dat"))


def fetch(device, name, options=""):
    device.run(f"ringtap fetch {name} {options} -o fetched.dat")
    return read(device, "fetched.dat")


def saves(device):
    """The status of each capture that a trigger has saved, the oldest first."""
    return [each for each in json.loads(device.out("ringtap status --json"))
            if each["state"] == "saved"]


def await_saves(device, count):
    device.until(f"""sleep 0.4; (($(ringtap status --json | grep -o '"saved"' | wc -l) >= {count}))
        """, timeout=60)
    return saves(device)


def top_level_settings(device):
    """Everything global that a tracer could leave changed."""
    return device.out(f"""cd {TRACING}; grep -H '' tracing_on trace_clock current_tracer set_event \
        buffer_percent buffer_size_kb saved_cmdlines_size trace_options set_event_pid""")


def instances(device):
    return device.out(f"ls {TRACING}/instances").split()
