"""What a new format can bring, and that it costs nothing while it is idle."""

import gc
import re
from types import SimpleNamespace

import pytest

from benchmarks.logs import write_log
from ebwatch.model import Current, Rerun
from ebwatch.parsers.format import Format, all_formats
from ebwatch.parsers.formats.ninja import Ninja
from ebwatch.parsers.output import OutputParser
from ebwatch.parsers.runners import find_runner, program_pattern, suites_in_command_lines
from ebwatch.parsers.side_files import SideFiles, SuiteLogName
from tests.follow.following import follower_of
from tests.rig.parsing import counts, parse

PLAIN = "test_a (m.T) ... ok\n" * 5
NOISY = "".join(f"{PLAIN}test_b (m.T) ... a warning\n{line}\nok\n" for line in ["x", "begin", "x", "x", "end", "x"] * 2)


@pytest.fixture
def add_format():
    """Takes the members of a class, and its parent."""
    added = []

    def add(parent=Format, **members):
        added.append(type("Added", (parent,), members))
        all_formats.cache_clear()
        return added[-1]

    yield add
    while added:
        added.pop().line = Format.line  # no longer a format, even if something still refers to it
    all_formats.cache_clear()
    gc.collect()


def passes_on(self, line):
    return line


def looks_for_its_own_lines(self, line):
    results = self.results
    if self.active or self.pattern.match(line):
        results.advance()
    return line


def waits_for_a_test(self, line):
    return None if self.results.in_test else line


@pytest.mark.parametrize(
    "members",
    [
        {"line": passes_on},
        {"line": looks_for_its_own_lines, "active": False, "pattern": re.compile("TAP version")},
        {"line": waits_for_a_test, "first_characters": "%"},
        {"line": waits_for_a_test, "heeded_starts": ("TAP version",)},
    ],
)
def test_an_idle_format_adds_no_line_that_is_read_singly(add_format, tmp_path, monkeypatch, members):
    write_log("unittest-warnings", tmp_path / "log", 0.5)
    data, read, real = (tmp_path / "log").read_bytes(), [], OutputParser.line
    monkeypatch.setattr(OutputParser, "line", lambda parser, line: read.append(line) or real(parser, line))
    before, lines_before = parse(data).findings(), len(read)
    add_format(**members)
    assert (parse(data).findings(), len(read)) == (before, 2 * lines_before)


def counts_a_word(self, line):
    if line == "x":
        self.results.count("xpassed")
    return line


def counts_between_two_words(self, line):
    if line in ("begin", "end"):
        self.active = line == "begin"
    elif self.active and line == "x":
        self.results.count("xpassed")
    return line


def collects(self, line):
    if line == "x":
        vars(self).setdefault("lines", []).append(line)
    elif line == "end":
        self.results.count("xpassed", len(self.lines))
    return line


@pytest.mark.parametrize("parent", [Format, Ninja])
@pytest.mark.parametrize(("line", "expected"), [(counts_a_word, 8), (counts_between_two_words, 4), (collects, 10)])
def test_a_format_with_only_line_misses_nothing(add_format, parent, line, expected):
    add_format(parent, line=line, active=False, first_characters=None)
    findings = parse(NOISY.encode()).findings()
    assert findings == parse(NOISY.encode(), skim=False).findings()
    assert counts(findings) == {"passed": 72, "xpassed": expected}


def test_a_format_sees_the_lines_whose_starts_it_heeds(add_format):
    add_format(line=counts_a_word, heeded_starts=("x",))
    assert counts(parse(NOISY.encode()).findings()) == {"passed": 72, "xpassed": NOISY.count("\nx\n")}


def test_a_subclass_comes_before_its_parent(add_format):
    added = add_format(Ninja)
    assert all_formats().index(added) < all_formats().index(Ninja)


def test_a_format_brings_its_rerun_command(add_format):
    rerun = classmethod(lambda cls, suite, directory, start_directory: Rerun(suite, f"prove {suite}"))
    add_format(line=passes_on, command_pattern=program_pattern("prove"), rerun=rerun)
    assert find_runner("prove t && ctest", None).rerun("a.t", None, None).command == "prove a.t"
    assert find_runner("prove", "suites").__name__ == "PyTorch"


def test_a_format_finds_its_suites_in_command_lines(add_format):
    def find(cls, processes):
        return [Current(one.argv[1]) for one in processes if one.argv[0] == "perl"]

    add_format(line=passes_on, suites_in_command_lines=classmethod(find))
    commands = ["python run_test.py", "python /src/test/nn/a.py", "perl a.t", "perl a.t", "python setup.py"]
    processes = [
        SimpleNamespace(pid=pid, ppid=parent, state="S", age=1.0, argv=tuple(command.split()))
        for pid, (parent, command) in enumerate(zip([0, 1, 0, 0, 0], commands), 1)
    ]
    assert [one.suite for one in suites_in_command_lines(processes)] == ["nn/a", "a.t"]


def test_a_format_brings_its_side_files(add_format, tmp_path):
    class Logs(SideFiles):
        directories = ("suite-logs",)

        def suite_log(self, file_name):
            return SuiteLogName(file_name.removesuffix(".out"), "live")

    add_format(line=passes_on, side_files=Logs())
    (tmp_path / "main.log").write_text("starting\n")
    (tmp_path / "suite-logs").mkdir()
    (tmp_path / "suite-logs/io.out").write_text(f"{PLAIN}test_hangs (m.T) ... ")
    state = follower_of(tmp_path / "main.log").poll(True, [str(tmp_path / "suite-logs/io.out")])
    assert counts(state.findings) == {"passed": 5}
    assert [(one.suite, one.test, one.source) for one in state.current] == [("io", "test_hangs", "suite-log")]
