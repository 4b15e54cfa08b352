import itertools

import pytest

from support.text_lines import text_of
from support.game_trace import game


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a built trace to a new file, whose name tells nothing of its format."""
    numbers = itertools.count()

    def write(content):
        if isinstance(content, str):
            content = content.encode(errors="surrogateescape")
        path = tmp_path / f"input{next(numbers)}"
        path.write_bytes(content if isinstance(content, bytes) else content.build())
        return path

    return write


@pytest.fixture(scope="session")
def game_dat(tmp_path_factory):
    return game().write(tmp_path_factory.mktemp("game") / "game.dat")


@pytest.fixture(scope="session")
def game_text(game_dat):
    return text_of(game_dat)
