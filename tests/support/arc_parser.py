"""What ChromeOS's ARC parser demands of a JSON trace. It rejects the file for one broken rule.

These are the rules of Chromium's arc_tracing_model.cc, restated: the parser itself is not run.
"""
import json
import re
from collections import namedtuple

Event = namedtuple("Event", "line tid cpu name body")


def lines(text):
    return [line for line in text.encode().split(b"\n")[:-1] if line and not line.startswith(b"#")]


def events(text):
    """Those of the lines that keep the rules of the columns."""
    matches = (re.fullmatch(rb".{16}-(\d+) [^[]*\[(\d+)\] .{4} +\d+\.\d+: (\w+): (.*)", line)
               for line in lines(text))
    return [Event(match[0], int(match[1]), int(match[2]), match[3].decode(), match[4])
            for match in matches if match]


def _named(text, *names):
    return [event for event in events(text) if event.name in names]


def _from_bracket(text):
    return [line[line.find(b"[", 17):] for line in lines(text)]


def _from_first(key, body):
    return body[body.find(key):] if key in body else b""


def _all_match(pattern, texts):
    return all(re.match(pattern, text, re.DOTALL) for text in texts)


def task_column(text):
    return _all_match(rb".{16}-\d+ ", lines(text))


def fixed_cpu_column(text):
    return len({line.find(b"[", 17) for line in lines(text)}) <= 1


def three_cpu_digits(text):
    return _all_match(rb"\[\d{3}\] ", _from_bracket(text))


def four_flags(text):
    return _all_match(rb"\S+ [dX.][Nnp.][Hhs.][0-9a-f.] ", _from_bracket(text))


def six_decimals(text):
    return _all_match(rb"\S+ \S+ +\d{1,10}\.\d{6}:", _from_bracket(text))


def marker_syntax(text):
    return _all_match(rb"[BC]\|\d+\||E\|\d+$|[SF]\|\d+\|.+\||trace_event_clock_sync: .",
                      (event.body for event in _named(text, "tracing_mark_write")))


def idle_from_its_own_cpu(text):
    return all(event.tid == 0 and re.fullmatch(rb"state=\d+ cpu_id=%d" % event.cpu, event.body)
               for event in _named(text, "cpu_idle"))


def wakeup_fields(text):
    """It remembers whether the first had `success`, and expects the same of the rest."""
    bodies = [_from_first(b" pid=", event.body) for event in _named(text, "sched_wakeup")]
    return any(_all_match(rb" pid=[1-9]\d* prio=-?\d+ %starget_cpu=\d+" % success, bodies)
               for success in (b"", rb"success=\d+ "))


def switch_fields(text):
    return _all_match(rb" next_pid=\d+ next_prio=-?\d+", (
        _from_first(b" next_pid=", event.body) for event in _named(text, "sched_switch")))


def gpu_frequency_field(text):
    return _all_match(rb"new_freq=\d+", (
        event.body for event in _named(text, "intel_gpu_freq_change", "msm_gpu_freq_change")))


def last_line_ends(text):
    return text.endswith("\n")


RULES = [task_column, fixed_cpu_column, three_cpu_digits, four_flags, six_decimals, marker_syntax,
         idle_from_its_own_cpu, wakeup_fields, switch_fields, gpu_frequency_field, last_line_ends]


def broken_rules(text):
    return [rule.__name__ for rule in RULES if not rule(text)]


def accepted_text(path):
    """The systemTraceEvents of a file, after asserting that it keeps every rule."""
    document = json.loads(path.read_bytes().decode())
    assert all(isinstance(event, dict) for event in document["traceEvents"])
    assert broken_rules(document["systemTraceEvents"]) == []
    return document["systemTraceEvents"]
