"""Builds for another architecture, against Debian's libraries for it, and a disk to run them on."""
import os
import shutil

from .debian import cached, tool, unpacked
from .paths import BUILD, ROOT

TRIPLETS = {"arm64": "aarch64-linux-gnu", "armhf": "arm-linux-gnueabihf"}
PACKAGES = """
    libc6-dev uthash-dev libdbus-1-dev libdw-dev libevent-dev libinih-dev libjson-c-dev libpopt-dev
    libseccomp-dev libsystemd-dev libtraceevent-dev libtracefs-dev libxxhash-dev libzstd-dev
    bash dash coreutils grep sed mount dbus-daemon dbus-bin dbus-system-bus-common
""".split()


def _root(architecture):
    """Packages are only unpacked, so this does what their scripts would have."""
    def build(folder):
        root = folder / "root"
        shutil.copytree(unpacked("bookworm", PACKAGES, architecture), root, symlinks=True)
        for link in [path for path in root.rglob("*") if path.is_symlink()]:
            target = link.readlink()
            if target.is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
        for name in ("dev", "proc", "sys", "run", "tmp", "root", "usr/local/bin",
                     "etc/dbus-1/system.d", "etc/systemd/system/multi-user.target.wants"):
            (root / name).mkdir(parents=True, exist_ok=True)
        (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nmessagebus:x:100:100::/:\n")
        (root / "etc/group").write_text("root:x:0:\nmessagebus:x:100:\n")
        (root / "etc/machine-id").write_text("1" * 32 + "\n")
        tool("fakeroot", "/sbin/mkfs.ext4", "-q", "-d", root, folder / "root.img", "2G")

    return cached(f"cross-{architecture}", PACKAGES, build)


def root_disk(architecture):
    return _root(architecture) / "root.img"


def build(architecture, *programs):
    """Builds `programs`, named as they are below build/, and returns their paths."""
    triplet, root = TRIPLETS[architecture], _root(architecture) / "root"
    paths = [BUILD / architecture / program for program in programs]
    search = [root / "usr/lib" / triplet / "pkgconfig", root / "usr/share/pkgconfig"]
    tool("make", "-C", ROOT, f"-j{os.cpu_count()}", f"BUILD={BUILD / architecture}",
         f"CC={triplet}-gcc --sysroot={root}", f"AR={triplet}-ar", *paths,
         env={**os.environ, "MAKEFLAGS": "", "PKG_CONFIG_SYSROOT_DIR": str(root),
              "PKG_CONFIG_LIBDIR": ":".join(map(str, search))})
    return paths
