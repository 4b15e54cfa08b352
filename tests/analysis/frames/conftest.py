import pytest

from support import analysis


@pytest.fixture
def saved(tmp_path):
    """Writes a built trace, and returns its path."""
    return lambda trace: trace.write(tmp_path / "built.dat")


@pytest.fixture
def frames(saved):
    """The JSON report of a built trace."""
    return lambda trace, *arguments, **more: analysis.report("frames", saved(trace), *arguments,
                                                             **more)
