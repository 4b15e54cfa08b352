"""Builds for other processors and with the oldest tools, and a disk to run the former on."""
import os
import shutil

from .debian import archive, cached, tool, unpacked
from .paths import BUILD, ROOT

ARCHITECTURES = {"arm64": "arm64", "arm": "armhf"}
ROOT_PACKAGES = """
    bash dash coreutils grep sed mount libc-bin dbus-daemon dbus-bin dbus-system-bus-common
    dropbear-bin libdw1 libevent-core-2.1-7 libinih1 libjson-c5 libpopt0 libseccomp2 libtraceevent1
    libtracefs1 libxxhash0 libzstd1
""".split()
OLDEST_PACKAGES = """
    gcc-10 libc6-dev libdbus-1-dev libdw-dev libbz2-dev liblzma-dev libevent-dev libinih-dev
    libjson-c-dev libpopt-dev libseccomp-dev libsystemd-dev libxxhash-dev libzstd-dev
""".split()
TOO_OLD_IN_DEBIAN_11 = ["uthash-dev", "libtraceevent-dev", "libtracefs-dev"]


def root_disk(processor):
    """Packages are only unpacked, so this does what their scripts would have."""
    def fill(folder):
        root = folder / "root"
        shutil.copytree(unpacked("bookworm", ROOT_PACKAGES, ARCHITECTURES[processor]), root,
                        symlinks=True)
        for name in ("dev", "proc", "sys", "run", "tmp", "root", "usr/local/bin", "var/lib",
                     "etc/dbus-1/system.d", "etc/systemd/system/multi-user.target.wants"):
            (root / name).mkdir(parents=True, exist_ok=True)
        (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nmessagebus:x:100:100::/:\n")
        (root / "etc/group").write_text("root:x:0:\nmessagebus:x:100:\n")
        (root / "etc/machine-id").write_text("1" * 32 + "\n")
        tool("fakeroot", "/sbin/mkfs.ext4", "-q", "-d", root, folder / "root.img", "2G")
        shutil.rmtree(root)

    return cached(f"cross-{processor}", ROOT_PACKAGES, fill) / "root.img"


def build(processor, *programs):
    """Builds `programs`, named as they are below build/, and returns their paths."""
    paths = [BUILD / processor / program for program in programs]
    tool(str(ROOT / "common/static/cross"), processor, BUILD, f"-j{os.cpu_count()}", *paths,
         cwd=ROOT, env={**os.environ, "MAKEFLAGS": ""})
    return paths


def _fill_oldest(root):
    shutil.copytree(unpacked("bullseye", OLDEST_PACKAGES), root, symlinks=True, dirs_exist_ok=True)
    with archive("bookworm") as debian:
        debian.unpack(TOO_OLD_IN_DEBIAN_11, root)
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def build_with_oldest(*programs):
    """The same for this processor, with Debian 11's compiler and libraries."""
    root = cached("oldest", (OLDEST_PACKAGES, TOO_OLD_IN_DEBIAN_11), _fill_oldest)
    paths = [BUILD / "oldest" / program for program in programs]
    search = [root / "usr/lib/x86_64-linux-gnu/pkgconfig", root / "usr/share/pkgconfig"]
    tool("make", "-C", ROOT, f"-j{os.cpu_count()}", f"BUILD={BUILD / 'oldest'}",
         f"CC={root}/usr/bin/gcc-10 --sysroot={root}", "static", *paths,
         "LDFLAGS=-Wl,--no-as-needed,-ldl",  # for libtraceevent, which is linked statically here
         env={**os.environ, "MAKEFLAGS": "", "PKG_CONFIG_SYSROOT_DIR": str(root),
              "PKG_CONFIG_LIBDIR": ":".join(map(str, search))})
    return paths
