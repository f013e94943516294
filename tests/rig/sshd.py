"""A real OpenSSH server on loopback, and an `ssh` that leads only there, with all their files in one directory."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess

import psutil

from tests.rig.processes import OWNER_VARIABLE, BackgroundProcess, environment_with, read_text
from tests.rig.requirements import unavailable
from tests.rig.waiting import wait_for

BANNER = "Welcome to the test cluster. Authorised use only."
PASSED_ON = ("XDG_STATE_HOME", "XDG_CONFIG_HOME", OWNER_VARIABLE)

# Without PAM and terminals, a login leaves no record on the machine.
_SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey "{root}/host_key"
AuthorizedKeysFile "{root}/user_key.pub"
Banner "{root}/banner"
PidFile none
StrictModes no
UsePAM no
AuthenticationMethods publickey
PermitRootLogin prohibit-password
PermitUserRC no
PermitTTY no
DisableForwarding yes
MaxStartups 500
SetEnv {variables}
"""

# The first value wins. A name that is not listed is refused too, so that no test can leave loopback.
_CLIENT = """\
Host node*
    Port {port}
    IdentityFile "{root}/user_key"
Host stranger
    Port {port}
    IdentityFile "{root}/stranger_key"
Host *
    HostName 127.0.0.1
    Port {closed_port}
    User {user}
    IdentitiesOnly yes
    IdentityAgent none
    HostKeyAlias rig
    UserKnownHostsFile "{root}/known_hosts"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
"""


class Sshd:
    """`bin` holds the `ssh` for which `node*` logs in, `stranger` has no valid key, and `refused` finds no server."""

    def __init__(self, root):
        search_path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        self._programs = {name: shutil.which(name, path=search_path) for name in ("sshd", "ssh", "ssh-keygen")}
        if missing := [name for name, path in self._programs.items() if not path]:
            unavailable(f"{missing[0]} is not installed: install openssh-server and openssh-client")
        self.root, self.bin, self.home = root, root / "bin", root / "home"
        self._listener = None
        # Bound but not listening: it refuses connections, and nothing else can take the port.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._write_files()

    def start(self):
        assert self._listener is None, "sshd is already running"
        log = self.root / "sshd.log"
        log.write_text("")
        argv = [self._programs["sshd"], "-D", "-e", "-f", self.root / "sshd_config"]
        try:
            if os.geteuid() == 0:
                os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
            self._listener = BackgroundProcess(argv, environment_with({}), self.root, log, log)
            self._listener.wait_until(lambda: "Server listening" in read_text(log), "sshd to listen", timeout=30)
        except (AssertionError, OSError) as error:
            unavailable(f"sshd does not start here: {error}\n{read_text(log)[-1500:]}")

    def sessions(self):
        """The live processes below the listener: sshd's own for each connection, and what they run."""
        if self._listener is None or not self._listener.running:
            return []
        return [one for one in psutil.Process(self._listener.pid).children(recursive=True) if _is_alive(one)]

    def stop(self):
        """Like a node that goes down: the sessions end too."""
        if self._listener is None:
            return
        if self._listener.running:
            psutil.Process(self._listener.pid).suspend()  # or it could accept a session that is not on the list
        doomed = self.sessions()
        self._listener.kill()
        for process in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._listener.wait()
        self._listener = None
        wait_for(lambda: not any(map(_is_alive, doomed)), message="the sessions to end")

    def close(self):
        self.stop()
        self._closed.close()

    def _write_files(self):
        root = self.root
        self.bin.mkdir()
        self.home.mkdir()
        for key in ("host_key", "user_key", "stranger_key"):
            keygen = [self._programs["ssh-keygen"], "-q", "-t", "ed25519", "-N", "", "-f", root / key]
            subprocess.run(keygen, stdin=subprocess.DEVNULL, check=True, timeout=30)
        (root / "known_hosts").write_text("rig " + (root / "host_key.pub").read_text())
        (root / "banner").write_text(BANNER + "\n")
        # A private HOME keeps the developer's shell start-up files out of the session.
        passed = {"HOME": self.home, **{name: os.environ[name] for name in PASSED_ON}}
        variables = " ".join(f'"{name}={value}"' for name, value in passed.items())
        (root / "sshd_config").write_text(_SERVER.format(root=root, port=self.port, variables=variables))
        (root / "ssh_config").write_text(
            _CLIENT.format(root=root, port=self.port, closed_port=self._closed.getsockname()[1], user=getpass.getuser())
        )
        wrapper = self.bin / "ssh"
        command = shlex.join([self._programs["ssh"], "-F", str(root / "ssh_config")])
        wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        wrapper.chmod(0o755)


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
