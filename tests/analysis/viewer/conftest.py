import pytest

from support import viewer_traces
from support.analysis import convert
from support.chromium import Chromium
from support.firefox import Firefox


@pytest.fixture(scope="session", params=[
    pytest.param((Chromium, 1), id="chromium"),
    pytest.param((Chromium, 2), id="chromium-2x", marks=pytest.mark.long),
    pytest.param((Firefox, 1), id="firefox", marks=pytest.mark.long),
    pytest.param((Firefox, 2), id="firefox-2x", marks=pytest.mark.long)])
def window(request):
    """Each browser, at each pixel density."""
    kind, scale = request.param
    browser = kind(scale=scale)
    assert browser.run("return devicePixelRatio") == scale
    yield browser
    browser.close()


@pytest.fixture
def browser(window):
    """No page may raise an exception or ask for anything but itself."""
    window.errors()
    yield window
    assert window.errors() == []


@pytest.fixture
def show(browser, tmp_path):
    """Converts a trace, built or on disk, and opens it."""
    def opened(trace, *options):
        source = trace.write(tmp_path / "built.dat") if hasattr(trace, "write") else trace
        assert browser.open(convert(source, tmp_path / "trace.html", *options)) == "ready"
        return browser
    return opened


@pytest.fixture(scope="session")
def game_trace(tmp_path_factory):
    return viewer_traces.game().write(tmp_path_factory.mktemp("viewer") / "game.dat")


@pytest.fixture(scope="session")
def game_page(game_trace):
    return convert(game_trace, game_trace.with_suffix(".html"))


@pytest.fixture
def game(browser, game_page):
    """The whole trace, with nothing selected."""
    assert browser.open(game_page, "#tab=selection") == "ready"
    return browser
