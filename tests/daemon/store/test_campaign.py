"""Seeded faults, after which every marker is delivered or counted: whole, in part and in saves.

A case is one capture and one fault. The cases of a round share the restart of the daemon, which is
killed while markers flow.
"""
import os
import random
import shutil
import threading

import pytest
from support.daemon import CallError
from support.paths import scaled
from support.stores import (Diary, fetch_account, figures, flip, forget_kernel_and_memory, save,
                            zero)

KIB = 1 << 10


def damage_a_file(chance, folder, kinds="*"):
    """Returns the file's name. Streams are most of a store, and are hit most often."""
    paths = sorted(path for path in folder.glob(kinds) if path.stat().st_size)
    if not paths:
        return None
    path, = chance.choices(paths, [6 if each.stem == "main" else 1 for each in paths])
    size = path.stat().st_size
    offset = chance.randrange(chance.choice([size, size, min(size, 200)]))
    chance.choice([lambda: flip(path, offset, chance.randrange(8)),
                   lambda: zero(path, offset, chance.choice([8, 512, 4096, size])),
                   lambda: os.truncate(path, chance.choice([0, offset, offset]))])()
    return path.name


def check(daemon, chance, name, diary, path, is_counted=True):
    """What a power cut takes cannot be counted, but has to lie in a gap or after the end."""
    whole = fetch_account(daemon, name, diary, path)
    status = daemon.captures()[name]
    assert status["state"] == "running" or figures(status) == figures(whole)
    assert whole["total"] == len(diary) or not is_counted
    since_ns = chance.choice(diary.begun)
    last_ms = max(whole["end_ns"] - since_ns, 0) // 10**6 + 1
    for account in (whole, fetch_account(daemon, name, diary, path, last_ms=last_ms)):
        assert len(account["missing" if is_counted else "outside_gaps"]) <= account["lost"]
    return whole


def is_refused(daemon, name, hit):
    if hit != "manifest" or daemon.captures()[name]["state"] != "damaged":
        return False
    with pytest.raises(CallError, match="is damaged"):
        daemon.open_fetch(name)
    return True


def start(daemon, chance, name, mode):
    daemon.start(name=name, sets=["markers"], mode=mode, after_ms=0, cooldown_ms=0,
                 before_ms=chance.choice([20, 100, 300, 3600_000]),
                 buffer_bytes=16 * KIB if mode == "ring" else 16384 * KIB,
                 cpu_buffer_bytes=chance.choice([32, 32, 256]) * KIB)
    diary = Diary(daemon, name)
    diary.write_chunks(daemon, name, chance.randint(2, 6), chance.randint(100, 1200), cpus=2)
    return diary


@pytest.mark.parametrize("seed", range(scaled(1, 15)))
def test_stopped_stores_and_saves(daemon, tmp_path, seed):
    """40 cases."""
    chance, diaries = random.Random(seed), {}
    for mode in ("stream", "ring"):
        diaries[mode] = start(daemon, chance, mode, mode)
        diaries[mode].write(3000)
        diaries[save(daemon, mode)] = diaries[mode]
    daemon.end()
    cases = {}
    for name in list(diaries) * 10:
        folder = daemon.folder(name)
        twin = shutil.copytree(folder, folder.with_name(f"case-{len(cases)}"))
        cases[twin.name] = diaries[name], damage_a_file(chance, twin)
    daemon.launch()
    for name, (diary, hit) in cases.items():
        print(name, hit)
        status = daemon.captures()[name]
        if not is_refused(daemon, name, hit):
            assert figures(check(daemon, chance, name, diary, tmp_path / "t")) == figures(status)
        daemon.release(name)


@pytest.mark.parametrize("seed", range(scaled(1, 10)))
@pytest.mark.parametrize("fault", ["kill", "kill-and-damage", "damage"])
def test_running_captures(daemon, tmp_path, fault, seed):
    """10 cases."""
    chance = random.Random(f"{fault} {seed}")
    diaries = {f"case-{number}": start(daemon, chance, f"case-{number}", mode)
               for number, mode in enumerate(["stream", "ring"] * 5)}
    hits = dict.fromkeys(diaries)

    def write_to_all():
        for diary in diaries.values():
            diary.write(chance.choice([0, 50, 3000]), chance.randrange(2))

    for turn in range(chance.randint(1, 2)):
        if "kill" in fault:
            killer = threading.Timer(chance.uniform(0, 0.03), daemon.process.kill)
            killer.start()
        write_to_all()
        if "kill" in fault:
            killer.join()
            daemon.kill()
        if "damage" in fault and turn == 0:
            # A live daemon has its stages mapped, and reads no manifest.
            hits = {name: damage_a_file(chance, daemon.folder(name),
                                        "*" if "kill" in fault else "main.*")
                    for name in diaries}
        write_to_all()
        if "kill" in fault:
            daemon.launch()
        for name in [name for name in diaries if is_refused(daemon, name, hits[name])]:
            assert not diaries.pop(name).path.exists()
            daemon.release(name)
    for name, diary in diaries.items():
        print(name, hits[name])
        for each in (save(daemon, name), name):
            check(daemon, chance, each, diary, tmp_path / "t")
        daemon.release(name)


@pytest.mark.parametrize("seed", range(scaled(1, 10)))
def test_power_cuts(daemon, tmp_path, seed):
    """10 cases. The disk may keep any part of what was written since the last checkpoint."""
    chance = random.Random(seed)
    diaries = {f"case-{number}": start(daemon, chance, f"case-{number}", "stream")
               for number in range(10)}
    for diary in diaries.values():
        diary.write(chance.randrange(2000), chance.randrange(2))
    daemon.kill()
    forget_kernel_and_memory(daemon, diaries)
    for name in diaries:
        for _ in range(chance.randrange(3)):
            damage_a_file(chance, daemon.folder(name), "main.*")
    daemon.launch()
    for name, diary in diaries.items():
        print(name)
        assert daemon.captures()[name]["reason"] == "interrupted"
        check(daemon, chance, name, diary, tmp_path / "t", is_counted=False)
