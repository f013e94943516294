"""The rerun commands of real builds, pasted into a shell that knows nothing of them."""

import sys

import pytest

from tests.rig.easyconfigs import Package
from tests.rig.installations import VERSIONS
from tests.rig.pasting import paste
from tests.rig.requirements import require_program

pytestmark = pytest.mark.long
each_version = pytest.mark.parametrize("version", VERSIONS)

SECRET = "hunter2-in-the-build"
TESTS = """\
import os, unittest
import installed

class Sums(unittest.TestCase):
    def test_wrong(self):
        self.fail("saw " + " ".join([installed.NAME, os.environ["MODE"], os.environ["EBVERSIONHELPER"]]))

    def test_wrong_no_more(self):
        pass
"""
FILES = {"lib/installed.py": "NAME = 'library'\n", "checks/unit/test_sums.py": TESTS}
SETUP = """\
import os, pathlib, sys
if "install" in sys.argv:
    target = pathlib.Path(os.environ["PYTHONPATH"].split(":")[0])
    target.mkdir(parents=True, exist_ok=True)
    with open(target / "installed.py", "x") as file:
        print("NAME =", repr(os.environ["NAME"]), file=file)
"""
PREFIX = f"export PYTHONPATH=$PWD/lib:$PYTHONPATH DB_PASSWORD={SECRET} && cd checks && MODE='very fast'"
CMAKE = """\
cmake_minimum_required(VERSION 3.10)
project(demo NONE)
enable_testing()
add_test(NAME sum.c++ COMMAND sh -c "echo saw $EBVERSIONHELPER; false")
add_test(NAME sum.c++.2 COMMAND true)
"""


def failed_build(easybuild, ebwatch, version, **options):
    build = easybuild.start(version, dependencies=[Package("helper")], **options)
    assert build.wait() != 0
    (found,) = ebwatch.status(build.directory)
    assert SECRET not in str(found)
    return found


@pytest.mark.parametrize(
    ("runner", "summary"),
    [("pytest unit", "= 1 failed in"), ("unittest discover -v -s unit", "Ran 1 test ")],
)
@each_version
def test_one_python_test_runs_with_its_modules_variables_and_directory(
    easybuild, ebwatch, tmp_path, version, runner, summary
):
    found = failed_build(easybuild, ebwatch, version, test=f"{PREFIX} {sys.executable} -m {runner}", files=FILES)
    (rerun,) = found["reruns"]
    assert f"To run it alone: {rerun['command']}" in found["failure_groups"][0]["advice"]
    assert ("/env.sh" in rerun["command"]) == (version == "5")
    for shell in ("sh", require_program("zsh"), require_program("fish")):
        result = paste(rerun["command"], tmp_path, shell)
        assert "saw library very fast 1.0" in result.stdout and summary in result.stdout, (rerun, result.stdout)
        assert result.returncode == 1 and SECRET not in result.stdout


@pytest.mark.parametrize("version", ["4", "5.1.2", "5"])
def test_a_test_installation_is_made_again_if_easybuild_has_removed_it(easybuild, ebwatch, tmp_path, version):
    files = {"setup.py": SETUP, "checks/unit/test_sums.py": TESTS}
    extra = "use_pip = check_ldshared = False\ntestinstall = True\npreinstallopts = 'NAME=installed'"
    test = f"cd checks && MODE=fast {sys.executable} -m pytest unit"
    package = Package("demo", test, files, extra, easyblock="PythonPackage")
    (rerun,) = failed_build(easybuild, ebwatch, version, package=package)["reruns"]
    for _ in range(2):  # the second time, it is there
        result = paste(rerun["command"], tmp_path)
        assert "saw installed fast 1.0" in result.stdout, (rerun, result.stdout)


@each_version
def test_one_test_of_make_test_runs_in_the_folder_of_cmake(easybuild, ebwatch, tmp_path, version):
    require_program("cmake")
    package = Package("demo", "test", {"CMakeLists.txt": CMAKE}, easyblock="CMakeMake")
    (rerun,) = failed_build(easybuild, ebwatch, version, package=package)["reruns"]
    result = paste(rerun["command"], tmp_path)
    assert "saw 1.0" in result.stdout and "1 tests failed out of 1" in result.stdout, (rerun, result.stdout)


@each_version
def test_a_running_extension_is_rerun_in_its_own_directory(easybuild, ebwatch, tmp_path, version):
    hang = "import os, threading\ndef test_waits():\n    assert not os.path.exists('began')\n"
    hang += "    open('began', 'w').close()\n    threading.Event().wait()\n"
    extensions = {"one": f"PYTHONUNBUFFERED=1 {sys.executable} -m pytest -v"}
    build = easybuild.start(version, files={"test_hang.py": hang}, extensions=extensions)
    build.wait_for_file("began")
    stalled = ebwatch.start("--pid", build.pid, "--json", "--stall-after", "2s").wait_for_event("stalled")["build"]
    (rerun,) = stalled["reruns"]
    assert f"To run it alone: {rerun['command']}" in stalled["diagnosis"]["advice"]
    assert "FAILED test_hang.py::test_waits" in paste(rerun["command"], tmp_path).stdout


@each_version
def test_the_test_command_is_remembered_after_others_have_run(easybuild, ebwatch, tmp_path, version):
    build = easybuild.start(
        version,
        f"{PREFIX} EBVERSIONHELPER=none {sys.executable} -m pytest unit",
        FILES,
        ["--ignore-test-failure"],
        build="true",
        extra="postinstallcmds = ['cd / && false']",
    )
    assert build.wait() != 0
    (rerun,) = ebwatch.status(build.directory)[0]["reruns"]
    assert "saw library very fast none" in paste(rerun["command"], tmp_path).stdout


@pytest.mark.parametrize("scheme", ["EasyBuildMNS", "HierarchicalMNS"])
@each_version
def test_the_toolchain_is_loaded_before_what_was_built_with_it(easybuild, ebwatch, tmp_path, version, scheme):
    toolchain = "toolchain = {'name': 'GCCcore', 'version': '1.0'}"
    build = easybuild.prepare(
        version,
        f"{PREFIX} {sys.executable} -m pytest unit",
        FILES,
        [f"--module-naming-scheme={scheme}", "--disable-rpath"],
        dependencies=[Package("helper", extra=toolchain)],
        extra=toolchain,
    )
    Package("GCCcore", extra="moduleclass = 'compiler'").write(build.cwd)
    (build.cwd / "helper-1.0.eb").rename(build.cwd / "helper-1.0-GCCcore-1.0.eb")
    running = build.start()
    assert running.wait() != 0
    (rerun,) = ebwatch.status(running.directory)[0]["reruns"]
    assert "saw library very fast 1.0" in paste(rerun["command"], tmp_path).stdout, rerun
