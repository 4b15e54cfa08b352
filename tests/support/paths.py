"""Where the tests find the build, their cache and other people's files."""
import os
from pathlib import Path
from typing import TypeVar

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RINGTAP_BUILD", ROOT / "build"))
CACHE = Path(os.environ.get("RINGTAP_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ringtap")
Count = TypeVar("Count")


def scaled(short: Count, long: Count) -> Count:
    """A count for `make check`, or the full one for `make check-long`."""
    return long if os.environ.get("RINGTAP_LONG") else short


def below(variable: str, relative: str) -> Path:
    """A file in the folder that the variable names. Skips the test where it is not set."""
    if not os.environ.get(variable):
        pytest.skip(f"needs {relative}: set {variable}")
    path = Path(os.environ[variable]) / relative
    assert path.exists(), f"{variable} has no {relative}"
    return path


def shared(relative: str) -> Path:
    """Another project's trace or formats. Skips the test where there is no such collection."""
    return below("RINGTAP_SHARED", relative)


def trace_file(name: str) -> Path:
    """A trace that tests/support/traces/README.md lists, or another project's under public/."""
    if name.startswith("public/"):
        return shared(f"traces/{name}")
    return ROOT / "tests/support/traces" / name
