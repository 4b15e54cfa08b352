"""Turning a record into the text that its `print fmt` describes."""
import random
import re
import struct

import pytest

from support.text_lines import lines_of, reported
from support.tracedat import MARKER_ADDRESS, TraceBuilder, real_formats

FIELDS = "int n; u32 u; u64 big; void *p; char comm[8]; u8 bytes[4]; string s; u32[] list"
VALUES = dict(n=-5, u=0x2b, big=1 << 40, p=MARKER_ADDRESS + 4, comm="task", bytes=[10, 0, 0, 255],
              s="text", list=[1, 0xa0])
PRINTED = [
    ('"%d %u %x %llu %%", REC->n, REC->n, REC->u, REC->big', "-5 4294967291 2b 1099511627776 %"),
    ('"[%4d|%-4d|%04d|%+d|%.3d]", REC->n, REC->n, REC->n, REC->u, REC->u',
     "[  -5|-5  |-005|+43|043]"),
    ('"%#06x %X %o %c %hhu", REC->u, REC->u, REC->u, REC->u, REC->n', "0x002b 2B 53 + 251"),
    ('"[%6s|%-6s|%.2s|%.*s]", REC->comm, __get_str(s), REC->comm, 3, REC->comm',
     "[  task|text  |ta|tas]"),
    ('"%ps %pS %p", REC->p, REC->p, REC->p',
     "tracing_mark_write tracing_mark_write+0x4 0xc1000004"),
    ('"%pI4 %*ph", REC->bytes, 2, REC->bytes', "10.0.0.255 0a 00"),
    ('"%d %d %d", 1 + 2 * REC->n, (REC->u >> 1) & ~1, REC->n < 0 && !REC->big', "-9 20 0"),
    ('"%d %d", REC->n < REC->u, (u8)REC->n', "0 251"),
    ('"%d %d %d", REC->u / 0, REC->u % 0, REC->u << 99', "0 0 0"),
    ('"%s" " %s", REC->n > 0 ? "up" : REC->n ? "down" : "flat", str_yes_no(REC->u)', "down yes"),
    ('"%s", __print_flags(REC->u, "|", { 1, "A" }, { (1 << 1), "B" }, { 4, "C" })', "A|B|0x28"),
    ('"%s %s", __print_symbolic(REC->u, { UNKNOWN, "X" }, { 43, "Y" }), '
     '__print_symbolic(REC->u, { 1, "Z" })', "Y 0x2b"),
    ('"%s %s", __print_hex(REC->bytes, 4), __print_hex_str(REC->bytes, 99)',
     "0a 00 00 ff 0a0000ff"),
    ('"%s %u", __print_array(__get_dynamic_array(list), __get_dynamic_array_len(list) / sizeof(u32)'
     ', 4), REC->bytes[3]', "{0x1,0xa0} 255"),
]
AS_FIELDS = ("n=-5 u=43 big=1099511627776 p=0xc1000004 comm=task bytes={10,0,0,255} s=text "
             "list={1,160}")
BEYOND_US = ['"%s", kernel_function(REC->n)', '"%d %d", REC->n', '"%d", REC->missing', '"unclosed',
             '"%d", ' + "(" * 5000 + "1" + ")" * 5000, '"%d", ' + "REC->n + " * 50_000 + "1"]

# What libtraceevent 1.7.1 crashes on, misprints or spreads over lines; and a missing field.
NOT_COMPARABLE = r"sizeof|%c|%\*pb|\\n|print fmt: .*\n.|REC->d00"


def printed(save, print_formats, **layout):
    trace = TraceBuilder(**layout)
    for n, source in enumerate(print_formats):
        trace.define(f"test:event{n}", FIELDS, source)
        trace.add(n, 0, 1, f"event{n}", **VALUES)
    return [line.body for line in lines_of(save(trace))]


@pytest.mark.parametrize("layout", [{}, dict(long_size=4, big_endian=True)], ids=["64", "32be"])
def test_conversions_and_expressions(layout, save):
    assert printed(save, [source for source, _ in PRINTED], **layout) == [
        text for _, text in PRINTED]


def test_a_format_that_is_beyond_us_prints_its_fields(save):
    assert printed(save, BEYOND_US) == [AS_FIELDS] * len(BEYOND_US)


def test_a_short_record_is_not_read_past_its_end(save):
    trace = TraceBuilder()
    trace.define("test:event", "u32 a; string s; u32 b")
    trace.add_record(1, 0, struct.pack("<HHiII", 1000, 0, 1, 7, 0xffff_fff0))
    assert [line.body for line in lines_of(save(trace))] == ["a=7 s= b=0"]


@pytest.mark.parametrize("archive", ["linux-6.1", "linux-7.2", "android-devices"])
def test_real_formats_print_as_in_trace_cmd(archive, save):
    trace, chance = TraceBuilder(), random.Random(1)
    formats = {event.split("/")[-1]: text for event, text in real_formats(archive).items()}
    for event, text in formats.items():
        if event.startswith("ftrace:") or re.search(NOT_COMPARABLE, text):
            continue
        trace.use_format(event, text)
        values = {name: "ab" if "char" in kind and (count or "_loc" in kind) else
                  [1, 2] if count or "_loc" in kind else chance.randrange(1, 100)
                  for name, (kind, count, _, _) in trace.fields(event).items()}
        trace.add(trace.event_count() * 1000, 0, 1, event, **values)
    ours = {line.us: line for line in lines_of(save(trace))}
    theirs = [line for line in reported(save(trace)) if "FAILED TO PARSE" not in line.body]
    assert len(theirs) > 0.9 * len(ours) > 100
    assert [(line.name, ours[line.us].body, line.body) for line in theirs
            if ours[line.us].body.strip() != line.body.strip()] == []
