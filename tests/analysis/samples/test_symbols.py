"""Naming, when a trace is read, what it does not name itself. The binaries are real ones."""
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.analysis import report
from support.sampled import SampledTrace, build_id, compile_program, file_offset

SOURCE = """
static int inner(int n) { return n * %d; }
int main(int argc, char **argv) { return inner(argc); }
"""
THIS_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
ON_DEVICE = "/opt/absent/bin/game"


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("built") / "game", SOURCE % 3, "-g")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """Has the same functions at the same offsets."""
    return compile_program(tmp_path_factory.mktemp("rebuilt") / "game", SOURCE % 5)


def sampled(binary, tmp_path, path=ON_DEVICE, boot_id="", **mapping):
    trace = SampledTrace(boot_id)
    trace.mapping(1, path, **(mapping or {"build_id": build_id(binary)}))
    trace.sample(10, 1, (1, file_offset(binary, "main") + 4), (1, file_offset(binary, "inner")))
    return trace.write(tmp_path / "trace.dat")


def names(trace, *arguments):
    result = report("flame", trace, *arguments)
    return [row["name"] for row in result["functions"]], " ".join(result["warnings"])


def place(source, target, *objcopy):
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", *objcopy, source, target], check=True)
    return target


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-shared", "-fPIC"],
                                   ["-Wl,-z,noseparate-code"], ["-fuse-ld=gold", "-no-pie"],
                                   ["-Wl,-Ttext-segment=0x700000"]], ids=" ".join)
@pytest.mark.parametrize("form", [[], ["--only-keep-debug"]], ids=["binary", "debug file"])
def test_every_kind_of_linking(tmp_path, flags, form):
    binary = compile_program(tmp_path / "built", SOURCE % 3, *flags)
    place(binary, tmp_path / "symfs/game", *form)
    trace = sampled(binary, tmp_path)
    assert names(trace, "--symfs", tmp_path / "symfs") == (["inner", "main"], "")


@pytest.mark.parametrize("where", [
    "opt/absent/bin/game", "opt/absent/bin/game.debug", "opt/absent/bin/.debug/game.debug",
    "usr/lib/debug/opt/absent/bin/game.debug", "usr/lib/debug/.build-id/{}.debug",
    ".build-id/{}.debug", "game.debug"])
def test_places_below_symfs(game, tmp_path, where):
    identity = build_id(game)
    place(game, tmp_path / "symfs/game", "--strip-all")
    place(game, tmp_path / "symfs" / where.format(f"{identity[:2]}/{identity[2:]}"),
          "--only-keep-debug")
    assert names(sampled(game, tmp_path), "--symfs", tmp_path / "symfs")[0] == ["inner", "main"]


def test_compressed_symbols_in_a_stripped_binary(game, tmp_path):
    symbols = place(game, tmp_path / "mini", "--only-keep-debug")
    subprocess.run(["xz", symbols], check=True)
    stripped = place(game, tmp_path / "game", "--strip-all",
                     f"--add-section=.gnu_debugdata={symbols}.xz")
    assert names(sampled(game, tmp_path, stripped))[0] == ["inner", "main"]


def test_missing_and_stripped_files_are_named_in_a_warning(game, tmp_path):
    functions, warning = names(sampled(game, tmp_path))
    assert functions == ["[game]"] and f"{ON_DEVICE} was not found" in warning
    functions, warning = names(sampled(game, tmp_path, place(game, tmp_path / "game", "-S")))
    assert set(functions) == {f"game+{file_offset(game, name):#x}" for name in ("inner", "main")}
    assert "has no symbols" in warning and "--symfs" in warning


def test_never_uses_another_build(game, rebuilt, tmp_path):
    assert file_offset(game, "inner") == file_offset(rebuilt, "inner")
    place(rebuilt, tmp_path / "symfs/game.debug", "--only-keep-debug")
    functions, warning = names(sampled(game, tmp_path, rebuilt), "--symfs", tmp_path / "symfs")
    assert functions == ["[game]"] and "has changed" in warning


def test_without_a_build_id_only_the_untouched_file_will_do(game, rebuilt, tmp_path):
    path = Path(shutil.copy(game, tmp_path))
    identity = {"inode": path.stat().st_ino, "seen_realtime_ns": path.stat().st_ctime_ns}
    assert names(sampled(game, tmp_path, path, THIS_BOOT, **identity))[0] == ["inner", "main"]
    assert "no build id" in names(sampled(game, tmp_path, path, "elsewhere", **identity))[1]

    while path.stat().st_ctime_ns == identity["seen_realtime_ns"]:
        time.sleep(0.01)
        path.write_bytes(rebuilt.read_bytes())
    functions, warning = names(sampled(game, tmp_path, path, THIS_BOOT, **identity))
    assert functions == ["[game]"] and "has changed" in warning


def test_a_path_that_is_no_binary_is_not_read(game, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "text").write_text("words")
    (tmp_path / "half").write_bytes(game.read_bytes()[:1500])
    for name in "pipe", "text", "half":
        assert names(sampled(game, tmp_path, tmp_path / name))[0] == [f"[{name}]"]


def test_a_call_at_the_very_end_of_a_function_belongs_to_it(tmp_path):
    trace = SampledTrace()
    trace.mapping(1, ON_DEVICE)
    trace.names = b"F 1 100 20 dies\nF 1 120 20 neighbour\nF 1 200 20 abort\n"
    trace.sample(10, 1, (1, 0x120), (1, 0x200))
    assert names(trace.write(tmp_path / "trace.dat"))[0] == ["abort", "dies"]


def test_demangling(tmp_path):
    expected = {"_ZNSt6vectorIiSaIiEE9push_backERKi":
                "std::vector<int, std::allocator<int> >::push_back",
                "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
                "_Zbroken": "_Zbroken", "f": "f"}
    trace = SampledTrace()
    trace.mapping(1, ON_DEVICE)
    for symbol in expected:
        trace.sample(10, 1, trace.function(1, symbol))
    assert names(trace.write(tmp_path / "trace.dat"))[0] == list(expected.values())


def test_damaged_names_leave_the_rest(tmp_path):
    trace = SampledTrace()
    trace.mapping(1, ON_DEVICE)
    trace.names = b"F\nF 1\nF 1 100\nF fffffffff 0 ffff x\nX 1 later\n\nB 1\n"
    trace.sample(10, 1, trace.function(1, "sound"))
    assert names(trace.write(tmp_path / "trace.dat"))[0] == ["sound"]
