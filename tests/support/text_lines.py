"""Events as lines of text, from ringtap's export and from `trace-cmd report`, for comparing."""
import re
import subprocess
from collections import namedtuple

from support.analysis import run

Line = namedtuple("Line", "comm tid cpu us name body")

_OURS = re.compile(rb"(.{16})-(\d+) +(?:\([ \d-]+\) )?\[(\d+)\] .{4} +(\d+)\.(\d{6}): (\w+): (.*)")
_THEIRS = re.compile(rb"(?:\w+:)? *(.*?)-(\d+) +\[(\d+)\](?: \S{5})? +(\d+)\.(\d{6}): (\w+): *(.*)")


def _line(match):
    comm, tid, cpu, seconds, us, name, body = (
        part.decode(errors="surrogateescape") for part in match.groups())
    if name in ("tracing_mark_write", "ringtap_marker"):
        name, body = "tracing_mark_write", body.removeprefix("I|0|")
    return Line(comm.lstrip(" "), int(tid), int(cpu), int(seconds + us), name, body)


def parse(text):
    """Every line must be an event or a comment. Free text loses what makes it an instant."""
    rows = text.encode(errors="surrogateescape").split(b"\n")
    assert rows.pop() == b""
    return [_line(_OURS.fullmatch(row)) for row in rows if not row.startswith(b"#")]


def text_of(path, *arguments, **more):
    return run("convert", path, "-o", "-", "--format", "text", *arguments, **more).stdout


def lines_of(path, *arguments, **more):
    return parse(text_of(path, *arguments, **more))


def trace_cmd(*arguments, program="trace-cmd"):
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True).stdout


def reported(path, **more):
    """What trace-cmd finds without its plugins, with markers spelled as the kernel does."""
    matches = map(_THEIRS.fullmatch, trace_cmd("report", "-N", path, **more).split(b"\n"))
    lines = [_line(match) for match in matches if match]
    return [line._replace(name="tracing_mark_write", body=line.body.partition(": ")[2])
            if line.name == "print" else line for line in lines]


def events(lines):
    """Without the tasks' names, which each program finds in its own way."""
    return [line[1:] for line in lines]
