"""Runs the fuzzers, each from its seeds and from the inputs that once broke it (findings/NAME)."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.seeds import SEEDS
from support.paths import BUILD, ROOT

FINDINGS = ROOT / "tests/fuzz/findings"
PROGRAMS = {"tracedat": "trace", "text": "trace", "chrome": "trace", "perfetto": "trace",
            "perf": "trace"}


def program(name):
    """Its path within a build's folder."""
    source, = (ROOT / "tests/fuzz").glob(f"*/{PROGRAMS.get(name, name)}.c")
    return Path("targets", source.parent.name, source.stem)


def fuzz(build, name, corpus, *flags):
    """Returns the finished process. What breaks the target is saved beside `corpus`."""
    with tempfile.TemporaryDirectory() as scratch:
        corpus.mkdir(parents=True, exist_ok=True)
        for n, seed in enumerate(SEEDS[name](Path(scratch))):
            (corpus / f"seed-{n}").write_bytes(seed)
        environment = dict(os.environ, G_SLICE="always-malloc", G_DEBUG="fatal-criticals",
                           UBSAN_OPTIONS="print_stacktrace=1", TMPDIR=scratch,
                           ASAN_OPTIONS="quarantine_size_mb=64")
        return subprocess.run(
            [BUILD / build / program(name), corpus, *FINDINGS.glob(name),
             f"-artifact_prefix={corpus}-", "-timeout=60", "-rss_limit_mb=1500",
             "-malloc_limit_mb=512", "-max_len=32768", "-print_final_stats=1", *flags],
            cwd=scratch, env=environment, text=True, errors="replace", stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT)


def statistic(output, pattern):
    return int(re.findall(pattern + r": *(\d+)", output)[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, required=True)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SEEDS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SEEDS):
        parser.error(f"no such target: {', '.join(unknown)}")
    failed = False
    for name in arguments.names or SEEDS:
        done = fuzz("fuzz", name, BUILD / "fuzz/corpus" / name,
                    f"-max_total_time={arguments.seconds}")
        failed |= done.returncode != 0
        if done.returncode:
            print(f"{name}: FAILED\n{done.stdout[-6000:]}", flush=True)
        else:
            print(f"{name}: {statistic(done.stdout, 'executed_units')} inputs, "
                  f"{statistic(done.stdout, 'cov')} edges, no finding", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
