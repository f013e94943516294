"""The entry point: put ebwatch's own libraries first before any of them is imported."""

import gc
import os
import site
import sys


def _prefer_own_libraries() -> None:
    """Move what loaded modules added to the search path behind the installation.

    `python -I` would do it too, but it breaks `pip install --user` and installs that are themselves a module.
    The environment stays as it is, since `ebwatch run` hands it to the build.
    """
    standard = os.path.dirname(os.__file__)
    installation = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    site_packages = {*site.getsitepackages(), site.getusersitepackages()}

    def rank(entry: str) -> int:
        if entry in (standard, os.path.join(standard, "lib-dynload")):
            return 0
        if entry == installation:
            return 1
        return 2 if entry in site_packages else 3

    sys.path.sort(key=rank)


def _restore_locale_variable() -> None:
    """Python sets LC_CTYPE if it starts in the C locale. The programs that ebwatch starts get the caller's."""
    try:
        with open("/proc/self/environ", "rb") as file:
            given = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
    except OSError:
        return
    if given:
        os.environb[b"LC_CTYPE"] = given[0].partition(b"=")[2]
    else:
        os.environ.pop("LC_CTYPE", None)


def main() -> int:
    _prefer_own_libraries()
    _restore_locale_variable()
    gc.disable()  # what an import makes is there to stay, so searching it for garbage only delays the start
    from ebwatch.cli.main import main as run

    status = run(sys.argv[1:])
    gc.freeze()  # or Python searches all objects for garbage as it exits
    return status
