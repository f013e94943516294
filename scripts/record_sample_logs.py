"""Record sample_logs/ from real EasyBuild runs, without a trace of the machine. Run it with `make sample-logs`."""

import os
import re
import socket
import sys
import tempfile
import uuid
from pathlib import Path

from tests.rig import minitorch, wait_for
from tests.rig.easybuild import EasyBuild
from tests.rig.installations import VERSIONS
from tests.rig.processes import OWNER_VARIABLE, kill_owned

CHECKOUT = Path(__file__).resolve().parents[1]
SAMPLES = CHECKOUT / "sample_logs"
PRIVATE_RECORD = re.compile(r"== \S+ \S+ (environment\.py:|.*(\$(MODULE)?PATH|\$EB_SCRIPT_PATH|Build stats:))")

MAKEFILE = "hello: hello.c\n\tgcc -o hello hello.c\n"
GOOD_SOURCE = '#include <stdio.h>\n\nint main(void) {\n    puts("hello");\n    return 0;\n}\n'
BAD_SOURCE = GOOD_SOURCE.replace('"hello"', "greeting")
SUITE = """\
import subprocess
import unittest


class TestHello(unittest.TestCase):
    def test_exit_status(self):
        self.assertEqual(subprocess.call("./hello", stdout=subprocess.DEVNULL), 0)

    def test_greeting(self):
        self.assertEqual(subprocess.check_output("./hello"), b"hello\\n")

    @unittest.skip("no translations")
    def test_translation(self):
        pass


unittest.main()
"""


def start_hello(easybuild, version, source):
    return easybuild.start(
        version,
        name="hello",
        files={"Makefile": MAKEFILE, "hello.c": source, "test_hello.py": SUITE},
        build="make",
        test="python test_hello.py -v",
        args=["--trace"],
    )


def record_hang(easybuild):
    build = easybuild.start("4", minitorch.COMMAND, minitorch.files(long=True), args=["--trace"], python="3.9")
    build.wait_for_file(minitorch.HANG_MARKER)

    def log_inside_hung_suite():
        texts = (log.read_text() for log in build.directory.glob("easybuild-run_cmd-*.log"))
        return next((text for text in texts if "TestTensorExprFuser" in text), None)

    text = wait_for(log_inside_hung_suite)
    assert not text.endswith("\n"), "the log happens to end at a line's end"
    save("tensorexpr-hang.log", text, build)


def record_success(easybuild, version):
    build = start_hello(easybuild, version, GOOD_SOURCE)
    assert build.wait() == 0, build.console
    save(f"eb{version}-success.log", build.installed_log.read_text(), build)
    save(f"eb{version}-console.log", build.console, build)


def record_compile_error(easybuild, version):
    build = start_hello(easybuild, version, BAD_SOURCE)
    assert build.wait() != 0, build.console
    save(f"eb{version}-compile-error.log", build.main_log.read_text(), build)


def save(name, text, build):
    text = without_private_records(with_neutral_paths(text, build))
    text = re.sub(rf"on host {re.escape(socket.gethostname())}\b", "on host node001", text)
    for private in (CHECKOUT, build.root.parent, Path.home(), sys.base_prefix, os.environ[OWNER_VARIABLE]):
        assert private == "/usr" or str(private) not in text, f"{name} would hold {private}"
    (SAMPLES / name).write_text(text)
    print(f"{name}: {len(text)} characters")


def with_neutral_paths(text, build):
    easybuild_environment = Path(build.argv[0]).parents[1]
    for path, neutral in (
        (build.tmp, "/tmp"),
        (build.prefix, "/apps"),
        (build.root, "/home/builder"),
        (easybuild_environment, "/opt/easybuild"),
        (CHECKOUT / "tests" / "rig", "/home/builder"),
    ):
        # A lock is named after the installation directory, with underscores for slashes.
        text = text.replace(str(path), neutral).replace(str(path).replace("/", "_"), neutral.replace("/", "_"))
    return text


def without_private_records(text):
    """Drop the records, with their continuation lines, that quote environment variables or describe the machine."""
    text = re.sub(r"(?m)^Configured with: .*\n", "", text)
    records = re.split(r"(?m)^(?=== )", text)
    return "".join(record for record in records if not PRIVATE_RECORD.match(record))


def main():
    owner = uuid.uuid4().hex
    # The builds see none of the caller's environment, so they cannot log it.
    os.environ.clear()
    os.environ.update({"PATH": "/usr/local/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8", OWNER_VARIABLE: owner})
    SAMPLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        easybuild = EasyBuild(Path(scratch).resolve())
        try:
            record_hang(easybuild)
            for version in VERSIONS:
                record_success(easybuild, version)
                record_compile_error(easybuild, version)
        finally:
            kill_owned(owner)


if __name__ == "__main__":
    main()
