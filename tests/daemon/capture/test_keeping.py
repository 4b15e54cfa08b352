"""What is on disk stays until it is released, and crashes lose nothing in silence."""
import os
import re
import time

import pytest
from support.daemon import CallError, wait_for
from support.stores import Diary, fetch_account, flip, forget_kernel_and_memory, save

KIB = 1 << 10


def test_streams_do_not_expire_and_keep_no_daemon_alive(start_daemon, tmp_path):
    daemon = start_daemon("--lifetime", "100ms")
    diaries = {}
    for name in ("stopped", "interrupted"):
        assert daemon.start(name=name, sets=["markers"], mode="stream")["kept_ms"] == 0
        diaries[name] = Diary(daemon, name)
        diaries[name].write_chunks(daemon, name, 1, 100)
    assert daemon.stop("stopped")["expires_ms"] == 0
    daemon.kill()
    forget_kernel_and_memory(daemon, ["interrupted"])
    daemon.launch()
    daemon.start(name="ring", sets=["markers"], duration_ms=1)
    wait_for(lambda: "ring" not in daemon.captures())
    daemon.end()
    daemon.flags += ("--exit-when-idle", "--idle-time", "2s")
    daemon.launch()
    assert daemon.process.wait(60) == 0
    daemon.flags = ()
    daemon.launch()
    for name, diary in diaries.items():
        assert fetch_account(daemon, name, diary, tmp_path / "t")["kept"] == list(range(100))


@pytest.mark.parametrize("stops", [False, True])
def test_a_smaller_buffer_cannot_cut_a_stream_short(daemon, stops):
    daemon.start(name="c", sets=["markers"], mode="stream")
    Diary(daemon, "c").write_chunks(daemon, "c", 1, 60_000)
    if stops:
        daemon.stop("c")
    with pytest.raises(CallError, match="InvalidArgument.*would cut short"):
        daemon.start(name="c", sets=["markers"], mode="stream", buffer_bytes=16 * KIB, replace=True)
    assert daemon.stop("c")["events"] == 60_000


MANIFEST_DAMAGE = {
    "garbage": lambda path: path.write_bytes(b"\x7fELF\0\1\2"),
    "emptied": lambda path: path.write_bytes(b""),
    "half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "digit": lambda path: flip(path, path.read_bytes().index(b"start_ns = ") + 13),
    "later": lambda path: path.write_text(path.read_text().replace("version = 2", "version = 3")),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("mode", ["ring", "stream"])
def test_an_unreadable_manifest_is_shown_and_can_be_released(daemon, mode):
    for name in MANIFEST_DAMAGE:
        daemon.start(name=name, sets=["markers"], mode=mode, cpu_buffer_bytes=64 * KIB)
    places = {name: (daemon.folder(name), daemon.instance(name)) for name in MANIFEST_DAMAGE}
    daemon.kill()
    for name, damage in MANIFEST_DAMAGE.items():
        damage(places[name][0] / "manifest")
    found = {path: path.read_bytes() for path in daemon.state_dir.glob("*/captures/*/*")}
    daemon.launch()
    assert "damaged" in daemon.ringtap("status").stdout
    assert "format is version 3" in daemon.captures()["later"]["reason"]
    assert found == {path: path.read_bytes() for path in daemon.state_dir.glob("*/captures/*/*")}
    for name, (folder, instance) in places.items():
        assert daemon.stop(name)["state"] == "damaged"
        assert not list(instance.parent.glob(instance.name + "*"))
        with pytest.raises(CallError, match="Failed.*is damaged"):
            daemon.open_fetch(name)
        with pytest.raises(CallError, match="Exists.*is damaged; release it"):
            daemon.start(name=name, replace=True)
        daemon.release(name)
    assert not list(daemon.state_dir.glob("*/captures/*"))
    daemon.start(name="garbage", sets=["markers"])


def test_a_release_or_a_save_that_was_cut_short_is_cleared_away(daemon):
    daemon.start(name="c", sets=["markers"], mode="stream")
    daemon.end()
    folder = daemon.folder("c")
    (folder / "manifest").rename(folder / "unwanted")
    daemon.launch()
    assert daemon.captures() == {} and not folder.exists()


def test_loss_during_an_outage_is_in_the_last_seconds_and_in_a_save(daemon, tmp_path):
    daemon.start(name="c", sets=["markers"], cpu_buffer_bytes=64 * KIB, after_ms=0, before_ms=2000)
    diary = Diary(daemon, "c")
    diary.write_chunks(daemon, "c", 1, 10)
    daemon.kill()
    diary.write(1000)
    time.sleep(2)
    diary.write(30_000)
    daemon.launch()
    diary.write(1)
    saved = save(daemon, "c")
    whole = fetch_account(daemon, "c", diary, tmp_path / "t")
    assert whole["total"] == len(diary) and whole["kept"][:100] == list(range(100))
    last_ms = (time.monotonic_ns() - diary.begun[1010]) // 10**6
    recent = fetch_account(daemon, "c", diary, tmp_path / "t", last_ms=last_ms + 500)
    assert recent["lost"] == whole["lost"] > 20_000
    account = fetch_account(daemon, saved, diary, tmp_path / "t")
    assert account["lost"] >= len(account["missing"])


def test_a_change_of_options_that_was_cut_short_is_undone(daemon):
    daemon.start(name="c", events=["sched:sched_waking"], cpu_buffer_bytes=256 * KIB)
    daemon.kill()
    manifest, instance = daemon.folder("c") / "manifest", daemon.instance("c")
    size = (instance / "buffer_size_kb").read_text()
    text = re.sub(r"checksum = .*\n", "", manifest.read_text())
    manifest.write_text(text.replace("updating_ns = 0", f"updating_ns = {time.monotonic_ns()}"))
    (instance / "set_event").write_text("sched:sched_switch")
    (instance / "buffer_size_kb").write_text("1024")
    daemon.launch()
    assert (instance / "set_event").read_text() == "sched:sched_waking\n"
    assert (instance / "buffer_size_kb").read_text() == size
    assert any("cut short" in gap for gap in daemon.captures()["c"]["gaps"])
