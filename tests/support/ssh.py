"""OpenSSH's server on the loopback address, and a client for where OpenSSH's does not run.

python ssh.py FOLDER PORT COMMAND...   runs the command on that server, through Paramiko
"""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from pathlib import Path
from typing import NamedTuple

SSHD = "/usr/sbin/sshd"


class Server(NamedTuple):
    folder: Path  # holds the keys, and the log
    port: int

    @property
    def worker(self):
        return shlex.quote(shutil.which("residgrade", path=sysconfig.get_path("scripts")))

    @property
    def via(self):
        """The value of --via that reaches it."""
        keys = f"-i {self.folder}/user -o UserKnownHostsFile={self.folder}/known"
        return f"ssh -F none {keys} -p {self.port} 127.0.0.1 {self.worker}"


@contextlib.contextmanager
def ssh_server(folder):
    """It admits one key, which is made here, in ``folder``."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
    )
    with contextlib.suppress(PermissionError):
        Path("/run/sshd").mkdir(exist_ok=True)  # which it insists on, if run as root
    (log := folder / "log").touch()
    with subprocess.Popen([SSHD, "-D", "-E", log, "-f", folder / "sshd.conf"]) as server:
        try:
            while "Server listening" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield Server(folder, port)
        finally:
            server.terminate()


def run_there(folder, port, *command):
    import paramiko

    client = paramiko.SSHClient()
    client.load_host_keys(f"{folder}/known")
    only_this_key = {"key_filename": f"{folder}/user", "allow_agent": False, "look_for_keys": False}
    client.connect("127.0.0.1", int(port), getpass.getuser(), **only_this_key)
    channel = client.get_transport().open_session()
    channel.exec_command(shlex.join(command))

    def send():
        while data := os.read(sys.stdin.fileno(), 65536):
            channel.sendall(data)
        channel.shutdown_write()

    def receive(read, stream):
        while data := read(65536):
            stream.buffer.write(data)
            stream.buffer.flush()

    threading.Thread(target=send, daemon=True).start()
    threading.Thread(target=receive, args=(channel.recv_stderr, sys.stderr), daemon=True).start()
    receive(channel.recv, sys.stdout)
    return channel.recv_exit_status()


if __name__ == "__main__":
    os._exit(run_there(*sys.argv[1:]))  # without waiting for the thread that reads the input
