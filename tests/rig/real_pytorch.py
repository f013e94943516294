"""Run PyTorch's real run_test.py under the real easyblock, without compiling. See scripts/setup-pytorch.sh.

    build = pytorch.start("test_pass", "test_fail", max_failed_tests=0)
    truth = pytorch.truth(build)

Each process of a suite costs about four seconds, and a test that always fails starts three or four.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.rig.easyconfigs import Package
from tests.rig.installations import ROOT, TOOLS, easybuild_bin_directory
from tests.rig.processes import read_text
from tests.rig.requirements import unavailable

NEW, OLD = VERSIONS = ("2.8.0", "2.1.2")
EASYBUILD = {NEW: "5", OLD: "4"}
SUITES = ROOT / "tests/real_pytorch/suites"
# For `wait_until`, on a machine that is busy with other builds.
TIMEOUT = 900

# As in easybuild-easyconfigs, where the first is that of 2.9.1.
RUNTEST = {
    NEW: " TORCH_DISABLE_ADDR2LINE=1 PYTEST_ADDOPTS=--full-trace PYTHONUNBUFFERED=1 %(python)s test/run_test.py"
    " --continue-through-error --pipe-logs --verbose %(excluded_tests)s",
    OLD: "cd test && PYTHONUNBUFFERED=1 %(python)s run_test.py --continue-through-error  --verbose %(excluded_tests)s",
}
HANDLERS = {"distributed/test_backends": "test_distributed", "distributed/test_subprocess": "run_test_with_subprocess"}

_SETUP = """\
import sys
from pathlib import Path

if "install" in sys.argv:
    prefix = next(word for word in sys.argv if word.startswith("--prefix=")).partition("=")[2]
    target = Path(prefix, "lib/python3.11/site-packages")
    target.mkdir(parents=True, exist_ok=True)
    for package in Path(sys.prefix, "lib/python3.11/built").iterdir():
        (target / package.name).symlink_to(package)
"""

_PYTEST_INI = """\
[pytest]
addopts = -rEfX --tb=native --capture=sys -p no:warnings --assert=plain {}
junit_logging_reruns = all
markers = serial
"""

# The easyblock's configure step insists on a BLAS library.
_PYTHON_MODULE = """\
prepend_path("PATH", "{root}/bin")
setenv("EBROOTPYTHON", "{root}")
setenv("EBVERSIONPYTHON", "3.11")
setenv("EBROOTOPENBLAS", "{root}")
"""

_READ_REPORTS = """\
import json, pathlib, sys
from easybuild.easyblocks.pytorch import get_test_results
suites = get_test_results(pathlib.Path(sys.argv[1]))
print(json.dumps({name: {test.name: test.state.value for test in suite.get_tests()} for name, suite in suites.items()}))
"""


@dataclass
class Truth:
    """What EasyBuild made of a build. The counts are None where the easyblock logged none."""

    status: int
    failed: int | None
    total: int | None
    # {suite: {"Class.test": "success", "failure", "error" or "skipped"}}; empty on EasyBuild 4, which has no XML.
    results: dict[str, dict[str, str]]
    log: Path


class RealPyTorch:
    """Makes builds of PyTorch that run some of the suites in tests/real_pytorch/suites."""

    def __init__(self, easybuild, env=None):
        self._easybuild = easybuild
        self._env = env or {}

    def prepare(
        self,
        *suites,
        version=NEW,
        max_failed_tests=None,
        excluded_tests=None,
        hooks=None,
        extra="",
        files=None,
        runtest=None,
        patched=True,
        args=(),
        env=None,
    ):
        """Write a build's files without starting it.

        suites: such as "test_fail" or "distributed/test_hang_gloo"
        max_failed_tests, excluded_tests: the easyconfig's parameters, which None leaves out
        hooks: the text of a hooks file
        extra: further lines of the easyconfig
        files: further source files, such as {"test/test_mine.py": text}
        patched: whether 2.8 prints what it does with EasyBuild's patches for later releases
        args, env: as for EasyBuild.prepare
        """
        root = _installation(version)
        parameters = {
            "dependencies": [("Python", "3.11")],
            "use_pip": False,
            "skipsteps": ["install", "sanitycheck"],
            "max_failed_tests": max_failed_tests,
            "excluded_tests": excluded_tests,
        }
        lines = [f"{name} = {value!r}" for name, value in parameters.items() if value is not None]
        package = Package(
            "PyTorch",
            runtest or RUNTEST[version],
            {**_source(version, suites, patched), **(files or {})},
            "\n".join([*lines, extra]),
            version=version,
            easyblock="EB_PyTorch",
        )
        # With CI set, PyTorch's runner would fetch test times and report results over the network.
        outer = dict.fromkeys(name for name in os.environ if name == "CI" or name.startswith("PYTEST_"))
        build = self._easybuild.prepare(
            EASYBUILD[version],
            package=package,
            args=["--disable-cleanup-builddir", *args],
            env={**outer, "GLOO_SOCKET_IFNAME": "lo", **self._env, **(env or {})},
        )
        build.env["HANGS_FILE"] = str(build.root / "hangs")
        module = build.prefix / "modules/all/Python/3.11.lua"
        module.parent.mkdir(parents=True)
        module.write_text(_PYTHON_MODULE.format(root=root))
        if hooks:
            (build.root / "hooks.py").write_text(hooks)
            build.argv.append(f"--hooks={build.root / 'hooks.py'}")
        return build

    def start(self, *suites, **options):
        """Take the arguments of `prepare`, and return a RunningBuild."""
        return self.prepare(*suites, **options).start()

    @staticmethod
    def wait_for_hang(build, number=1):
        """Wait until a test has reached its hang for the `number`th time, and return the id of that process."""
        hangs = build.wait_until(
            lambda: read_text(build.root / "hangs").split()[number - 1 :], f"hang number {number}", TIMEOUT
        )
        return int(hangs[0])

    @staticmethod
    def truth(build):
        """Wait for the build's end."""
        status = build.wait(TIMEOUT)
        log = build.installed_log if status == 0 else next(build.directory.glob("easybuild-PyTorch-*.log"))
        text = read_text(log)
        failed = total = None
        if found := re.search(r"Detected (\d+) failed tests \(out of (\d+)\)", text):
            failed, total = map(int, found.groups())
        elif found := re.search(r"(\d+) test failures?, (\d+) test errors? \(out of (\d+)\)", text):
            failed, total = int(found[1]) + int(found[2]), int(found[3])
        results = _read_reports(build.source_dir / "test/test-reports") if build.version == NEW else {}
        return Truth(status, failed, total, results, log)


def _installation(version):
    root = TOOLS.resolve() / f"pytorch-{version}"
    if not (root / ".ready").exists():
        unavailable(f"PyTorch {version} is not set up: run `scripts/setup-pytorch.sh {version}`")
    return root


def _source(version, suites, patched):
    source = _installation(version) / "source"
    files = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*.py")}
    for name in ("hangs", "distributed/ranks", *suites):
        files[f"test/{name}.py"] = (SUITES / f"{name}.py").read_text()
    files["test/distributed/hangs.py"] = files["test/hangs.py"]
    # torch looks for these folders to recognise its test directory.
    for folder in ("dynamo_expected_failures", "dynamo_skips", "inductor_expected_failures", "inductor_skips"):
        files[f"test/{folder}/none"] = ""
    files["setup.py"] = _SETUP
    files["pytest.ini"] = _PYTEST_INI.format("-p no:pytest-shard" if version == NEW else "")

    def edit(name, pattern, replacement):
        files[name], count = re.subn(pattern, replacement, files[name], flags=re.DOTALL)
        assert count, f"{name} has no {pattern}"

    runner = "test/run_test.py"
    handlers = "".join(f"{suite!r}: {handler}, " for suite, handler in HANDLERS.items())
    edit(runner, r"\nCUSTOM_HANDLERS = \{", rf"\g<0>{handlers}")
    # Without the suites that it knows by name alone, the runner needs no exclusions.
    edit("tools/testing/discover_tests.py" if version == NEW else runner, r"extra_tests=\[.*?\]", "extra_tests=[]")
    if version == OLD:
        edit(runner, r'TESTS \+ \["doctests"\]', "TESTS")
    elif patched:
        edit(runner, r'(, )?"--print-items"', "")
        edit(runner, r"(\ndef run_test_module\(.*?:\n)(    try:)", r"\1    began = time.time()\n\2")
        finished = 'print_to_stderr(f"Finished {test} in {round((time.time() - began) / 60)} minutes")'
        edit(runner, r'failed! \{e\}"\)\n', rf"\g<0>    finally:\n        {finished}\n")
    return files


def _read_reports(folder):
    python = easybuild_bin_directory("5") / "python"
    return json.loads(subprocess.check_output([python, "-I", "-c", _READ_REPORTS, folder]))
