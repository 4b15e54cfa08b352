"""Runs the commands that read traces."""
import json
import subprocess

from .paths import BUILD

PROGRAM = BUILD / "ringtap-analysis"


def run(*arguments, status=0, **more):
    """Returns the finished process, whose output is text that keeps any bytes.

    A `status` of None accepts any.
    """
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, timeout=300, **more)
    done.stdout, done.stderr = (out.decode(errors="surrogateescape")
                                for out in (done.stdout, done.stderr))
    assert status in (None, done.returncode), f"status {done.returncode}: {done.stderr}"
    return done


def report(*arguments, **more):
    """What a command prints with --json."""
    return json.loads(run(*arguments, "--json", **more).stdout)


def convert(source, target, *arguments):
    run("convert", source, "-o", target, *arguments)
    return target
