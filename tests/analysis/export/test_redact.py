"""`convert --redact`, and the kernel's addresses in a page."""
import json
import re

import pytest

from support.analysis import convert, report, run
from support.canaries import FORMATS, found
from support.daemon import report_text
from support.paths import ROOT, trace_file
from support.tracedat import TraceBuilder

MS = 1_000_000
SECRETS = ["zThread", "zMarker", "zCounter", "zArgument", "zPath", "zHost", "zReason", "zField",
           "zEvent", "zPadding", "zInstance", "zOption", "zCgroup", "zKernel", "zSymbol", "zProbe"]
OWN_TRACES = [str(path.relative_to(ROOT / "tests/support/traces"))
              for path in sorted((ROOT / "tests/support/traces").glob("*/*"))
              if path.name != "funcgraph.txt"]
PUBLIC_TRACES = ["public/amdgpu-steamvr.zip", "public/android-2012.html.zst",
                 "public/android-surfaceflinger.html.zst", "public/kgsl-adreno3xx.txt.zst",
                 "public/chrome-frames.json.gz"]


def personal_trace(path, **layout):
    """Returns the kernel addresses that it holds."""
    trace = TraceBuilder(**layout)
    code, heap = ((0xffffffff9a3c5000, 0xffff9d41c2a7b380) if trace.long_size == 8
                  else (0xc13c5000, 0xe2a7b380))
    trace.options = [(5, b"Linux zHost 6.12.0-zKernel x86_64\0"), (99, b"zOption\0")]
    trace.kallsyms += f"{code:x} t flush_work_fn\n{code + 512:x} t unused_neighbour\n"
    for tid, name in {2: "kthreadd", 7: "odd_kthread", 10: "zThread", 11: "irq/9-zThread",
                      12: "weston"}.items():
        trace.task(tid, name, tgid=tid)
        trace.add(MS, 0, 0, "ringtap:task", _buffer="ringtap", tid=tid, tgid=tid, comm=name,
                  ppid=2 if tid == 7 else 1, cmdline="" if tid < 10 else f"/zPath/{name} zArgument")
        trace.switch(2 * MS + tid, 0, 0, tid)
    trace.define("ringtap:trigger", "string reason; u64 at_ns")
    trace.add(MS, 0, 0, "trigger", _buffer="ringtap", reason="zReason", at_ns=3 * MS)
    trace.add(MS, 0, 0, "ringtap:gap", _buffer="ringtap", source="apps", reason="/zPath/lib.so")
    for text in ("B|10|zMarker", "C|10|zCounter|5", "E|10|zMarker", "zMarker (duration=1)",
                 f"zMarker {heap:016x}" if trace.long_size == 8 else "zMarker"):
        trace.marker(3 * MS, 0, 10, text, _buffer="zInstance")
    trace.define("sched:sched_process_exec", "string filename; pid_t pid; string extra")
    trace.add(4 * MS, 0, 10, "sched_process_exec", filename="/zPath", pid=10, extra="zField")
    trace.define("cgroup:cgroup_freeze", "int root; string path")
    trace.add(4 * MS, 0, 10, "cgroup_freeze", path="/zCgroup/zCgroup.scope")
    trace.define("net:netif_rx", "void *skbaddr; unsigned long where; string name")
    trace.add(5 * MS, 0, 10, "netif_rx", skbaddr=heap, where=code + 4, name="zEvent")
    trace.define("uprobes:p_zProbe", "unsigned long __probe_ip")
    trace.add(5 * MS, 0, 10, "p_zProbe")
    trace.define("workqueue:workqueue_execute_start", "void *work; void *function",
                 '"work struct %p: function %pS", REC->work, REC->function')
    for ms in (6, 7):
        trace.add(ms * MS, 1, 7, "workqueue_execute_start", work=heap, function=code + 0x18)
    trace.add(8 * MS, 0, 10, "sched_waking", comm=b"sh\0zPadding", pid=12)
    built = bytearray(trace.build())
    built[-40:] = b"zPadding" * 4 + heap.to_bytes(8, trace.order)
    names = b"ringtap-symbols 1\nF 1 10 10 zSymbol\n"
    path.write_bytes(built + names + b"ringtap-symbols %016x\n" % len(names))
    return [code, code + 4, code + 0x18, heap]


@pytest.mark.parametrize("layout", [{}, {"long_size": 4}, {"big_endian": True}], ids=str)
@pytest.mark.parametrize("format", FORMATS)
def test_no_format_holds_a_secret(tmp_path, format, layout):
    source, output = tmp_path / "zPath.dat", tmp_path / f"out{FORMATS[format]}"
    addresses = personal_trace(source, **layout)
    assert found(source, SECRETS, addresses) == SECRETS + list(map(hex, addresses))
    convert(source, output, "--format", format, "--with-text")
    assert {"zThread", "zMarker"} <= set(found(output, SECRETS))
    convert(source, output, "--format", format, "--with-text", "--redact")
    assert found(output, SECRETS, addresses) == []
    assert report("info", output)["redacted"]


@pytest.mark.parametrize("ending", [".txt", ".json"])
@pytest.mark.parametrize("format", ["text", "json", "html", "perfetto"])
def test_text_is_redacted_too(tmp_path, ending, format):
    addresses = personal_trace(tmp_path / "in.dat")
    text = convert(tmp_path / "in.dat", tmp_path / f"in{ending}")
    assert {"zThread", "zEvent", hex(addresses[-1])} <= set(found(text, SECRETS, addresses))
    output = convert(text, tmp_path / "out", "--format", format, "--redact")
    assert found(output, SECRETS, addresses) == []


@pytest.mark.parametrize("ending", [".dat", ".txt"])
def test_a_page_holds_no_kernel_address(tmp_path, ending):
    addresses = personal_trace(tmp_path / "in.dat")
    page = convert(convert(tmp_path / "in.dat", tmp_path / f"copy{ending}"),
                   tmp_path / "out.html", "--with-text")
    assert found(page, ["zEvent", "flush_work_fn+0x18"], addresses) == [
        "zEvent", "flush_work_fn+0x18"]
    assert not report("info", page)["redacted"]


def test_what_is_left_and_what_is_said(tmp_path):
    personal_trace(tmp_path / "in.dat")
    output = convert(tmp_path / "in.dat", tmp_path / "out.dat", "--redact")
    text, info = report_text(output), report("info", output)
    names = re.findall(r"next_comm=(\S+)", text)
    assert names[:2] + names[4:] == ["kthreadd", "odd_kthread", "weston"]
    assert re.fullmatch(r"~\w+", names[2]) and names[3] == f"irq/9-{names[2]}"
    assert f"comm={names[2]} cmdline={names[2]}" in text
    assert re.findall(r"work struct (.*)", text) == ["0x1: function flush_work_fn+0x18"] * 2
    assert re.search(r"path=/~\w+/~\w+$", text, re.M)
    assert found(output, ["unused_neighbour"]) == []
    assert info["uname"] == "Linux redacted 6.12.0 x86_64"
    assert {"the event net:netif_rx", "other events", "the field extra of sched_process_exec",
            "the field reason of trigger"} <= set(info["dropped"])
    assert "netif_rx" not in info["counts"]


MARKERS = {
    "B|5|Choreographer#doFrame 4711": "B|5|Choreographer#doFrame 4711",
    "B|5|MyGame::DrawFrame 12": "B|5|~0001::DrawFrame 12",
    "B|5|frame 4111 1111 1111": "B|5|~0002",
    "B|5|open diary.txt": "B|5|~0003",
    "I|5|open diary.txt": "I|5|~0003",
    "E|5|open diary.txt": "E|5",
    "E": "E",
    "C|5|x|-2.5|category": "C|5|A|-2.5",
    "C|5|y|7": "C|5|B|7",
    "S|5|load|session-key": "S|5|~001|~0004",
    "G|5|tab|load|9": "G|5|~01|~001|9",
    "H|5|tab|9": "H|5|~01|9",
    "B|5|monitor contention with owner Mail (77) at Inbox.java": (
        "B|5|monitor contention with owner ~002 (77)~0005"),
    "open diary.txt (duration=-1.5, tid=8)": "~0003 duration=-1.5 tid=8",
    "begin_ctx=3": "begin_ctx=3",
    "password=1234": "~0006",
    "trace_event_clock_sync: parent_ts=12.5": "trace_event_clock_sync: parent_ts=12.5",
}


def redacted_markers(tmp_path, texts, *flags):
    trace = TraceBuilder()
    for number, text in enumerate(texts):
        trace.marker(MS + number, 0, 5, text)
    output = convert(trace.write(tmp_path / "in.dat"), tmp_path / "out.dat", "--redact", *flags)
    return re.findall(r"tracing_mark_write: (.*)", report_text(output))


def test_markers_keep_their_syntax(tmp_path):
    assert dict(zip(MARKERS, redacted_markers(tmp_path, MARKERS))) == MARKERS


def test_different_texts_get_different_pseudonyms(tmp_path):
    texts = [f"n={number}" for number in range(20000)]
    pseudonyms = redacted_markers(tmp_path, texts + texts[::-1])
    assert len(set(pseudonyms)) == len(texts) and pseudonyms == pseudonyms[::-1]


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeffOur policy\r\n\r\n", "\r\n")])
def test_an_image_extends_the_policy(tmp_path, start, end):
    (tmp_path / "ours.CONF").write_bytes((start + end.join([
        "[Redact]", "Markers = load level %, open * ; not which", "names = zThread,",
        "events = net:netif_rx name=secret skbaddr=address", ""])).encode())
    flags = "--policy-dir", tmp_path
    assert redacted_markers(tmp_path, ["load level 3", "open diary", "load level three"],
                            *flags) == ["load level 3", "open ~0001", "~0002"]
    addresses = personal_trace(tmp_path / "in.dat")
    output = convert(tmp_path / "in.dat", tmp_path / "out.dat", "--redact", *flags)
    assert found(output, SECRETS, addresses) == ["zThread"]
    assert report("info", output)["counts"]["netif_rx"] == 1


def test_a_bad_policy_is_refused_and_nothing_written(tmp_path):
    personal_trace(tmp_path / "in.dat")
    (tmp_path / "bad.conf").write_text("[redact]\nevents = net:* name=keep\n")
    assert "bad.conf:2: 'keep' is no treatment" in run(
        "convert", tmp_path / "in.dat", "-o", tmp_path / "out.dat", "--redact", "--policy-dir",
        tmp_path, status=1).stderr
    assert not (tmp_path / "out.dat").exists()


def test_loss_before_a_dropped_event_is_still_stated(tmp_path):
    trace = TraceBuilder()
    trace.define("net:netif_rx", "int length")
    trace.marker(MS, 0, 5, "a")
    trace.add(2 * MS, 0, 5, "netif_rx", _lost=7)
    trace.marker(3 * MS, 0, 5, "b", _lost=2)
    info = report("info", convert(trace.write(tmp_path / "in.dat"), tmp_path / "out.dat",
                                  "--redact"))
    assert (info["events"], info["lost"], info["gaps"]) == (2, 9, 2)


def figures(path):
    """All that `frames` says in numbers and in causes."""
    def without_text(value):
        if isinstance(value, dict):
            return {key: each if key in ("cause", "kind", "bound") else without_text(each)
                    for key, each in value.items() if key not in ("evidence", "functions")}
        if isinstance(value, list):
            return [without_text(each) for each in value]
        return None if isinstance(value, str) else value

    done = run("frames", path, "--json", status=None)
    return done.returncode, done.stdout and without_text(json.loads(done.stdout))


@pytest.mark.parametrize("name", OWN_TRACES + PUBLIC_TRACES)
def test_frames_are_the_same(tmp_path, name):
    source = trace_file(name)
    ending = ".dat" if "trace.dat" in report("info", source)["format"] else ".json"
    assert figures(convert(source, tmp_path / f"redacted{ending}", "--redact")) == figures(
        convert(source, tmp_path / f"plain{ending}"))
