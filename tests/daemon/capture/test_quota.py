"""Everything that a capture keeps in memory counts against its owner's quota."""
import os

import pytest
from support.daemon import CallError, connect_as

MIB = 1 << 20
OWNER = 1
RING = {"sets": ["markers"], "buffer_bytes": 4 * MIB, "cpu_buffer_bytes": MIB}
# The store, its table of threads, and for each CPU its ring and the ring of threads.
CHARGE = 4 * MIB + 8 * MIB + os.cpu_count() * 3 * MIB


def fill(daemon, caller):
    """Replaces all of the ring by markers that cannot be packed."""
    with open(daemon.instance("c") / "trace_marker", "wb", buffering=0) as file:
        for _ in range(12):
            for _ in range(800):
                file.write(os.urandom(450).hex().encode())
            caller.open_fetch("c", last_ms=1)[0].close()


def memory_of(daemon):
    return sum(path.stat().st_blocks * 512 for path in daemon.folder("c").iterdir())


def test_the_table_of_threads_is_charged(start_daemon):
    daemon = start_daemon("--group", "users", "--max-memory", CHARGE - 1)
    with connect_as(daemon, OWNER) as owner, pytest.raises(CallError, match="Quota.*threads"):
        owner.start(**RING)


def test_fetches_pin_no_more_than_the_quota_has_room_for(start_daemon):
    daemon = start_daemon("--group", "users", "--max-memory", CHARGE, "--max-fetches", 100)
    with connect_as(daemon, OWNER) as owner:
        owner.start(name="c", **RING)
        fetches = []
        for _ in range(5):
            fill(daemon, owner)
            assert memory_of(daemon) < 13 * MIB
            fetches.append(owner.open_fetch("c"))
        whole = []
        for pipe, report in fetches:
            with pipe:
                whole.append(len(pipe.read()) == report["size"])
        assert (whole[0], whole[-2], whole[-1]) == (False, True, True)


def test_a_released_capture_counts_until_its_fetches_end(start_daemon):
    daemon = start_daemon("--group", "users", "--max-memory", CHARGE, "--max-fetches", 100)
    with connect_as(daemon, OWNER) as owner:
        owner.start(name="c", **RING)
        fill(daemon, owner)
        pipe, report = owner.open_fetch("c")
        owner.release("c")
        with pytest.raises(CallError, match="Quota.*open fetches"):
            owner.start(**RING)
        with pipe:
            assert len(pipe.read()) == report["size"]
        owner.start(**RING)


def test_an_owner_can_release_a_capture_whose_manifest_is_lost(start_daemon):
    daemon = start_daemon("--group", "users")
    with connect_as(daemon, OWNER) as owner:
        owner.start(name="c", mode="stream", **RING)
        daemon.kill()
        (daemon.folder("c") / "manifest").write_text("")
        daemon.launch()
        owner.release("c")
