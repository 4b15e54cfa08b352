"""Files from Debian's archive, kept in the cache. Nothing is installed on the host."""
import fcntl
import getpass
import hashlib
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .paths import CACHE

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def tool(*command, **options):
    """Runs a host program, which may be in sbin, and returns its output."""
    program = shutil.which(command[0]) or shutil.which(command[0], path="/usr/sbin:/sbin")
    assert program, f"{command[0]} is not installed: run `make deps`"
    done = subprocess.run([program, *command[1:]], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
    return done.stdout


def cached(name, recipe, build):
    """The folder that build(folder) fills. It is made once for each `recipe`, whole or not at all.
    """
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    folder = CACHE / "device" / f"{name}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Building {folder}", file=sys.stderr, flush=True)
            part = folder.with_name(folder.name + ".part")
            shutil.rmtree(part, ignore_errors=True)
            part.mkdir()
            build(part)
            part.rename(folder)
    return folder


def source_line(suite):
    """A sources.list line for `suite`, on the mirror that the host uses."""
    known = suite if suite.endswith("-security") else "bookworm"
    mirrors = tool("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                   "Identifier: Packages", "Component: main", f"Release: {known}").split()
    assert mirrors, f"the host's apt has no source for Debian's {known}"
    return f"deb [signed-by={KEYRING}] {mirrors[0]} {suite} main"


class Archive:
    """One suite, seen through an apt state of our own in which nothing is installed."""

    def __init__(self, state, suite, architecture):
        self.state = state
        for folder in ("lists/partial", "archives/partial"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(source_line(suite) + "\n")
        self.options = [f"-o{setting}" for setting in (
            f"Dir::Etc::sourcelist={state}/sources.list", "Dir::Etc::sourceparts=/dev/null",
            f"Dir::State={state}", f"Dir::State::status={state}/status", f"Dir::Cache={state}",
            f"APT::Architecture={architecture}", f"APT::Architectures={architecture}",
            f"APT::Sandbox::User={getpass.getuser()}", "Acquire::Retries=5",
            "Acquire::Languages=none")]
        self._get("update", "--error-on=any")

    def _get(self, *arguments):
        tool("apt-get", "-qq", *self.options, *arguments, cwd=self.state / "archives")

    def dependencies(self, package):
        """Everything that `package` needs, directly or not."""
        listing = tool("apt-cache", *self.options, "depends", "--recurse", "--important", package)
        return [line for line in listing.splitlines() if line[0].isalnum() and line != package]

    def unpack(self, packages, folder, with_dependencies=False):
        if with_dependencies:
            self._get("install", "--download-only", "--no-install-recommends", *packages)
        else:
            self._get("download", *packages)
        for deb in sorted((self.state / "archives").glob("*.deb")):
            tool("dpkg-deb", "--extract", deb, folder)
            deb.unlink()


@contextmanager
def archive(suite, architecture="amd64"):
    with tempfile.TemporaryDirectory(prefix="ringtap-apt-") as state:
        yield Archive(Path(state), suite, architecture)


def unpacked(suite, packages, architecture="amd64", with_dependencies=True):
    """A folder that holds the files of `packages`, and of all that they depend on."""
    def build(folder):
        with archive(suite, architecture) as debian:
            debian.unpack(packages, folder, with_dependencies)

    return cached(f"{packages[0]}-{architecture}", (suite, packages), build)
