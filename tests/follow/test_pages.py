import itertools
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebwatch.follow import pages
from ebwatch.follow.log_state import LogText
from ebwatch.interface import LogRequest
from tests.follow.following import follower_of, settle
from tests.rig import minitorch, wait_for
from tests.rig.watching import Watching


def page_of(log, **request):
    return pages.read_page([log], LogRequest("b", **{"rows": 3, **request}), search_seconds=-1)


def texts(page):
    return [line.text for line in page.lines]


def in_file(tmp_path, data):
    (tmp_path / "a.log").write_bytes(data)
    return LogText("a.log", str(tmp_path / "a.log"))


def all_found(log, **request):
    top, found = 10**9 if request.get("backwards") else 0, []
    while (page := page_of(log, top=top, **request)).found is not None or page.resume is not None:
        found += [line.text for line in page.lines if line.offset == page.found]
        top = page.resume if page.found is None else page.found
    return found


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ab ", max_size=4), min_size=1, max_size=12), st.integers(0, 60), st.integers(-14, 14))
def test_file_and_memory_scroll_as_one_text(tmp_path_factory, lines, cut, move):
    data = "".join(f"{line}\n" for line in lines).encode()
    path, cut = in_file(tmp_path_factory.mktemp("log"), b"head\n" + data).path, min(cut, len(data))
    log = LogText("both", path, 5, cut, (data,), len(data) - cut)
    last_top = max(0, len(lines) - 3)
    top = min(move, last_top) if move >= 0 else max(0, last_top + move)
    page = page_of(log, top=0 if move >= 0 else None, move=move)
    assert (texts(page), page.at_end) == (lines[top : top + 3], top == last_top)
    assert [line.recovered for line in page.lines] == [line.offset + len(line.text) >= cut for line in page.lines]


@pytest.mark.parametrize("backwards", [False, True])
def test_a_search_in_slices_misses_nothing(tmp_path, backwards):
    lines = [f"line {number} {'Needle' if number % 1250 == 5 else ''}".ljust(999, ".") for number in range(5000)]
    log = in_file(tmp_path, "\n".join(lines).encode())
    assert page_of(log, top=0, find="NEEDLE").resume is not None
    assert all_found(log, find="needle", backwards=backwards) == lines[5::1250][:: -1 if backwards else 1]
    assert all_found(log, find="NEEDLE", backwards=backwards) == []


def test_failures_are_found_and_harmless_words_are_not(tmp_path):
    bad = [
        "test_a (m.T) ... FAIL",
        "ERROR: test_b (m.T)",
        "a.py::t FAILED [ 1%]",
        "a.c:1:2: error: x",
        "test_nn failed!",
    ]
    harmless = [
        "test_ERROR_path (m.T) ... ok",
        "a.py::t XFAIL [ 2%]",
        "-- Performing Test X - Failed",
        "cc -Werror a.c",
    ]
    log = in_file(tmp_path, "\n".join(line for one in bad for line in (*harmless, one)).encode())
    assert all_found(log, find_failure=True) == bad


def test_the_end_of_a_huge_log_with_odd_lines(tmp_path):
    log = in_file(tmp_path, b"")
    with open(log.path, "r+b") as file:
        file.seek(50 << 30)
        file.write(b"\n10%\r100%\r\n\x1b[31mred\x1b]0;title\x07\xff\nhalf")
    assert texts(page_of(log)) == ["100%", "red\ufffd", "half"]


def test_a_log_that_has_gone(tmp_path):
    assert "No such file" in page_of(LogText("a", str(tmp_path / "a"))).problem


@pytest.mark.parametrize(("version", "args"), [("4", ["--trace"]), ("5", [])])
def test_the_withheld_output_of_a_real_build_is_marked(easybuild, version, args):
    build = easybuild.start(version, minitorch.COMMAND, minitorch.files(), args, python="3.11")
    build.wait_for_file(minitorch.HANG_MARKER)
    watching = Watching(pids=[build.pid])
    wait_for(lambda: watching.poll().builds[0].tests.passed == minitorch.PASSED)
    page = watching.monitor.read_log(LogRequest(watching.build.id, 2000))
    assert sum(line.text.endswith("... ok") for line in page.lines) == minitorch.PASSED
    assert minitorch.HUNG_TEST in page.lines[-1].text
    assert (page.lines[0].recovered, page.lines[-1].recovered) == (version == "5", True)


def test_the_end_of_a_large_log_is_shown_before_it_is_counted(tmp_path, monkeypatch):
    log = in_file(tmp_path, b"test_early (m.T) ... ok\n" * 300_000 + b"test_last (m.T) ... ")
    follower = follower_of(log.path)
    with monkeypatch.context() as slow:
        slow.setattr("time.monotonic", itertools.count(time.monotonic()).__next__)  # each read takes a second
        state = follower.poll(alive=False)
    assert state.loading < 1
    assert (state.current[0].test, state.output.lines[-1]) == ("test_last", "test_last (m.T) ... ")
    assert settle(follower).findings.tests.passed == 300_000
