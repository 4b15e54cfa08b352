"""No command lets a trace's text steer the terminal."""
import json
import os
import pty
import re
import subprocess
import tty

import pytest

from support.analysis import PROGRAM, run
from support.game_trace import RENDER, SECOND, game

HOSTILE = "\x1b]0;title\x07 \x9b2J \x7f \udc9b \x08 café"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def on_terminal(*arguments):
    """The status, and all that the terminal got, which must be UTF-8."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    arguments = [os.ttyname(theirs) if word == "TTY" else word for word in arguments]
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # which is how a terminal ends
            while True:
                shown += os.read(ours, 65536)
    os.close(ours)
    return process.returncode, shown.decode()


@pytest.fixture
def hostile(save):
    trace = game()
    trace.task(RENDER, "\x1b[1m\x9b2J", RENDER)
    trace.options = [(5, f"Linux {HOSTILE}\0".encode(errors="surrogateescape"))]
    for n in range(5):
        trace.marker((101 + n) * SECOND, 1, RENDER, f"B|{RENDER}|{HOSTILE}")
        trace.marker((101 + n) * SECOND + 9, 1, RENDER, "E")
    return save(trace)


@pytest.mark.parametrize("command", [
    "convert -o - --format text", "convert -o TTY --format text", "convert -o - --format json",
    "info", "info --json", "dump", "dump --json", "query --json", "query --stats",
    "query --stats --json"])
def test_controls_are_escaped(command, hostile):
    status, shown = on_terminal(*command.split(), hostile)
    assert status == 0 and "café" in shown
    assert CONTROL.findall(shown) == []


@pytest.mark.parametrize("command", ["convert -o - --format json", "query --json"])
def test_json_keeps_its_meaning(command, hostile):
    shown = on_terminal(*command.split(), hostile)[1]
    assert json.loads(shown) == json.loads(run(*command.split(), hostile).stdout)


def test_a_pipe_gets_the_markers_as_they_are(hostile):
    assert HOSTILE in run("convert", hostile, "-o", "-", "--format", "text").stdout


def test_no_character_is_torn_between_writes(save):
    trace = game(1)
    for n in range(300):
        trace.marker(101 * SECOND + n, 1, RENDER, "€" * 1000)
    shown = on_terminal("convert", save(trace), "-o", "-", "--format", "text")[1]
    assert shown.count("€") == 300_000


@pytest.mark.parametrize("name", ["dat", "perfetto", "zip"])
def test_a_binary_format_is_refused(name, hostile):
    assert on_terminal("convert", hostile, "-o", "-", "--format", name) == (
        1, "ringtap: standard output is a terminal: "
        "redirect it, or give -o FILE or --format text\n")
