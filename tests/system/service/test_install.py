"""`make install`, `make uninstall` and `make deb`."""
import os
import shutil
import subprocess

import pytest

from support.device_trace import MARKER, read
from support.paths import BUILD, ROOT


def make(folder, *arguments):
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", folder, *arguments], check=True,
                   env={**os.environ, "MAKEFLAGS": ""})


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("init, job", [("systemd", "opt/x/lib/systemd/system/ringtapd.service"),
                                       ("upstart", "etc/init/ringtapd.conf")])
def test_uninstall_undoes_install(init, job, tmp_path):
    root = tmp_path / "a root"
    where = [f"BUILD={BUILD}", f"DESTDIR={root}", "PREFIX=/opt/x", f"INIT={init}"]
    make(ROOT, "install", *where)
    assert " /opt/x/sbin/ringtapd" in (root / job).read_text().replace("=", " ")
    subprocess.run([root / "opt/x/bin/ringtap", "convert", "--help"], check=True)
    subprocess.run([root / "opt/x/libexec/ringtap/compat/systrace.py", "--help"], check=True)
    make(ROOT, "uninstall", *where)
    assert files(root) == set()


def test_a_changed_profile_is_kept(tmp_path):
    where = [f"BUILD={BUILD}", f"DESTDIR={tmp_path}"]
    make(ROOT, "install", *where)
    (tmp_path / "etc/ringtap/background.conf").write_text("mine")
    make(ROOT, "install", *where)
    make(ROOT, "uninstall", *where)
    assert files(tmp_path) == {"etc/ringtap/background.conf"}
    assert (tmp_path / "etc/ringtap/background.conf").read_text() == "mine"


def test_the_device_package_is_the_small_one(tmp_path):
    (device,), (analysis,) = BUILD.glob("ringtap_*.deb"), BUILD.glob("ringtap-analysis_*.deb")
    assert "glib" not in subprocess.check_output(["dpkg-deb", "-f", device, "Depends"], text=True)
    version = subprocess.check_output([BUILD / "ringtap", "--version"], text=True).split()[1]
    assert device.name.split("_")[1] == version

    info = [tmp_path / "usr/bin/ringtap", "info", "--help"]
    subprocess.run(["dpkg-deb", "-x", device, tmp_path], check=True)
    assert "ringtap-analysis" in subprocess.run(info, capture_output=True, text=True).stderr
    subprocess.run(["dpkg-deb", "-x", analysis, tmp_path], check=True)
    subprocess.run(info, check=True)


@pytest.mark.device
@pytest.mark.long
def test_a_fresh_clone_records_once_it_is_gone(old_device, tmp_path):
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    make(clone, "install-device", "CFLAGS=-O0", "PREFIX=/srv", f"DESTDIR={tmp_path}")
    shutil.rmtree(clone)
    old_device.put(tmp_path / "srv", "/srv")
    old_device.run(f"""export PATH=/usr/bin DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nowhere
        /srv/bin/ringtap record -o clone.dat -- /usr/local/bin/markers {MARKER} 10""")
    trace = read(old_device, "clone.dat")
    assert trace.numbers() == list(range(10)) and trace.named("sched_switch")
