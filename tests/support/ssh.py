"""Real ssh servers on the loopback address, for an account whose home is the test's own."""
import os
import pwd
import selectors
import shlex
import socket
import subprocess
import threading
from pathlib import Path

from .daemon import wait_for
from .debian import tool

BANNER = "Welcome\r\nringtap-link 9 is no greeting\n"


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _listens(port):
    """Without connecting, which a server would count as a failed login."""
    return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


class Wire:
    """The network between client and server. It counts what passes, and can be cut."""

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.silence = threading.Lock()  # nothing passes while it is held
        self.reset()
        threading.Thread(target=self._accept, daemon=True).start()

    def reset(self, cut_after=None):
        self.connections, self._cut_after = [], cut_after
        self.downloaded = self.uploaded = 0
        self._unnoticed = None

    def cut(self):
        self.connections[-1].shutdown(socket.SHUT_RDWR)

    def cut_unnoticed(self):
        """As after an outage: the server finds out only when it next sends something."""
        self._unnoticed = self.connections[-1]
        self.cut()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        while True:
            try:
                near, _ = self._listener.accept()
            except OSError:
                return
            self.connections.append(near)
            threading.Thread(target=self._relay, args=(near,), daemon=True).start()

    def _relay(self, near):
        with near, socket.create_connection(("127.0.0.1", self._server_port)) as far, \
                selectors.DefaultSelector() as selector:
            for source, target in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(source, selectors.EVENT_READ, target)
            try:
                while self._cut_after is None or self.downloaded + self.uploaded < self._cut_after:
                    (ready, _), *_ = selector.select()
                    if not (data := ready.fileobj.recv(16384)):
                        if near is self._unnoticed:
                            far.recv(1)
                        return
                    self.downloaded += len(data) * (ready.fileobj is far)
                    self.uploaded += len(data) * (ready.fileobj is near)
                    with self.silence:
                        ready.data.sendall(data)
            except ConnectionError:
                return


class Server:
    """`kind` is "openssh" or "dropbear"."""

    def __init__(self, kind, folder):
        self.folder, self.home = folder, folder / "home"
        (self.home / ".ssh").mkdir(parents=True, mode=0o700)
        self.home.chmod(0o700)
        self.user = pwd.getpwuid(os.getuid()).pw_name
        # nss_wrapper shows the server these accounts in place of the machine's.
        (folder / "passwd").write_text(
            f"{self.user}:x:{os.getuid()}:{os.getgid()}::{self.home}:/bin/bash\n"
            "sshd:x:65534:65534::/run/sshd:/bin/false\n")
        (folder / "group").write_text(f"{self.user}:x:{os.getgid()}:\n")
        self._make_keys()
        port = _free_port()
        self._process = subprocess.Popen(
            self._openssh(port) if kind == "openssh" else self._dropbear(port),
            stdin=subprocess.DEVNULL, stderr=(folder / "log").open("w"),
            env={"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": folder / "passwd",
                 "NSS_WRAPPER_GROUP": folder / "group"})
        wait_for(lambda: _listens(port) or self._process.poll() is not None)
        assert self._process.poll() is None, (folder / "log").read_text()
        self.wire = Wire(port)
        (folder / "config").write_text(f"""Host device
            HostName 127.0.0.1
            Port {self.wire.port}
            IdentityFile {folder}/key
            IdentitiesOnly yes
            IdentityAgent none
            BatchMode yes
            KexAlgorithms curve25519-sha256
            StrictHostKeyChecking no
            UserKnownHostsFile /dev/null
            LogLevel ERROR\n""")
        self.log_in_with({})
        assert tool(*self.ssh_command(), "device", "echo $HOME") == \
            f"{BANNER}{self.home}\n".replace("\r", "")

    def _make_keys(self):
        for name in ("key", "host_key"):
            tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name)
            tool("dropbearconvert", "openssh", "dropbear", self.folder / name,
                 self.folder / f"{name}.dropbear")
        (self.home / ".ssh/authorized_keys").write_text((self.folder / "key.pub").read_text())

    def _openssh(self, port):
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        return ["/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", self.folder / "host_key",
                f"-oListenAddress=127.0.0.1:{port}", "-oPidFile=none", "-oStrictModes=no",
                "-oAuthenticationMethods=publickey", "-oDisableForwarding=yes"]

    def _dropbear(self, port):
        return ["/usr/sbin/dropbear", "-FEsjk", "-r", self.folder / "host_key.dropbear",
                "-p", f"127.0.0.1:{port}", "-P", self.folder / "pid"]

    def log_in_with(self, environment):
        """Sets what the shell exports, after it has printed its banner."""
        (self.home / ".bashrc").write_text(f"printf %s {shlex.quote(BANNER)}\n" + "".join(
            f"export {name}={shlex.quote(str(value))}\n" for name, value in environment.items()))
        self.wire.reset()

    def ssh_command(self):
        return ["ssh", "-F", str(self.folder / "config")]

    def options(self, client="openssh"):
        """ringtap's options for reaching it with that kind of client."""
        if client == "openssh":
            return ["--ssh", "device", "--ssh-command", shlex.join(self.ssh_command())]
        return ["--ssh", "127.0.0.1", "--ssh-command",
                f"dbclient -y -y -p {self.wire.port} -i {self.folder}/key.dropbear"]

    def close(self):
        self.wire.close()
        self._process.terminate()
        self._process.wait()
