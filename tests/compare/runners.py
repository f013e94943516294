"""Run real test runners on tests with chosen outcomes, and read the truth from their XML without ebwatch."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tests.rig.requirements import require_program

LISTS = ("newly_failing", "still_failing", "fixed", "flaky", "not_run")
_PYTHON = {"pass": "pass", "fail": "assert 1 == 2", "skip": "pytest.skip()", "crash": "os.abort()"}
_SHELL = {"pass": "true", "fail": "false", "skip": "exit 77"}


class Run(NamedTuple):
    log: Path
    reports: Path

    def outcomes(self):
        found = {}
        for case in ElementTree.parse(self.reports / "junit.xml").iter("testcase"):
            tags = {child.tag for child in case}
            outcome = "fail" if tags & {"failure", "error"} else "skip" if "skipped" in tags else "pass"
            found[short(case.get("name"))] = outcome
        return found


def short(name):
    """What the test was called in the outcomes that were given to its runner."""
    return name.removesuffix(".test").rpartition("test_")[2]


def lists(result):
    """The lists that are not empty."""
    return {key: sorted(short(test["id"] or test["suite"]) for test in result[key]) for key in LISTS if result[key]}


def truth(a, b):
    before, now, found = a.outcomes(), b.outcomes(), {}
    for name in sorted({*before, *now}):
        if now.get(name) == "fail":
            found.setdefault("still_failing" if before.get(name) == "fail" else "newly_failing", []).append(name)
        elif before.get(name) == "fail":
            found.setdefault("fixed" if now.get(name) == "pass" else "not_run", []).append(name)
    return found


def run_in(directory, *command):
    run = Run(directory / "run.log", directory / "reports")
    run.reports.mkdir(exist_ok=True)
    with run.log.open("w") as log:
        subprocess.run(command, cwd=directory, stdout=log, stderr=subprocess.STDOUT, check=False)
    return run


def python_files(outcomes):
    """A name such as `io/read` is the test `read` in the file `test_io.py`."""
    files = {}
    for name, outcome in outcomes.items():
        file, _, test = name.rpartition("/")
        text = files.get(path := f"checks/test_{file or 'main'}.py", "import os, pytest\nclass TestAll:\n")
        files[path] = f"{text}    def test_{test}(self): {_PYTHON.get(outcome, outcome)}\n"
    return files


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


PYTEST = ("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", "--junit-xml=reports/junit.xml")


def run_pytest(directory, outcomes, *options, files=None):
    write(directory, {"pytest.ini": "", **python_files(outcomes), **(files or {})})
    return run_in(directory, *PYTEST, *options)


def run_ctest(directory, outcomes, *options):
    lines = [
        f'add_test(test_{name} sh -c "{_SHELL.get(outcome, outcome)}")\n'
        f"set_tests_properties(test_{name} PROPERTIES SKIP_RETURN_CODE 77)\n"
        for name, outcome in outcomes.items()
    ]
    write(directory, {"CTestTestfile.cmake": "".join(lines)})
    return run_in(directory, require_program("ctest"), "--output-junit", "reports/junit.xml", *options)


def run_lit(directory, outcomes):
    config = "import lit.formats\nconfig.name = 'demo'\nconfig.suffixes = ['.test']\n"
    files = {"lit.cfg": f"{config}config.test_format = lit.formats.ShTest()\n"}
    for name, outcome in outcomes.items():
        text = "REQUIRES: nothing\nRUN: true\n" if outcome == "skip" else f"RUN: {_SHELL[outcome]}\n"
        files[f"{'sub/' if len(name) % 2 else ''}test_{name}.test"] = text
    write(directory, files)
    lit = (sys.executable, "-c", "from lit.main import main; main()")
    return run_in(directory, *lit, "-j1", "--xunit-xml-output=reports/junit.xml", ".")
