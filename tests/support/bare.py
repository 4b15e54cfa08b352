"""A root folder that holds only busybox, behind one of the real ssh servers."""
import shlex
import shutil
import subprocess
from pathlib import Path

from .client import Client
from .debian import tool
from .device_images import busybox


class BareRoot:
    """Its root is read-only. `writable` maps folders to the options of a tmpfs there."""

    def __init__(self, folder, writable, links=True):
        for name in ("bin", "dev", "proc", "sys", "root", "run", "tmp", "var/tmp", "var/lib"):
            (folder / name).mkdir(parents=True)
        folder.chmod(0o755)
        shutil.copy(busybox("amd64"), folder / "bin")
        for name in tool(str(folder / "bin/busybox"), "--list").split() if links else ["sh"]:
            if name != "busybox":
                (folder / "bin" / name).symlink_to("busybox")
        mounts = "".join(f"mount -t tmpfs -o {options} tmpfs .{path}\n"
                         for path, options in writable.items())
        # The mounts last as long as this process.
        self._holder = subprocess.Popen(["unshare", "--mount", "sh", "-ec", f"""
            mount --bind -o ro {folder} {folder}; cd {folder}
            for shared in proc sys dev; do mount --rbind /$shared $shared; done
            mount -t tmpfs -o ro tmpfs dev/shm
            {mounts}
            exec /usr/sbin/chroot . /bin/sh -c 'echo; read line'"""],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"\n"
        self.root = Path(f"/proc/{self._holder.pid}/root")
        self._shell = ["env", "-i", "PATH=/bin", "HOME=/root", shutil.which("nsenter"), "--target",
                       str(self._holder.pid), "--mount", "--root", "--wd", "/bin/sh", "-c"]

    def run(self, script):
        return tool(*self._shell, script)

    def client(self, server, folder):
        server.log_in_with({})
        with open(server.home / ".bashrc", "a") as login:
            print("exec", shlex.join(self._shell), '"$BASH_EXECUTION_STRING"', file=login)
        client = Client(folder)
        return client.using(*client.command, *server.options())

    def files(self):
        """All that is in the places where something can be written."""
        return self.run("busybox find /root /run /tmp /var -mindepth 1 ! -path /var/tmp "
                        "! -path /var/lib").split()

    def close(self):
        self._holder.communicate()
