"""Other people's traces, and those recorded from real kernels, give their known values."""
from collections import Counter
from statistics import median

import pytest

from support.text_lines import events, lines_of, reported, text_of
from support.analysis import convert, report, run
from support.paths import trace_file
from support.real_traces import KNOWN

RECORDED_DAT = [name for name in KNOWN if name.endswith(".dat")]
KERNEL_TEXT = [name for name in KNOWN if name.startswith("recorded/trace-")]
THREADS = {"Web Content", "gpu-worker-12", "[brackets]", "a-1 [002] b", "x (  7) y:z",
           "k ==> prio=1"}


@pytest.mark.parametrize("name", KNOWN)
def test_counts(name):
    info, (total, counts) = report("info", trace_file(name)), KNOWN[name]
    assert (info["events"], info["warnings"]) == (total, [])
    assert {kind: info["counts"].get(kind, 0) for kind in counts} == counts
    assert info["instances"] == ["gpu"] * ("instance" in name) + ["samples"] * ("sample" in counts)
    assert (info["lost"] > 0) == ("lost" in name)


def test_cpus():
    assert report("info", trace_file("public/amdgpu-steamvr.zip"))["cpus"] == 4
    assert report("info", trace_file("public/arm32-thermal.dat.zst"))["cpus"] == 8


def test_gpu_jobs():
    jobs = report("query", trace_file("public/amdgpu-steamvr.zip"), "gpu:")
    assert Counter(job["name"] for job in jobs) == dict(gfx=639, sdma1=2)


def test_atrace_packed_and_plain():
    plain = lines_of(trace_file("public/atrace-markers.txt"))
    assert lines_of(trace_file("public/atrace-markers.z")) == plain
    assert sum(line.body.startswith("B|") for line in plain) == 463


@pytest.mark.parametrize("name, slices", [("simple", 18), ("async", 11)])
def test_chrome_slices(name, slices):
    path = trace_file(f"public/chrome-{name}.json")
    assert len(report("query", path, ":", "--anywhere")) == slices


@pytest.mark.parametrize("version", ["v6", "v7-zstd"])
def test_frame_intervals(version):
    starts = [row["ts_ns"] for row in
              report("query", trace_file(f"recorded/frames-7.2-{version}.dat"), "android:frame")]
    intervals = [round((after - before) / 1e6, 1) for before, after in zip(starts, starts[1:])]
    assert (len(starts), median(intervals)) == (120, 16.7)
    assert [intervals[n] for n in (29, 59, 89)] == [50.0, 64.6, 50.2]


def test_flips_without_vblanks():
    flips = [line.body for line in lines_of(trace_file("recorded/frames-6.1-v6.dat"))
             if line.name == "drm_vblank_event_delivered"]
    assert len(flips) == 123 and all(body.endswith("seq=0") for body in flips)


@pytest.mark.parametrize("option", ["dat", "dat7", "dat.zst", "gpuvis", "zip", "text", "json"])
def test_loss_is_stated_in_every_export(option, tmp_path):
    done = run("convert", trace_file("recorded/lost-7.2-v6.dat"), "-o", tmp_path / "out",
               "--format", option)
    assert "6058 events were lost in 10 gaps" in done.stderr
    info = report("info", tmp_path / "out")
    assert (info["events"], info["gaps"], info["lost_per_cpu"]) == (12044, 10, [3448, 2610])


@pytest.mark.parametrize("name", RECORDED_DAT)
def test_text_is_what_trace_cmd_prints(name):
    assert events(lines_of(trace_file(name))) == events(reported(trace_file(name)))


def test_32_bit_text_is_what_trace_cmd_prints(tmp_path):
    packed = trace_file("public/arm32-thermal.dat.zst")
    assert events(lines_of(packed)) == events(reported(convert(packed, tmp_path / "plain.dat")))


def test_trace_cmd_reads_the_copy_of_a_file_that_it_refuses(tmp_path):
    converted = convert(trace_file("public/amdgpu-steamvr.zip"), tmp_path / "a.dat")
    assert len(reported(converted)) == 53507


@pytest.mark.parametrize("name", ["recorded/frames-7.2-v6.dat", *KERNEL_TEXT])
def test_odd_thread_names(name):
    assert {row["thread"] for row in report("query", trace_file(name), "cpu:run")} >= THREADS


@pytest.mark.parametrize("name", ["frames-7.2-v6.dat", "frames-6.1-v6.dat"])
def test_the_model_finds_the_same_in_our_text(name, save):
    def found(path, selector):
        return [(row["name"], row["tid"], row["args"].get("seq"), row["args"].get("seqno"))
                for row in report("query", path, selector, "--anywhere")]

    binary = trace_file(f"recorded/{name}")
    text = save(text_of(binary))
    for selector in "android:", "cpu:run", "fence:", "display:", "state:":
        assert Counter(found(text, selector)) == Counter(found(binary, selector)) != Counter()
