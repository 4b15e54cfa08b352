"""`--with-text` in Catapult, the program behind chrome://tracing.

Debian's Chromium has no chrome://tracing, but its Go package has a build of Catapult.
"""
from contextlib import closing

import pytest

from support import debian
from support.analysis import convert
from support.chromium import Chromium
from support.viewer_traces import FRAMES

IMPORT = """
    const model = new tr.Model(), options = new tr.importer.ImportOptions();
    options.showImportWarnings = false;
    new tr.importer.Import(model, options).importTraces([arguments[0]]);
    const slices = model.getAllThreads().flatMap((thread) => thread.sliceGroup.slices);
    return [slices.filter((slice) => slice.title === 'physics').length,
            model.kernel.cpus[1].slices.filter((slice) => slice.title === 'render').length];"""


@pytest.fixture
def chromium():
    with closing(Chromium()) as browser:
        yield browser


@pytest.mark.long
def test_catapult_loads_the_page(chromium, tmp_path, game_trace):
    static, = debian.unpacked("bookworm", ["golang-1.19-src"]).glob(
        "usr/share/go-*/src/cmd/trace/static")
    catapult = tmp_path / "catapult.html"
    catapult.write_text(f'<script src="{(static / "webcomponents.min.js").as_uri()}"></script>'
                        + (static / "trace_viewer_full.html").read_text())
    chromium.visit(catapult.as_uri())
    page = convert(game_trace, tmp_path / "game.html", "--with-text")
    assert chromium.run(IMPORT, page.read_text()) == [FRAMES, FRAMES]
