"""Run a command without the rights that root has."""

import os
import shutil
import subprocess

import psutil

from ebwatch.system.stacks import find_py_spy
from tests.rig import unavailable


def without_privileges():
    """A prefix under which file modes and ownership count, even for root."""
    if os.geteuid() != 0:
        return []
    if shutil.which("setpriv") is None:
        unavailable("setpriv (util-linux) is needed to drop root's rights")
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def in_mount_namespace(script):
    """A prefix that runs shell commands in a new mount namespace, and then the command."""
    unshare = ["unshare", "--mount"] if os.geteuid() == 0 else ["unshare", "--mount", "--map-root-user"]
    if shutil.which("unshare") is None or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("mount namespaces cannot be made here")
    return [*unshare, "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def without_ptrace(pid, tmp_path):
    """A prefix under which `mem` and `syscall` of a process and its descendants are denied, as Yama denies them."""
    if os.geteuid() != 0:
        unavailable("only root can mask files in /proc and still see the build")
    denied = tmp_path / "denied"
    denied.touch(mode=0)
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    files = " ".join(
        f"/proc/{one.pid}/{task}{name}" for one in processes for task in ("", "task/*/") for name in ("mem", "syscall")
    )
    # py-spy does not go through those files.
    script = f"for file in {files} {find_py_spy() or ''}; do mount --bind {denied} $file || true; done"
    return [*in_mount_namespace(script), "setpriv", "--bounding-set=-dac_override,-dac_read_search"]
