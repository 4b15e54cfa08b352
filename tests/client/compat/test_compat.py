"""Each flag of the three old tools, as --dry-run translates it."""
import re
import shlex

import pytest

from support.client import Client
from support.paths import BUILD

CROS, CAPTURE, SYSTRACE = "record_cros_trace", "capture_trace.sh", "systrace.py"
DATE = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path)


def dry_run(client, tool, arguments):
    """The native command and a space, and the rest with its spacing made single."""
    out = client.run("compat", tool, "--dry-run", *shlex.split(arguments)).out
    command, _, rest = out.partition("\n")
    return command + " ", " ".join(rest.split())


@pytest.mark.parametrize("arguments, native, config", [
    ("", "-t 24h -b 100000K --clear-period 1000ms --mode ring --cpu-buffer 16384K",
     "size_kb: 100000 fill_policy: RING_BUFFER } incremental_state_config { clear_period_ms: 1000"),
    ("", "-s markers,sched-detail,power,thermal,stats", '"track_event" track_event_config { }'),
    ("", "--default-categories", '"org.chromium.trace_event"'),
    ("", "--format perfetto", '"org.chromium.trace_metadata"'),
    ("--ssh dut", "record --ssh dut", ""),
    ("--ssh dut-arcvm", "--ssh dut-arcvm", "log_ids: LID_CRASH min_prio: PRIO_VERBOSE"),
    ("--ssh dut-arcvm gfx", "--category gfx", 'atrace_categories: "gfx"'),
    ("--ssh dut-arcvm -t 900", "-t 900ms", "duration_ms: 900"),
    ("-t 1500", "-t 1500ms -b 100000K --clear-period 1000ms --mode fill", "fill_policy: DISCARD"),
    ("-o my.html", "--format perfetto -o my.html", ""),
    ("-b 2048", "-b 2048K", "size_kb: 2048"),
    ("-p /opt/perfetto", "--perfetto /opt/perfetto", ""),
    ("-i 250", "--clear-period 250ms", "clear_period_ms: 250"),
    ("--gpu", "--gpu-counters",
     '"gpu.counters.i915" gpu_counter_config { counter_period_ns: 100000'),
    ("--gpu", "--gpu-counters", '"gpu.renderstages.msm"'),
    ("--no-ftrace", "--mode ring --no-kernel", '"track_event"'),
    ("mesa.default", "--category mesa.default", 'enabled_categories: "mesa.default" }'),
    ("one -d '*'", "--no-category '*'", 'enabled_categories: "one" disabled_categories: "*"'),
    ("chrome.cc -d chrome.v8", "--category chrome.cc --no-category chrome.v8",
     r'\"record-continuously\",\"included_categories\":[\"cc\"],'
     r'\"excluded_categories\":[\"v8\"]}" privacy_filtering_enabled: false'),
])
def test_record_cros_trace(client, arguments, native, config):
    command, printed = dry_run(client, CROS, arguments)
    assert f" {native} " in command and config in printed
    assert client.files() == []


@pytest.mark.parametrize("arguments, absent", [
    ("--ssh dut-arcvm --gpu", "gpu.counters"), ("--ssh dut-arcvm --no-ftrace", "linux.ftrace"),
    ("", "gpu.counters"), ("", "linux.ftrace")])
def test_record_cros_trace_leaves_out(client, arguments, absent):
    assert absent not in dry_run(client, CROS, arguments)[1]


@pytest.mark.parametrize("arguments, name", [
    ("", "perfetto-trace-"), ("--ssh dut-arcvm gfx", "dut-perfetto-trace-gfx"),
    ("a chrome.b --no-ftrace c --gpu -d e", "perfetto-trace-gpu-no-ftrace-a-c"),
    ("../a", "perfetto-trace-.._a")])
def test_record_cros_trace_names_its_file(client, arguments, name):
    assert re.search(rf" -o \./{name}-{DATE} ", dry_run(client, CROS, arguments)[0])


def test_write_args_writes_the_title(client):
    dry_run(client, CROS, "--write-args title --gpu one chrome.two")
    assert (client.folder / "title").read_text() == "gpu-one"


@pytest.mark.parametrize("arguments, native", [
    ("out", "--mode stream --clock mono_raw --date"),
    ("'my out.html'", "--format dat -o 'my out.html' --cpu-buffer 100000K 2>>'my out.html.log'"),
    ("out 512", "--cpu-buffer 512K")])
def test_capture_trace(client, arguments, native):
    assert f" {native} " in dry_run(client, CAPTURE, arguments)[0]
    assert client.files() == []


@pytest.mark.parametrize("spellings, native, atrace", [
    ([""], "--adb --atrace -s sched --with-text --format html -o trace.html", "-s"),
    (["-o page"], "--format html -o page", "-s"),
    (["-t 3", "--time=3", "--ti 3"], "-t 3s", "-t 3 -s"),
    (["-b 64", "--buf-size 64"], "--cpu-buffer 64K", "-b 64 -s"),
    (["-f", "--cpu-freq"], "-s freq", "-s -f"),
    (["-i", "--cpu-idle"], "-s idle", "-s -i"),
    (["-l", "--cpu-load"], "-s cpu-load", "-s -l"),
    (["-w", "--workqueue"], "-s workqueue", "-s -w"),
    (["-sf", "--no-cpu-sched -f"], "-s markers -s freq", "-f"),
])
def test_systrace(client, spellings, native, atrace):
    for arguments in spellings:
        command, printed = dry_run(client, SYSTRACE, arguments)
        assert f" {native} " in command and printed == f"# adb shell 'atrace -z {atrace}'"


def test_each_tag_has_its_bit(client):
    for bit, tag in enumerate("gfx input view webview wm am sync audio video".split(), 1):
        assert dry_run(client, SYSTRACE, f"--set-tags {tag}")[0] == \
            f"adb shell setprop debug.atrace.tags.enableflags {1 << bit:#x} "


@pytest.mark.parametrize("tool, arguments, cause", [
    (CROS, "-t 1.5", "-t must be a whole number"), (CROS, "-b 0", "-b must be a positive"),
    (CROS, "--gup", "--gup"), (CAPTURE, "", "missing"), (CAPTURE, "a 1 b", "unexpected"),
    (CAPTURE, "a lots", "KB_PER_CPU"), (SYSTRACE, "-t 0", "positive"),
    (SYSTRACE, "-b -1", "positive"), (SYSTRACE, "--set-tags gfx,gpu", "unknown tag 'gpu'"),
    ("perf", "", "name a tool")])
def test_mistakes(client, tool, arguments, cause):
    assert cause in client.run("compat", tool, "--dry-run", *arguments.split(), status=2).err


@pytest.mark.parametrize("tool, arguments", [(CROS, "-o x 'a b'"), (CAPTURE, "x"), (SYSTRACE, "")])
def test_the_link_and_the_printed_command_do_the_same(client, tool, arguments):
    link = Client(client.folder, program=BUILD / "compat" / tool)
    command, _, rest = link.run(*shlex.split(arguments), "--dry-run").out.partition("\n")
    assert command + " " == dry_run(client, tool, arguments)[0]
    words = [word for word in shlex.split(command)[1:] if not word.startswith("2>>")]
    assert client.run(*words, "--dry-run").out == rest
    assert link.run("--help").out.startswith(f"Usage: {tool} ")
