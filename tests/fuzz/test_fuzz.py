"""A short run of each fuzzer with a fixed seed, which also replays every past finding."""
import pytest

from fuzz.run import FINDINGS, SEEDS, fuzz, program, statistic
from support.paths import ROOT, scaled

WHOLE_TRACES = ("tracedat", "text", "chrome", "perfetto", "perf", "format", "markers", "merge")


@pytest.mark.parametrize("name", SEEDS)
def test_seeded_run(name, tmp_path):
    runs = scaled(1, 20) * (150 if name in WHOLE_TRACES else 1000)
    done = fuzz("fuzz-quick", name, tmp_path / name, "-seed=1", f"-runs={runs}")
    assert done.returncode == 0, done.stdout[-6000:]
    assert statistic(done.stdout, "executed_units") >= runs
    assert statistic(done.stdout, "cov") > 20


def test_every_target_and_finding_is_run():
    assert {program(name).name for name in SEEDS} == {
        source.stem for source in (ROOT / "tests/fuzz").glob("*/*.c")}
    assert {folder.name for folder in FINDINGS.glob("[!.]*")} <= set(SEEDS)
