"""Real EasyBuild on Python 3.6 installs the archive as a module, and then builds under its `ebwatch run`."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from ebwatch import __version__
from tests.rig.bundle import EASYCONFIG
from tests.rig.installations import lmod_directory

pytestmark = pytest.mark.bundle


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("version", ["5", pytest.param("4", marks=pytest.mark.bundle_long)])
def test_the_module_adds_only_ebwatch_and_eb_runs_under_it(version, easybuild):
    build = easybuild.prepare(version, test="echo 'test_one (m.T) ... ok'", python="3.6")
    install = [str(EASYCONFIG) if word == str(build.easyconfig) else word for word in build.argv]
    installed = subprocess.run([*install, "--enforce-checksums"], env=build.env, cwd=build.cwd, capture_output=True)
    assert installed.returncode == 0, installed

    def with_module(command):
        lmod = lmod_directory() / "lmod"
        script = f'eval "$({lmod} bash load ebwatch/{__version__})" && {command}'
        environment = {**build.env, "MODULEPATH": str(build.prefix / "modules/all"), "LMOD_CMD": str(lmod)}
        result = subprocess.run(["bash", "-c", script], env=environment, cwd=build.cwd, capture_output=True, text=True)
        assert result.returncode == 0, result
        return result.stdout

    loaded = dict(entry.split("=", 1) for entry in with_module("env -0").split("\0") if entry)
    (added,) = set(loaded["PATH"].split(":")) - set(build.env["PATH"].split(":"))
    assert os.listdir(added) == ["ebwatch"]
    for name in ("PYTHONPATH", "PYTHONHOME", "EBPYTHONPREFIXES", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH"):
        assert loaded.get(name) == build.env.get(name), name

    events = with_module(f"ebwatch run --json -- eb {shlex.join(build.argv[1:])}").splitlines()
    ending = json.loads(events[-1])
    assert (ending["event"], ending["build"]["easyconfig"]) == ("succeeded", "minitorch/1.0")
    assert (build.install_dir / "README").exists()
    shutil.rmtree(build.prefix / "software/ebwatch")
