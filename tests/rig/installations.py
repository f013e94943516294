"""Find Lmod and the EasyBuild environments that scripts/setup-easybuild.sh made."""

import shutil
from pathlib import Path

from tests.rig.requirements import unavailable

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
VERSIONS = ("4", "5")
PYTHONS = ("3.6", "3.9", "3.11", "newest")


def lmod_directory():
    lmod = shutil.which("lmod") or shutil.which("lmod", path="/usr/share/lmod/lmod/libexec")
    if not lmod:
        unavailable("Lmod is not installed: install the `lmod` package, or put `lmod` on PATH")
    return Path(lmod).parent


def easybuild_bin_directory(version, python=None):
    if version not in VERSIONS or python not in (None, *PYTHONS):
        raise ValueError(f"version must be one of {VERSIONS}, and python None or one of {PYTHONS}")
    environment = TOOLS / f"easybuild-{version}-{python or 'default'}"
    if not (environment / ".ready").exists():
        if python:
            unavailable(f"EasyBuild {version} on Python {python} is not set up: install micromamba, run `make tools`")
        unavailable(f"EasyBuild {version} is not set up: run `make tools`")
    return environment / "bin"
