"""Damage to each file of a store costs what it hits, is counted, and is never made worse."""
import os
import shutil
import time
from pathlib import Path

import pytest
from support.daemon import CallError
from support.stores import (STREAM_HEADER_BYTES, Diary, fetch_account, figures, flip,
                            largest_stream, save, zero)

CHUNKS, EACH = 10, 500
ALL = CHUNKS * EACH

# What is done to the file and its size, and the least and the most markers that it may cost.
STREAM_DAMAGE = {
    "file-header": (lambda path, size: flip(path, 10), 0, 0),
    "first-header": (lambda path, size: flip(path, STREAM_HEADER_BYTES + 20), EACH, EACH),
    "first-body": (lambda path, size: flip(path, STREAM_HEADER_BYTES + 400), EACH, EACH),
    "middle": (lambda path, size: flip(path, size // 2), EACH, EACH),
    "last-body": (lambda path, size: flip(path, size - 10), EACH, EACH),
    "zeroed-start": (lambda path, size: zero(path, 0, 200), EACH, EACH),
    "zeroed-half": (lambda path, size: zero(path, size // 2, size), 3 * EACH, 8 * EACH),
    "half": (lambda path, size: os.truncate(path, size // 2), 3 * EACH, 8 * EACH),
    "emptied": (lambda path, size: os.truncate(path, 0), ALL, ALL),
    "deleted": (lambda path, size: path.unlink(), ALL, ALL),
}


def record_stream(daemon, **options):
    daemon.start(name="c", sets=["markers"], mode="stream", **options)
    diary = Diary(daemon, "c")
    diary.write_chunks(daemon, "c", CHUNKS, EACH)
    return diary


def stopped_copies(daemon, names):
    """Ends the daemon, and gives the capture "c" so many twins."""
    daemon.end()
    folder = daemon.folder("c")
    return {name: shutil.copytree(folder, folder.with_name(name)) for name in names}


def streams_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("main.*")}


@pytest.mark.parametrize("while_down", [True, False], ids=["while-down", "while-up"])
def test_damage_to_a_stopped_stream(daemon, tmp_path, while_down):
    diary = record_stream(daemon)
    folders = stopped_copies(daemon, STREAM_DAMAGE)
    if not while_down:
        daemon.launch()
        assert {each["lost"] for each in daemon.captures().values()} == {0}
    for name, (damage, _, _) in STREAM_DAMAGE.items():
        stream = largest_stream(folders[name])
        damage(stream, stream.stat().st_size)
    found = {name: streams_of(folder) for name, folder in folders.items()}
    if while_down:
        daemon.launch()
    statuses = daemon.captures()
    for name, (_, least, most) in STREAM_DAMAGE.items():
        account = fetch_account(daemon, name, diary, tmp_path / "trace.dat")
        assert least <= account["lost"] == ALL - len(account["kept"]) <= most, name
        assert figures(account) == figures(statuses[name]), name
        assert not account["outside_gaps"], name
        assert ["is damaged" in gap for gap in account["gaps"]] == [True] * bool(least), name
        assert streams_of(folders[name]) == found[name], name


def test_a_running_stream_goes_on_after_damage_and_so_do_its_saves(daemon, tmp_path):
    diary = record_stream(daemon, after_ms=0, before_ms=3600_000)
    flip(largest_stream(daemon.folder("c")), STREAM_HEADER_BYTES + 400)
    assert fetch_account(daemon, "c", diary, tmp_path / "trace.dat")["lost"] == EACH
    assert daemon.captures()["c"]["lost"] == EACH
    time.sleep(0.01)
    since_ns = time.monotonic_ns()
    diary.write(EACH)
    for name in ("c", save(daemon, "c")):
        account = fetch_account(daemon, name, diary, tmp_path / "trace.dat")
        assert (account["kept"], account["lost"]) == (list(range(EACH, ALL + EACH)), EACH)
        assert len(account["gaps"]) == 1
    recent = fetch_account(daemon, name, diary, tmp_path / "trace.dat",
                           last_ms=(account["end_ns"] - since_ns) // 10**6 + 1)
    assert (recent["events"], recent["lost"], recent["gaps"]) == (EACH, 0, [])


def test_a_ring_evicts_past_damage(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"], buffer_bytes=64 << 10)
    diary = Diary(daemon, "c")
    diary.write_chunks(daemon, "c", 2, EACH)
    flip(largest_stream(daemon.folder("c")), STREAM_HEADER_BYTES + 20)
    diary.write(80_000)
    account = fetch_account(daemon, "c", diary, tmp_path / "trace.dat")
    assert (account["total"], account["lost"], account["gaps"]) == (len(diary), 0, [])
    assert daemon.captures()["c"]["held_bytes"] <= 64 << 10


JOURNAL_GAPS = {"catalog": None, "catalog.spare": None, "ledger": "ledger is damaged",
                "tasks": "table of threads is damaged"}


@pytest.mark.parametrize("damage", [lambda path: flip(path, 12), lambda path: os.truncate(path, 0),
                                    Path.unlink], ids=["flipped", "emptied", "deleted"])
def test_damage_to_a_journal_costs_no_event(daemon, tmp_path, damage):
    diary = record_stream(daemon)
    daemon.stop("c")
    for name, folder in stopped_copies(daemon, JOURNAL_GAPS).items():
        damage(folder / name)
    daemon.launch()
    statuses = daemon.captures()
    for name, gap in JOURNAL_GAPS.items():
        account = fetch_account(daemon, name, diary, tmp_path / "trace.dat")
        assert account["kept"] == list(range(ALL))
        assert figures(account) == figures(statuses[name])
        assert [gap in each for each in account["gaps"]] == [True] * bool(gap)


def test_a_store_without_either_catalog_is_damaged(daemon):
    record_stream(daemon)
    daemon.end()
    for path in daemon.folder("c").glob("catalog*"):
        flip(path, 12)
    daemon.launch()
    assert daemon.captures()["c"]["state"] == "damaged"
    with pytest.raises(CallError, match="Failed.*catalog is damaged"):
        daemon.open_fetch("c")
    daemon.release("c")


def test_damaged_symbols_are_looked_up_again(daemon, tmp_path):
    daemon.start(name="c", events=["kmem:kmalloc"], mode="stream", duration_ms=50)
    daemon.next_signal("Stopped")
    symbols = daemon.folder("c") / "symbols"
    assert symbols.stat().st_size, "no later boot could look them up"
    daemon.fetch("c", tmp_path / "before.dat")
    flip(symbols, 20)
    daemon.fetch("c", tmp_path / "after.dat")
    assert (tmp_path / "before.dat").read_bytes() == (tmp_path / "after.dat").read_bytes()


def test_a_damaged_stage_is_a_gap(daemon):
    daemon.start(name="c", sets=["markers", "stats"])
    daemon.kill()
    os.truncate(daemon.folder("c") / "stage.ringtap.0", 100)
    daemon.launch()
    assert "had not been stored yet is damaged" in daemon.captures()["c"]["gaps"][0]
