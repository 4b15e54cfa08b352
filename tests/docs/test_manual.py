"""The manual's `sh` examples run, as they stand, and its links lead somewhere."""
import re

import pytest
from support import analysis
from support.manual import WALKS, shell_blocks
from support.paths import ROOT, shared

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """The walks have tests of their own."""
    return "" if page == WALKS else "".join(shell_blocks(page.read_text()))


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def reader(device):
    """A device with the daemon on its bus, and the trace.dat that the examples speak of."""
    daemon = device.start_daemon("--state-dir", "/tmp/manual-state")
    device.run("ringtap record --sample=99 -o /tmp/manual.dat -- flip 120")
    yield device
    daemon.stop()
    device.run("rm -rf /tmp/manual*")


@pytest.mark.device
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=page_name)
def test_examples(reader, page):
    reader.run('cd "$(mktemp -d /tmp/manual-XXXX)"; cp ../manual.dat trace.dat; sudo() { "$@"; }\n'
               + examples(page))


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert not [page.name for page in (ROOT / "docs").glob("*.md")
                if f"(docs/{page.name}" not in PAGES[0].read_text()]


def test_the_readme_shows_a_real_report():
    (shown,) = re.findall(r"^```text\n\$ ringtap frames mpv.dat\n(.*?)^```", PAGES[0].read_text(),
                          re.M | re.S)
    report = analysis.run("frames", shared("traces/desktop/mpv-slow-disk.dat.zst")).stdout
    assert [part for part in re.split(r" *\.\.\.\n", shown) if part not in report] == []
