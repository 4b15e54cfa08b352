import pytest

from support.analysis import report
from support.tracedat import TraceBuilder


@pytest.fixture
def trace():
    built = TraceBuilder(cpus=2)
    for tid, name in [(10, "main"), (11, "render")]:
        built.task(tid, name, tgid=10)
    built.task(20, "other", tgid=20)
    return built


@pytest.fixture
def query(trace, tmp_path):
    """What `query --json` finds in `trace`, as it is by then."""
    return lambda *arguments: report("query", trace.write(tmp_path / "built.dat"), *arguments)


@pytest.fixture
def spans(query):
    """The same as (name, start, end)."""
    return lambda *arguments: [(row["name"], row["ts_ns"], row["ts_ns"] + row["dur_ns"])
                               for row in query(*arguments)]
