import pytest

from support import viewer_traces
from support.analysis import convert
from support.browser import Browser


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """No page may raise an exception or ask for anything but itself."""
    chromium.errors()
    chromium.requests()
    yield chromium
    assert chromium.errors() == []
    assert [url for url in chromium.requests()
            if not url.startswith("data:") and url != chromium.driver.current_url] == []


@pytest.fixture
def show(browser, tmp_path):
    """Converts a trace, built or on disk, and opens it."""
    def opened(trace, *options):
        source = trace.write(tmp_path / "built.dat") if hasattr(trace, "write") else trace
        assert browser.open(convert(source, tmp_path / "trace.html", *options)) == "ready"
        browser.painted()
        return browser
    return opened


@pytest.fixture(scope="session")
def game_trace(tmp_path_factory):
    return viewer_traces.game().write(tmp_path_factory.mktemp("viewer") / "game.dat")


@pytest.fixture
def game(show, game_trace):
    return show(game_trace)
