"""Who may do what, and how much. The group `users` stands for `ringtap`."""
import subprocess
from contextlib import ExitStack

import pytest
from jeepney.bus_messages import message_bus
from support.daemon import NAME, OUTSIDER, CallError, connect_as, wait_for

MIB = 1 << 20
ALICE, BOB = 1, 2  # users that every Debian has, as the bus demands


def test_outsiders_are_told_how_to_be_allowed(start_daemon):
    with connect_as(start_daemon("--group", "users"), OUTSIDER) as outsider:
        for call in (outsider.start, outsider.captures, outsider.sets):
            with pytest.raises(CallError, match="Denied.*usermod -aG users"):
                call()


def test_a_capture_is_its_owners_and_roots(start_daemon, tmp_path):
    root = start_daemon("--group", "users")
    with connect_as(root, ALICE) as alice, connect_as(root, BOB) as bob:
        alice.start(name="hers", sets=["markers"])
        for call in (bob.stop, bob.release, bob.open_fetch, lambda name: bob.mark(name, "x"),
                     lambda name: bob.trigger(name, "x"),
                     lambda name: bob.start(name=name, replace=True)):
            with pytest.raises(CallError, match=f"Denied.*belongs to uid {ALICE}"):
                call("hers")
        alice.mark("hers", "mine")
        assert root.fetch("hers", tmp_path / "trace.dat")["events"] == 1
        assert root.stop("hers")["uid"] == ALICE
        alice.release("hers")


def test_the_group_shares_the_background_capture(start_daemon, tmp_path):
    root = start_daemon("--group", "users")
    with connect_as(root, ALICE) as alice:
        with pytest.raises(CallError, match="Denied.*only root"):
            alice.start(name="background")
        root.start(name="background", sets=["markers"], after_ms=0)
        alice.mark("background", "hello")
        alice.trigger("background", "look")
        saved = alice.next_signal("Saved")[1]
        for name in ("background", saved):
            assert alice.fetch(name, tmp_path / "trace.dat")["events"] == 1
            for call in (alice.stop, alice.release):
                with pytest.raises(CallError, match="Denied"):
                    call(name)


def heard(listener):
    """The signals so far, without their reasons. A round trip to the bus comes after them all."""
    listener.connection.send_and_get_reply(message_bus.GetId())
    return [message.body[:-1] for message in listener.signals]


def test_only_those_who_may_fetch_a_capture_hear_of_it(start_daemon):
    """The listeners never call the daemon, and some are on the bus before it."""
    root = start_daemon("--group", "users")
    with ExitStack() as stack:
        def listeners():
            return {uid: stack.enter_context(connect_as(root, uid))
                    for uid in (0, ALICE, BOB, OUTSIDER)}

        early = listeners()
        root.end()
        root.launch()
        late = listeners()
        alice = stack.enter_context(connect_as(root, ALICE))
        events = {}
        for owner, name in ((alice, "hers"), (root, "roots"), (root, "background")):
            owner.start(name=name, sets=["markers"], after_ms=0)
            owner.trigger(name, "secret")
            while (saved := owner.next_signal("Saved"))[0] != name:
                pass
            owner.stop(name)
            events[name] = [saved[:-1], (name,)]
        for each in (early, late):
            assert {uid: heard(listener) for uid, listener in each.items()} == {
                0: events["hers"] + events["roots"] + events["background"],
                ALICE: events["hers"] + events["background"],
                BOB: events["background"],
                OUTSIDER: []}
        assert {status["parent"]: "secret" in status["reason"]
                for status in late[BOB].captures().values() if status["parent"]} == {
            "hers": False, "roots": False, "background": True}
    assert "saved hers" in root.log.read_text() and "secret" not in root.log.read_text()


def test_gdbus_monitor_hears_a_shutdown(daemon, tmp_path):
    output = tmp_path / "heard"
    with output.open("w") as file, subprocess.Popen(
            ["gdbus", "monitor", "--system", "--dest", NAME], env=daemon.env, stdout=file) as gdbus:
        try:
            wait_for(lambda: "is owned by" in output.read_text())
            daemon.start(name="c", sets=["markers"])
            daemon.end()
            wait_for(lambda: "does not have an owner" in output.read_text())
        finally:
            gdbus.terminate()
    assert output.read_text().count("Stopped ('c', 'shutdown')") == 1


def test_quotas_are_for_each_user(start_daemon):
    root = start_daemon("--group", "users", "--max-captures", "2", "--max-fetches", "1",
                        "--max-memory", "100M", "--max-disk", "10M")
    small = {"sets": ["markers"], "buffer_bytes": MIB, "cpu_buffer_bytes": 64 << 10}
    with connect_as(root, ALICE) as alice, connect_as(root, BOB) as bob:
        with pytest.raises(CallError, match="Quota.*of memory.*100"):
            alice.start(buffer_bytes=100 * MIB)
        with pytest.raises(CallError, match="Quota.*of disk.*10"):
            alice.start(**{**small, "mode": "stream", "buffer_bytes": 11 * MIB})
        alice.start(name="a", **small)
        alice.start(name="b", **small)
        with pytest.raises(CallError, match="Quota.*2 captures"):
            alice.start(**small)
        with pytest.raises(CallError, match="Quota.*disk with saves"):
            alice.trigger("a", "its saves could take 256M")
        bob.start(**small)
        alice.release("b")
        alice.start(**small)

        root.write_markers("a", 100_000, 100_000).wait()
        pipe, report = alice.open_fetch("a")
        assert report["size"] > MIB, "or the pipe would hold it all"
        with pipe, pytest.raises(CallError, match="Quota.*1 open fetches"):
            alice.open_fetch("a")
