"""Find Lmod and the EasyBuild environments that scripts/setup-easybuild.sh made."""

import os
import shutil
from pathlib import Path

from tests.rig.requirements import unavailable

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
VERSIONS = ("4", "5")
PYTHONS = ("3.6", "3.9", "3.11", "newest")
_ROWS = [line.split() for line in (ROOT / "scripts/easybuild-releases.txt").read_text().splitlines() if line[0] != "#"]
RELEASES = tuple(release for release, _, _ in _ROWS)
# One for each wording of the log, or all under `make test-releases`.
RELEASES_TO_TEST = (
    *(release for release, _, when in _ROWS if when == "always" or os.environ.get("ALL_RELEASES")),
    *VERSIONS,
)


def lmod_directory():
    lmod = shutil.which("lmod") or shutil.which("lmod", path="/usr/share/lmod/lmod/libexec")
    if not lmod:
        unavailable("Lmod is not installed: install the `lmod` package, or put `lmod` on PATH")
    return Path(lmod).parent


def easybuild_bin_directory(version, python=None):
    """`version` is one of VERSIONS, on any of PYTHONS, or one of RELEASES, each of which has its own Python."""
    if version in RELEASES and python is None:
        environment = TOOLS / f"easybuild-{version}"
        if not (environment / ".ready").exists():
            unavailable(f"EasyBuild {version} is not set up: install micromamba, run `make tools ALL_RELEASES=1`")
        return environment / "bin"
    if version not in VERSIONS or python not in (None, *PYTHONS):
        raise ValueError(f"version must be one of {RELEASES}, or one of {VERSIONS} with python None or in {PYTHONS}")
    environment = TOOLS / f"easybuild-{version}-{python or 'default'}"
    if not (environment / ".ready").exists():
        if python:
            unavailable(f"EasyBuild {version} on Python {python} is not set up: install micromamba, run `make tools`")
        unavailable(f"EasyBuild {version} is not set up: run `make tools`")
    return environment / "bin"
