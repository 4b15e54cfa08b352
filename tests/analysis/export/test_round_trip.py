"""Whatever a trace holds comes back from each export: seeded traces, and hostile names."""
import json
import random
import re

import pytest

from support import arc_parser as arc
from support.text_lines import Line, events, lines_of, reported, text_of
from support.game_trace import HOSTILE_NAMES, SECOND, US
from support.analysis import convert, report
from support.paths import scaled
from support.tracedat import STATES, TraceBuilder

SEEDS = range(scaled(10, 300))
PIECES = [*HOSTILE_NAMES, "|", " ", ": ", "=", "\t", "\\n", "\\u0041", "<\\/script", "x" * 150]
EXPORTS = {"dat": (), "dat.zst": (), "dat7": (), "gpuvis": (), "zip": (), "text": (),
           "html": ("--with-text",), "json": ()}


class RandomTrace:
    """A trace in any layout, with the lines and the loss that it must show."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.trace = TraceBuilder(cpus=chance.randint(1, 9), long_size=chance.choice([4, 8]),
                                  big_endian=chance.random() < 0.3,
                                  page_size=chance.choice([4096, 16384]))
        self.trace.define("test:values", "s64 wide; u32 word; short half; string text")
        for tid in chance.sample(range(1, chance.choice([100, 4_000_000])), 6):
            self.trace.task(tid, chance.choice(HOSTILE_NAMES), chance.choice([None, tid]))
        self.lines, self.lost, started = [], [0] * self.trace.cpus, set()
        self.running = {}  # switches that do not follow from each other look like a pid filter
        ns = chance.randrange(10**6) * SECOND
        for _ in range(chance.randint(1, 400)):
            ns += chance.randint(1, chance.choice([3, 3, 1000, 10**6])) * US
            add = chance.choice([self._marker, self._switch, self._values])
            cpu = chance.randrange(self.trace.cpus)
            buffer = "" if add == self._switch else chance.choice(["", "gpu"])
            lost = chance.randint(1, 10**6) * (chance.random() < 0.02 and (cpu, buffer) in started)
            started.add((cpu, buffer))
            self.lost[cpu] += lost
            tid = self.running.setdefault(cpu, self._tid())
            self.lines.append(Line(self.trace.comms[tid], tid, cpu, ns // US,
                                   *add(ns, cpu, tid, _buffer=buffer, _lost=lost)))

    def _tid(self):
        return self.chance.choice(list(self.trace.comms))

    def _text(self):
        return "".join(self.chance.choices(PIECES, k=self.chance.randint(1, 4))) + "."

    def _marker(self, ns, cpu, tid, **more):
        text = self.chance.choice([f"B|{tid}|{self._text()}", f"E|{tid}", self._text()])
        self.trace.marker(ns, cpu, tid, text, **more)
        return "tracing_mark_write", text

    def _switch(self, ns, cpu, tid, **more):
        after, state, comms = self._tid(), self.chance.choice(list(STATES)), self.trace.comms
        self.trace.switch(ns, cpu, tid, after, state, **more)
        self.running[cpu] = after
        return "sched_switch", (f"prev_comm={comms[tid]} prev_pid={tid} prev_prio=120 prev_state="
                                f"{state} ==> next_comm={comms[after]} next_pid={after} "
                                "next_prio=120")

    def _values(self, ns, cpu, tid, **more):
        # Not what looks like a kernel address, which a page hides.
        wide = self.chance.choice([self.chance.randrange(-2**63, -2**56),
                                   self.chance.randrange(-2**40, 2**63)])
        values = dict(wide=wide, word=self.chance.getrandbits(32),
                      half=self.chance.randrange(-2**15, 2**15), text=self._text())
        self.trace.add(ns, cpu, tid, "values", **values, **more)
        return "values", " ".join(f"{name}={value}" for name, value in values.items())


def as_in_json(text, replacement="\ufffd"):
    """JSON holds only UTF-8."""
    return re.sub("[\udc80-\udcff]", replacement, text)


def as_for_arc(line):
    return line._replace(comm=as_in_json(line.comm, "?"), body=as_in_json(line.body))


def export(path, option, folder):
    return convert(path, folder / option, "--format", option, *EXPORTS[option])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_export_gives_back_the_events_and_the_loss(seed, save, tmp_path):
    made = RandomTrace(seed)
    path = save(made.trace)
    assert lines_of(path) == made.lines
    for option in EXPORTS:
        copy = export(path, option, tmp_path)
        found = lines_of(copy)
        if option == "json":  # a thread whose tid is reused is named by its switches
            found = [line._replace(comm=line.comm.replace("\ufffd", "?")) for line in found]
        assert found == (
            list(map(as_for_arc, made.lines)) if option == "json" else made.lines), option
        info = report("info", copy)
        assert (info["lost_per_cpu"], info["warnings"]) == (made.lost, []), option
    arc.accepted_text(tmp_path / "json")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_second_export_changes_nothing(seed, save, tmp_path):
    path = save(RandomTrace(seed).trace)
    for option in "dat", "dat7", "text":
        first = export(path, option, tmp_path).read_bytes()
        assert export(save(first), option, tmp_path).read_bytes() == first, option


@pytest.mark.parametrize("seed", SEEDS)
def test_two_windows_make_the_whole(seed, save, tmp_path):
    made = RandomTrace(seed)
    path, cut = save(made.trace), f"{made.chance.choice(made.lines).us}us"
    halves = [convert(path, tmp_path / name, f"--{name}", cut, "--format", option)
              for name, option in [("to", "dat"), ("from", made.chance.choice(["dat7", "text"]))]]
    assert lines_of(halves[0]) + lines_of(halves[1]) == made.lines
    assert sum(report("info", half)["lost"] for half in halves) == sum(made.lost)


@pytest.fixture
def hostile(save):
    """Each name is that of a thread, of its slice and of its counter."""
    trace = TraceBuilder(cpus=1)
    for tid, name in enumerate(HOSTILE_NAMES, 100):
        at = tid * SECOND
        trace.task(tid, name, tgid=tid)
        trace.wake(at, 0, 0, tid, event="sched_wakeup")
        trace.switch(at + US, 0, 0, tid)
        for n, text in enumerate([f"B|{tid}|{name}", f"C|{tid}|{name}|1", f"E|{tid}"], 2):
            trace.marker(at + n * US, 0, tid, text)
        trace.switch(at + 9 * US, 0, tid, 0)
    return save(trace)


@pytest.mark.parametrize("option", EXPORTS)
def test_hostile_names_keep_their_meaning(option, hostile, tmp_path):
    copy = export(hostile, option, tmp_path)
    named = [(tid, as_in_json(name)) for tid, name in enumerate(HOSTILE_NAMES, 100)]
    for selector in "android:", "counter:":
        assert [(row["pid"], row["name"]) for row in report("query", copy, selector)] == named
    assert [(row["tid"], row["thread"], row["dur_ns"]) for row in report("query", copy, "cpu:run")
            if row["tid"]] == [(tid, name, 8 * US) for tid, name in named]
    assert [row["tid"] for row in report("query", copy, "cpu:wakeup")] == [tid for tid, _ in named]


def test_hostile_names_reach_trace_cmd(hostile, tmp_path):
    for option in "dat", "dat7":
        assert [line for line in events(reported(export(hostile, option, tmp_path)))
                if not line[0]] == [line for line in events(lines_of(hostile)) if not line[0]]


def test_hostile_names_end_no_element_and_no_string(hostile, tmp_path):
    page = export(hostile, "html", tmp_path).read_bytes().lower()
    block = page[page.rindex(b'\n  <script class="trace-data"'):]
    assert (block.count(b"</script"), block.count(b"<!--")) == (1, 0)
    document = json.loads(export(hostile, "json", tmp_path).read_bytes().decode())
    assert [event["args"]["name"] for event in document["traceEvents"]] == [
        as_in_json(name) for name in HOSTILE_NAMES]


def test_a_line_break_forges_no_event(save):
    trace = TraceBuilder()
    trace.marker(SECOND, 0, 5, "a\r\n forged-1 [000] .... 2.000000: b: c\nCPU:0 [LOST 9 EVENTS]")
    trace.marker(3 * SECOND, 0, 5, "d")
    info = report("info", save(text_of(save(trace))))
    assert (info["events"], info["lost"]) == (2, 0)
