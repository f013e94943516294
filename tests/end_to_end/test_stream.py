"""What is recovered from eb's memory is, byte for byte, what eb writes in the end."""

from collections import defaultdict
from types import SimpleNamespace

import pytest

from ebwatch.follow.command_output import CommandOutput
from ebwatch.follow.eb_memory.reader import Recovered
from ebwatch.follow.parsed_output import ParsedOutput
from ebwatch.follow.tail import FileTail
from ebwatch.parsers.log import LogParser
from ebwatch.parsers.rules import load_rules
from ebwatch.parsers.session import Command
from tests.rig import wait_for
from tests.rig.watching import Watching

# Bursts that cross every buffer boundary, then a trickle, with text that EasyBuild 4 strips of non-ASCII bytes.
PRINTER = """
import os, random, sys, time
random.seed(7)
def say(lines):
    noises = ("x" * random.randrange(90) for _ in range(lines))
    text = "".join("test_%d (m.T) ... \\u2018%s\\u2019\\nok\\n" % (random.randrange(10**6), one) for one in noises)
    sys.stdout.buffer.write(text.encode()); sys.stdout.flush()
def gate(name):
    open("at-" + name, "w").close()
    while not os.path.exists(name):
        time.sleep(0.02)
say(3); gate("first")
for _ in range(150):
    say(random.choice([1, 40, 300])); time.sleep(random.choice([0, 0, 0.01]))
for _ in range(150):
    say(1); time.sleep(0.01)
sys.stdout.write("test_last (m.T) ... "); sys.stdout.flush(); gate("second")
print("ok", flush=True); say(200)
"""


@pytest.fixture
def fed(monkeypatch):
    """All that each command's stream has given to its parser."""
    streams, feed, read_new = {}, LogParser.feed, CommandOutput.read_new
    given = defaultdict(bytearray)

    def record_data(parser, data):
        given[parser].extend(data)
        feed(parser, data)

    def record_stream(stream, *arguments):
        streams[stream] = given[stream.text.parser]
        read_new(stream, *arguments)

    monkeypatch.setattr(LogParser, "feed", record_data)
    monkeypatch.setattr(CommandOutput, "read_new", record_stream)
    return streams


def matrix():
    for python in ("3.6", "3.9", "3.11", "newest"):
        for name, version, args in (("4-trace", "4", ["--trace"]), ("4", "4", []), ("5", "5", [])):
            marks = [] if python == "3.9" else [pytest.mark.exhaustive]
            yield pytest.param(python, version, args, id=f"{name}-on-{python}", marks=marks)
    yield pytest.param("3.11", "4", ["--trace", "--logtostdout"], id="4-streaming")
    yield pytest.param("3.11", "5", ["--logtostdout"], id="5-streaming")


@pytest.mark.parametrize(("python", "version", "args"), list(matrix()))
def test_the_stream_equals_the_final_log(easybuild, fed, python, version, args):
    build = easybuild.start(
        version=version,
        python=python,
        args=[*args, "--disable-cleanup-tmpdir"],
        test="python printer.py",
        files={"printer.py": PRINTER},
        env={"LC_ALL": "C.UTF-8"},
    )
    build.wait_for_file("at-first")
    directory, watching = build.directory, Watching(pids=[build.pid])
    (build.source_dir / "first").touch()
    while not (watching.poll().builds and watching.build.current and watching.build.current[0].test == "test_last"):
        assert build.running
    assert watching.build.current[0].exact
    ((command, recovered),) = [(one, data) for one, data in fed.items() if "printer" in one.command.text]
    before_the_end, passed = bytes(recovered), watching.build.tests.passed
    assert passed == before_the_end.count(b"\nok\n") > 10_000
    (build.source_dir / "second").touch()
    assert build.wait() == 0
    logged = build.installed_log.read_bytes()
    assert before_the_end + b"ok\n" in logged
    assert logged.partition(before_the_end)[0].endswith((b"output:\n", b"stderr):\n"))
    if version == "5" or "--trace" in args:
        assert_the_file_continues(command, recovered, directory)
    wait_for(lambda: watching.poll().builds[0].ended)
    assert (watching.build.state, watching.build.tests.passed) == ("succeeded", passed + 201)


def assert_the_file_continues(command, recovered, directory):
    """The stream takes up the command's own file where memory left off."""
    if command.output_file:
        path, start = command.output_file, 0
    else:
        (path,) = [log for log in directory.glob("*run_cmd*") if b"printer" in log.read_bytes()[:200]]
        start = path.read_bytes().index(b"\n\n") + 2
    command.file, command.memory = command.file or FileTail(str(path), start), None
    command.read_new(float("inf"), lambda: False)
    with open(path, "rb") as file:
        assert bytes(recovered) == file.read()[start:]


def test_a_file_that_differs_from_memory_replaces_it(tmp_path):
    joined = CommandOutput(Command("x", output_file="out.txt"), ParsedOutput(load_rules()))
    joined.memory = SimpleNamespace(read=lambda position: Recovered(b"test_a (m.T) ... \xff\nok\n", True))
    joined.read_new(float("inf"), lambda: True)
    (tmp_path / "out.txt").write_bytes(b"test_a (m.T) ... \nok\ntest_b (m.T) ... ok\n")
    joined.file = FileTail(str(tmp_path / "out.txt"))
    joined.read_new(float("inf"), lambda: False)
    assert joined.text.parser.findings().tests.passed == 2
    assert joined.position == (tmp_path / "out.txt").stat().st_size
