"""The emulated device's kernels, initial RAM disk and root disk, built on first use."""
import lzma
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .debian import archive, cached, source_line, tool

GUEST = Path(__file__).parent / "guest"

# Versions move, so each kernel is named by its suite and metapackage.
KERNELS = {
    "old": ("bookworm", "linux-image-amd64"),
    "6.12": ("bookworm-security", "linux-image-6.12-amd64"),
    "new": ("sid", "linux-image-amd64"),
    "5.10": ("bullseye", "linux-image-amd64"),
    "rt": ("bookworm", "linux-image-rt-amd64"),
    "arm": ("bookworm", "linux-image-armmp"),
    "arm64": ("bookworm", "linux-image-arm64"),
    "16k": ("trixie", "linux-image-arm64-16k"),
}
ARCHITECTURES = {"arm": "armhf", "arm64": "arm64", "16k": "arm64"}  # the others are amd64
BOOT_MODULES = ["virtio_pci", "virtio_blk", "virtio_net", "virtio_console", "9pnet_virtio", "9p",
                "crc32c_generic", "ext4"]

ROOT_PACKAGES = """
    systemd systemd-sysv dbus udev kmod openssh-server dropbear-bin adbd/bookworm-backports
    busybox procps psmisc strace trace-cmd zstd libcap2-bin libdrm-tests libglib2.0-bin
    libarchive13 libdw1 libevent-2.1-7 libevent-core-2.1-7 libinih1 libjson-c5 libpopt0
    libseccomp2 libtraceevent1 libtracefs1 libxxhash0 libyajl2
""".split()
DESKTOP_PACKAGES = """
    weston sway seatd xwayland xserver-xorg-core x11-apps xterm fonts-dejavu-core
    libgl1-mesa-dri libegl1 mesa-vulkan-drivers mesa-utils vulkan-tools mpv chromium
""".split()
DEBIAN_13_PACKAGES = """
    systemd systemd-sysv dbus-broker dbus-bin udev kmod dropbear-bin procps libdw1t64
    libevent-core-2.1-7t64 libinih1 libjson-c5 libpopt0 libseccomp2 libtraceevent1 libtracefs1
    libxxhash0
""".split()
ROOT_SIZE = "4G"


@dataclass
class Kernel:
    image: Path
    modules: Path  # what the guest sees as /lib/modules
    version: str
    architecture: str


def kernel(name):
    suite, metapackage = KERNELS[name]
    architecture = ARCHITECTURES.get(name, "amd64")

    def build(folder):
        with archive(suite, architecture) as debian:
            debian.unpack([package for package in debian.dependencies(metapackage)
                           if re.match(r"linux-(image|binary|modules|base)-\d", package)], folder)
        if not (folder / "lib").exists():
            (folder / "lib").symlink_to("usr/lib")
        (modules,) = (folder / "lib/modules").iterdir()
        tool("depmod", "-b", folder, modules.name)

    folder = cached(f"kernel-{name}", KERNELS[name], build)
    (modules,) = (folder / "lib/modules").iterdir()
    images = [*folder.glob("boot/vmlinuz-*"), *modules.glob("vmlinuz*")]
    return Kernel(images[0], modules.parent, modules.name, architecture)


def qemu():
    """The /usr of a newer QEMU, which runs on the libraries and the BIOS of the installed one.

    Debian 12's own now and then keeps its translation of code that another CPU is patching. Turning
    a tracepoint on or off then hangs the guest.
    """
    packages = [f"qemu-system-{part}" for part in ("x86", "arm", "common", "data")]

    def build(folder):
        with archive("bookworm-backports") as debian:
            debian.unpack(packages, folder)

    return cached("qemu", packages, build) / "usr"


def _boot_modules(of_kernel):
    """The module files that reach the disk and the host, in loading order."""
    files = {}
    for module in BOOT_MODULES:
        if not any((of_kernel.modules / of_kernel.version).rglob(
                re.sub("[-_]", "[-_]", module) + ".ko*")):
            continue  # built in
        listing = tool("modprobe", "--config=/dev/null", "--show-depends", "--dirname",
                       of_kernel.modules.parents[1], "--set-version", of_kernel.version, module)
        files.update(dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.MULTILINE)))
    return [Path(file) for file in files]


def busybox(architecture):
    def build(folder):
        with archive("bookworm", architecture) as debian:
            debian.unpack(["busybox-static"], folder)

    return cached(f"busybox-{architecture}", "bookworm", build) / "bin/busybox"


def initrd(of_kernel):
    """Holds tests/support/guest, so that a change to it does not rebuild the root disk."""
    def build(folder):
        tree = shutil.copytree(GUEST, folder / "tree")
        (tree / "modules").mkdir()
        shutil.copy(busybox(of_kernel.architecture), tree)
        for number, file in enumerate(_boot_modules(of_kernel)):
            code = file.read_bytes()
            (tree / "modules" / f"{number:02}.ko").write_bytes(
                lzma.decompress(code) if file.suffix == ".xz" else code)
        names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
        tool("cpio", "--create", "--format=newc", "--owner=0:0", "-O", folder / "initrd",
             input=names, cwd=tree)
        shutil.rmtree(tree)

    scripts = [(path.name, path.read_text()) for path in sorted(GUEST.iterdir())]
    return cached("initrd", (of_kernel.image, BOOT_MODULES, scripts), build) / "initrd"


def _disk(name, packages, suite="bookworm"):
    def build(folder):
        tool("mmdebstrap", "--variant=minbase", f"--include={','.join(packages)}",
             "--aptopt=Acquire::Retries 5", "--dpkgopt=force-unsafe-io",
             *(f"--dpkgopt=path-exclude=/usr/share/{each}/*" for each in ("doc", "locale")),
             suite, folder / "root.tar", source_line(suite), source_line(f"{suite}-backports"))
        tool("fakeroot", "sh", "-ec", f"""
            mkdir root
            tar -C root -xpf root.tar --numeric-owner --exclude='./dev/*'
            /sbin/mkfs.ext4 -q -E lazy_itable_init=0 -d root root.img {ROOT_SIZE}
            rm -rf root root.tar""", cwd=folder)

    return cached(name, (packages, ROOT_SIZE), build) / "root.img"


def root_disk():
    """Debian 12 with systemd, the bus, sshd, trace-cmd, and the libraries that we link with."""
    return _disk("root", ROOT_PACKAGES)


def desktop_disk():
    """The same with compositors, Xorg, Mesa's software renderers and programs that draw."""
    return _disk("desktop", ROOT_PACKAGES + DESKTOP_PACKAGES)


def debian_13_disk():
    return _disk("debian-13", DEBIAN_13_PACKAGES, "trixie")
