"""The archive that `make bundle` wrote, and nodes on which it has to work."""

import os
import platform
import pwd
import subprocess
from pathlib import Path

from ebwatch import __version__
from tests.rig.command import Ebwatch
from tests.rig.installations import ROOT, TOOLS
from tests.rig.requirements import require_program, unavailable

ARCHIVE = ROOT / "dist" / f"ebwatch-{__version__}-linux-{platform.machine()}.tar.gz"
EASYCONFIG = ROOT / "dist" / f"ebwatch-{__version__}.eb"
# Not all of /usr, where other software keeps Pythons of its own.
_SYSTEM = (
    *("etc", "sys", "bin", "lib", "lib64", "usr/bin", "usr/share"),
    *("usr/lib64", "usr/lib/*-linux-gnu", "usr/lib/locale", "usr/lib/lmod"),
)


def unpack(directory):
    """Returns the archive's folder."""
    if not ARCHIVE.exists():
        unavailable(f"{ARCHIVE} is missing: run `make bundle`")
    subprocess.run(["tar", "-xzf", ARCHIVE, "-C", directory], check=True)
    (folder,) = directory.iterdir()
    return folder


class BundledEbwatch(Ebwatch):
    """Runs the archive's command through a symbolic link."""

    def __init__(self, root, folder):
        super().__init__(root)
        self._link = root / "ebwatch"
        self._link.symlink_to(folder / "bin/ebwatch")

    def argv(self, *args, prefix=()):
        return [str(word) for word in [*prefix, self._link, *args]]


def foreign_python(directory):
    """Variables that stop any Python which heeds them."""
    (directory / "python").mkdir()
    for name in ("sitecustomize", "encodings", "json", "yaml", "psutil", "textual", "ebwatch"):
        (directory / "python" / f"{name}.py").write_text("import os; os._exit(99)\n")
    return {"PYTHONPATH": str(directory / "python"), "PYTHONHOME": str(directory / "python")}


def broken_libraries(directory):
    """A variable that stops any program which takes one of the libraries of a Python from it."""
    (directory / "lib").mkdir()
    for name in ("z.so.1", "ssl.so.3", "crypto.so.3", "ffi.so.8", "bz2.so.1.0", "lzma.so.5", "expat.so.1"):
        (directory / "lib" / f"lib{name}").write_text("This is no library.\n" * 10)
    return {"LD_LIBRARY_PATH": str(directory / "lib")}


def old_node(home, folder, easybuild=None):
    """A prefix for an ordinary user on a node with no network, where the archive's `folder` is read-only.

    The node has no Python, unless it has `easybuild`, the bin directory of an EasyBuild on Python 3.6.
    """
    if os.geteuid() != 0:
        unavailable("only root can set up a node and then become another user")
    command = [require_program("bwrap"), "--unshare-net", "--dev", "/dev", "--bind", "/proc", "/proc"]
    command += ["--perms", "1777", "--dir", "/tmp"]
    visible = [*(path for pattern in _SYSTEM for path in Path("/").glob(pattern)), folder]
    if easybuild:
        tools = (easybuild.parent, TOOLS / "python-3.6")
        visible += {spelling for path in tools for spelling in (path, path.resolve())}
    for parent in sorted({parent for path in [*visible, home] for parent in path.parents}):
        command += ["--dir", parent]  # or bwrap would make it for root alone
    for path in visible:
        command += ["--symlink", os.readlink(path), path] if path.is_symlink() else ["--ro-bind", path, path]
    command += ["--bind", home, home]
    for python in {path.resolve() for path in Path("/usr/bin").glob("python*")}:
        command += ["--ro-bind", "/dev/null", python]

    user = pwd.getpwnam("nobody")
    subprocess.run(["chown", "-Rh", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
    switch = ["setpriv", "--inh-caps=-all", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    return [str(word) for word in [*command, *switch, "env", f"HOME={home}", "USER=nobody"]]
