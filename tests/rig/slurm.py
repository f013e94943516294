"""A real Slurm of one node on loopback, with all its files below one temporary directory."""

import contextlib
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.rig.processes import BackgroundProcess, environment_with, read_text
from tests.rig.requirements import unavailable
from tests.rig.waiting import wait_for

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "scancel", "sinfo", "squeue", "srun")
CPUS = 2

# config_overrides lets the node have its CPUs on any machine. CR_CPU leaves memory out, so that jobs share the node.
# FirstJobId keeps apart the jobs of several such Slurms on one machine.
_CONFIG = """\
ClusterName=rig
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
FirstJobId={controller_port}00
AuthType=auth/munge
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
SlurmdLogFile={root}/steps.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs={cpus} State=UNKNOWN
PartitionName=rig Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


class Slurm:
    """`env` is what a client must add to its environment, and `node` is the name of the only node."""

    def __init__(self):
        search_path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        self._programs = {name: shutil.which(name, path=search_path) for name in PROGRAMS}
        if missing := [name for name, path in self._programs.items() if not path]:
            unavailable(f"{missing[0]} is not installed: install slurmctld, slurmd, slurm-client and munge")
        if os.geteuid() != 0:
            unavailable("The private Slurm needs root")
        if not _is_loopback(socket.gethostname()):
            unavailable("Slurm listens on the address of the host's name, which is not loopback here")
        self.node = socket.gethostname().partition(".")[0]
        # Not below tmp_path, which can be longer than a socket's name may be.
        self.root = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.env = {"SLURM_CONF": str(self.root / "slurm.conf")}
        self._daemons = []

    def start(self):
        root = self.root
        root.chmod(0o755)  # munged wants its socket within everyone's reach
        (root / "state").mkdir()
        (root / "spool").mkdir()
        key = root / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        controller_port, node_port = _free_ports(2)
        (root / "slurm.conf").write_text(
            _CONFIG.format(host=self.node, root=root, controller_port=controller_port, node_port=node_port, cpus=CPUS)
        )
        munge_files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed")]
        try:
            self._launch(
                "munged", ["--foreground", f"--socket={root}/munge.socket", *munge_files], (root / "munge.pid").exists
            )
            # A client that finds no controller waits for whole seconds before it tries again.
            self._launch("slurmctld", ["-D"], lambda: _listens(self._daemons[-1].pid))
            self._launch("slurmd", ["-D", "-N", self.node], lambda: self.run("sinfo", "-h", "-o", "%T") == "idle")
        except AssertionError as error:
            unavailable(f"Slurm does not start here: {error}\n{self.describe()}")

    def run(self, program, *args, env=None, cwd=None, timeout=60):
        """Run a client, and return its stdout. `env`, if given, is the whole environment, such as a build's."""
        result = subprocess.run(
            [self._programs.get(program, program), *map(str, args)],
            env=environment_with(self.env, base=env),
            cwd=cwd or self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert result.returncode == 0, f"{program}: exit status {result.returncode}\n{result.stderr}"
        return result.stdout.strip()

    def submit(self, *args, env=None, cwd=None):
        """Take sbatch's arguments, and return the job's id."""
        return self.run("sbatch", "--parsable", *args, env=env, cwd=cwd)

    def state(self, job):
        return self.run("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")

    def wait_for_state(self, job, state, timeout=60):
        """`state` is as squeue spells it: RUNNING, COMPLETED, FAILED, CANCELLED."""
        wait_for(
            lambda: self.state(job) == state,
            timeout,
            lambda: f"job {job} to be {state}; it is {self.state(job)}\n{self.describe()}",
        )

    def describe(self):
        return "\n".join(f"{path.name}:\n{read_text(path)[-1500:]}" for path in sorted(self.root.glob("*.log")))

    def close(self):
        """End the jobs too: slurmstepd detaches from slurmd, so it is found by the sockets that it holds here."""
        for daemon in self._daemons:
            daemon.kill()
            daemon.wait()
        spool, doomed = str(self.root / "spool"), []
        for pid in {one.pid for one in psutil.net_connections("unix") if one.pid and one.laddr.startswith(spool)}:
            with contextlib.suppress(psutil.NoSuchProcess):
                step = psutil.Process(pid)
                doomed += [*step.children(recursive=True), step]
        for process in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(self.root, ignore_errors=True)

    def _launch(self, name, options, ready):
        log = self.root / f"{name}.log"
        daemon = BackgroundProcess([self._programs[name], *options], environment_with(self.env), self.root, log, log)
        self._daemons.append(daemon)
        daemon.wait_until(ready, f"{name} to be ready", timeout=30)


def _is_loopback(host):
    try:
        return ipaddress.ip_address(socket.gethostbyname(host)).is_loopback
    except OSError:
        return False


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _listens(pid):
    return any(one.pid == pid and one.status == psutil.CONN_LISTEN for one in psutil.net_connections("tcp"))
