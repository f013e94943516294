"""Run a command without the rights that root has."""

import os
import pwd
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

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


def as_ordinary_user(home, needed):
    """A prefix under which root becomes `nobody`, who is given the directory `home` and can reach those in `needed`.

    A needed directory may lie in a closed one, as a Python in /root does. The command then gets a mount namespace in
    which an empty directory covers the closed one, and holds only what is needed. No file's mode is changed.
    """
    if os.geteuid() != 0:
        return []
    user = pwd.getpwnam("nobody")
    os.chown(home, user.pw_uid, user.pw_gid)
    switch = [*without_privileges(), f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    paths = {Path(spell(path)) for path in needed for spell in (os.path.abspath, os.path.realpath)}
    hidden = {}
    for path in sorted(path for path in paths if paths.isdisjoint(path.parents)):
        closed = [parent for parent in path.parents if not parent.stat().st_mode & stat.S_IXOTH]
        if closed:
            hidden.setdefault(closed[-1], []).append(path)
    if not hidden:
        return switch
    cover = home / "cover"
    cover.mkdir()
    commands = [["umask", "022"]]
    for closed, inside in hidden.items():
        commands.append(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", cover])
        for path in inside:
            target = cover / path.relative_to(closed)
            commands += [["mkdir", "-p", target], ["mount", "--rbind", path, target]]
        commands.append(["mount", "--no-mtab", "--move", cover, closed])
    return [*in_mount_namespace("\n".join(shlex.join(map(str, words)) for words in commands)), *switch]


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
