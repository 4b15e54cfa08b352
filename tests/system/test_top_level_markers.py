"""Programs write to the top-level trace_marker, which Debian 12's kernel copies to no instance."""
import json
import signal

import pytest

from support.device import Device
from support.device_trace import MARKER, TRACING, fetch, read, top_level_settings

pytestmark = pytest.mark.device


@pytest.fixture
def settings(old):
    """Unusual, so that restoring them is not the same as resetting them."""
    old.run(f"""cd {TRACING}; echo 0 >tracing_on; echo global >trace_clock
        echo 33 >buffer_percent; echo 7 >buffer_size_kb""")
    yield top_level_settings(old)
    old.run(f"""cd {TRACING}; : >set_event; echo local >trace_clock
        echo 50 >buffer_percent; echo 1408 >buffer_size_kb""")


def test_a_new_kernel_needs_no_global_change(new):
    before = top_level_settings(new)
    new.run(f"ringtap start --name a; markers {MARKER} 100")
    assert top_level_settings(new) == before
    assert fetch(new, "a").numbers() == list(range(100))


@pytest.mark.parametrize("kernel", ["old", "6.12"])
@pytest.mark.long
def test_an_unused_buffer_grows_only_while_it_carries_markers(kernel):
    """It is two pages after a boot, and Linux 6.1 grows it when any instance gets an event."""
    size = f"cut -d' ' -f1 {TRACING}/buffer_size_kb"
    with Device(kernel) as just_booted:
        just_booted.install_build()
        assert "expanded" in just_booted.out(f"cat {TRACING}/buffer_size_kb")
        before = just_booted.out(size)
        just_booted.run(f"ringtap record -o burst.dat -- markers {MARKER} 5000")
        assert read(just_booted, "burst.dat").numbers() == list(range(5000))
        assert just_booted.out(size) == before


def test_every_capture_gets_them_and_the_settings_come_back(old, settings):
    old.run(f"""ringtap start --name a; markers {MARKER} 3000
        ringtap start --name b; markers {MARKER} 2000
        ringtap stop a; markers {MARKER} 1000; ringtap stop b""")
    assert top_level_settings(old) == settings
    assert fetch(old, "a").numbers() == [*range(3000), *range(2000)]
    assert fetch(old, "b").numbers() == [*range(2000), *range(1000)]


def test_they_are_on_the_clock_of_the_other_events(old):
    old.run(f"ringtap record -o timed.dat -- markers {MARKER} 5")
    trace = read(old, "timed.dat")
    written = trace.named("print")
    (began,), (ended,) = ([event for event in trace.named(name) if event.pid == written[0].pid]
                          for name in ("sched_process_exec", "sched_process_exit"))
    assert began.ts_ns < written[0].ts_ns < written[4].ts_ns < ended.ts_ns


def test_a_buffer_in_use_is_left_alone(old, settings):
    old.run(f"""cd {TRACING}; echo task:task_rename >set_event; echo 1 >tracing_on
        echo theirs >trace_marker""")
    before = top_level_settings(old)
    report = json.loads(old.out("ringtap start --name a --json"))
    assert any("markers" in warning for warning in report["warnings"])
    old.run("ringtap release a")
    assert top_level_settings(old) == before
    assert "theirs" in old.out(f"cat {TRACING}/trace")


def test_it_is_yielded_to_trace_cmd_with_a_gap(old, settings):
    old.run(f"ringtap start --name a; markers {MARKER} 50")
    assert fetch(old, "a").numbers() == list(range(50))
    old.run(f"""trace-cmd record -e task:task_rename -o theirs.dat sh -c '
        markers {MARKER} 3000 1500; ringtap status >/dev/null; markers {MARKER} 70'""")
    assert read(old, "theirs.dat").numbers() == [*range(3000), *range(70)]

    (status,) = json.loads(old.out("ringtap status a --json"))
    assert any("markers" in gap for gap in status["gaps"])
    ours = fetch(old, "a")
    assert ours.numbers() == list(range(50))
    assert {gap["source"] for gap in ours.named("gap")} == {"markers"}


def test_a_tracer_that_the_kernel_refused_for_us_gets_in_at_its_next_try(old, settings):
    choose = f"dd of={TRACING}/current_tracer conv=notrunc <<<blk"
    old.run("ringtap start --name a")
    assert "busy" in old.run(choose, check=False).stderr
    old.run(f"ringtap status; {choose}; echo nop >{TRACING}/current_tracer")


def test_the_settings_come_back_after_a_crash(old, settings):
    old.run(f"ringtap start --name a; markers {MARKER} 10")
    old.daemon.stop(signal.SIGKILL)
    old.run(f"markers {MARKER} 20")
    assert top_level_settings(old) != settings

    old.daemon = old.start_daemon()
    old.run(f"markers {MARKER} 30; ringtap stop a")
    assert top_level_settings(old) == settings
    assert fetch(old, "a").numbers() == [*range(10), *range(20), *range(30)]
