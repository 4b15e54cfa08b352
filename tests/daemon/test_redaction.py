"""Redacted fetches, and who gets which. `users` stands for `ringtap`, and `games` for feedback."""
import grp
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.analysis import convert, report
from support.canaries import found, unpacked, x86_kernel_addresses
from support.daemon import CallError, connect_as, marker_numbers, report_text, wait_for
from support.paths import BUILD, ROOT

MEMBER, FEEDBACK = 1, 2


@pytest.fixture
def root(start_daemon, tmp_path):
    daemon = start_daemon("--group", "users", "--feedback-group", "games", "--policy-dir",
                          tmp_path / "policy")
    daemon.start(name="background", sets=["markers"], after_ms=0)
    return daemon


def markers(path):
    return re.findall(r"tracing_mark_write: (.*)", report_text(path))


def test_the_feedback_group_has_the_background_capture_and_nothing_else(root, tmp_path):
    root.start(name="other", sets=["markers"])
    with connect_as(root, FEEDBACK, "games") as service:
        service.mark("background", "zMarker")
        service.trigger("background", "zReason")
        capture, save, reason = service.next_signal("Saved")
        assert (capture, reason) == ("background", "") and "zReason" in root.next_signal("Saved")[2]
        for name in (capture, save):
            reply = service.fetch(name, tmp_path / "trace.dat", redact=False)
            assert reply["redacted"] and report("info", tmp_path / "trace.dat")["redacted"]
            assert found(tmp_path / "trace.dat", ["zMarker", "zReason"]) == []
            assert len(markers(tmp_path / "trace.dat")) == reply["events"] == 1
        refusals = [service.start, service.captures, service.sets,
                    lambda: service.call("GetLastBootSupport"), lambda: service.mark(save, "x"),
                    *(lambda call=call, name=name: call(name)
                      for call in (service.stop, service.release) for name in (capture, save)),
                    *(lambda name=name: service.open_fetch(name) for name in ("other", "absent"))]
        for call in refusals:
            with pytest.raises(CallError, match="Denied: the group 'games' may only"):
                call()


def test_only_root_gets_kernel_addresses(root, tmp_path):
    root.write_markers("background", 1000).wait()
    root.stop("background")
    assert not root.fetch("background", tmp_path / "root.dat")["redacted"]
    assert x86_kernel_addresses((tmp_path / "root.dat").read_bytes())
    with connect_as(root, MEMBER) as member:
        assert not member.fetch("background", tmp_path / "member.dat")["redacted"]
    assert x86_kernel_addresses((tmp_path / "member.dat").read_bytes()) == []
    assert report_text(tmp_path / "member.dat") == report_text(tmp_path / "root.dat")


def test_the_daemon_and_convert_agree_and_state_the_same_loss(root, tmp_path):
    root.start(name="c", sets=["markers"], cpu_buffer_bytes=64 << 10)
    root.process.send_signal(19)
    root.write_markers("c", 50_000, cpu=0).wait()
    root.process.send_signal(18)
    root.write_markers("c", 1000, 10_000, cpu=0).wait()
    root.stop("c")
    plain = root.fetch("c", tmp_path / "plain.dat")
    assert root.fetch("c", tmp_path / "fetched.dat", redact=True)["lost"] == plain["lost"] > 0
    convert(tmp_path / "plain.dat", tmp_path / "converted.dat", "--redact")
    infos = [report("info", tmp_path / f"{name}.dat") for name in ("plain", "fetched", "converted")]
    assert len({(each["events"], each["lost"], each["covered_start_ns"]) for each in infos}) == 1
    assert len(set(markers(tmp_path / "fetched.dat"))) == len(set(markers(
        tmp_path / "converted.dat"))) == len(set(marker_numbers(tmp_path / "plain.dat")))


def test_mark_cannot_test_a_guess(root, tmp_path):
    (root.instance("background") / "trace_marker").write_text("the secret")
    for _ in range(2):
        root.mark("background", "the secret")
    root.fetch("background", tmp_path / "trace.dat", redact=True)
    theirs, guess, again = markers(tmp_path / "trace.dat")
    assert theirs != guess == again


def test_the_devices_policy_applies_and_a_bad_one_gives_no_trace(root, tmp_path):
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy/ours.conf").write_text("markers = level %\n")
    root.mark("background", "level 3")
    root.ringtap("fetch", "background", "--redact", "-o", tmp_path / "trace.dat")
    assert markers(tmp_path / "trace.dat") == ["level 3"]
    (tmp_path / "policy/ours.conf").write_text("[redact]\nkeep = all\n")
    with pytest.raises(CallError, match="Failed.*ours.conf:2: unknown key"):
        root.open_fetch("background", redact=True)
    with pytest.raises(CallError, match="InvalidArgument: redact"):
        root.open_fetch("background", redact="yes")


def test_hitches(root, tmp_path):
    root.mark("background", "zMarker")
    root.trigger("background", "zReason")
    root.next_signal("Saved")
    done = root.ringtap("hitches", "--redact", "--json", "-o", tmp_path / "zFolder")
    files = list((tmp_path / "zFolder").iterdir())
    secrets = ["zMarker", "zReason", "zFolder"]
    assert len(files) == 4 and all(re.match("redacted_|index", file.name) for file in files)
    assert [file.name for file in files if file.name != "index.html" and found(file, secrets)] == []
    assert not re.search("|".join(secrets),
                         done.stdout + (tmp_path / "zFolder/index.html").read_text())


@pytest.mark.parametrize("example", [BUILD / "tests/collect-saves",
                                     ROOT / "dbus/examples/collect_saves.py"], ids=lambda p: p.name)
def test_the_examples_keep_to_their_budget(root, example):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        program = [shutil.copy(example, folder), "30000"]
        with subprocess.Popen(["/usr/bin/python3"] * (example.suffix == ".py") + program,
                              cwd=folder, env=root.env, user=FEEDBACK, stdout=subprocess.DEVNULL,
                              extra_groups=[grp.getgrnam("games").gr_gid]) as service:
            def collected():
                """The first saves may come before it listens."""
                root.write_markers("background", 30_000).wait()
                root.start(name="background", sets=["markers"], after_ms=0, replace=True,
                           cooldown_ms=0)
                try:
                    root.trigger("background", "zReason")
                except CallError:
                    pass
                assert service.poll() is None
                return list(folder.glob("background-*.dat.zst"))

            try:
                trace = wait_for(collected)[0]
            finally:
                service.terminate()
        assert 20000 < trace.stat().st_size <= 30000
        assert report("info", trace)["redacted"] and b"n=29999" not in unpacked(trace.read_bytes())
