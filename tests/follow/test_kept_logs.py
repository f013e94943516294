"""A log gives the same result in each of the forms that people keep it in."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import random
from dataclasses import replace

import pytest

from ebwatch.follow.compressed import StandardInput
from ebwatch.follow.unpack import Unpacker
from ebwatch.parsers.log import LogParser
from tests.follow.following import read
from tests.rig import wait_for
from tests.rig.parsing import SAMPLE_LOGS, counts, parse

PACKERS = [gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)]
packers = pytest.mark.parametrize("pack", PACKERS, ids=["gzip", "bzip2", "xz"])


def each_line(before, after=b""):
    def change(data):
        *lines, last = data.split(b"\n")
        return b"".join(before + line + after + b"\n" for line in lines) + (last and before + last)

    return change


def wide(encoding):
    return lambda data: ("\ufeff" + data.decode("utf-8-sig", "replace").replace("\n", "\r\n")).encode(encoding)


FORMS = {
    "crlf": each_line(b"", b"\r"),
    "crlf twice": each_line(b"", b"\r\r"),
    "padded by a terminal": each_line(b"", b"   "),
    "one space more": each_line(b"", b" "),
    "saved by an editor": lambda data: data + b"\n\n",
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "utf-16-le": wide("utf-16-le"),
    "utf-16-be": wide("utf-16-be"),
    "colour": each_line(b"\x1b[1;32m", b"\x1b(B\x1b[m\x1b[K"),
    "progress bar": lambda data: b"get  10%|#  |\rget 100%|###|\r\x1b[K" + data,
    "invalid utf-8": lambda data: b"caf\xe9 \xff\xc3\n" + data,
    "ts": each_line(b"Jan  5 10:00:01 "),
    "iso": each_line(b"2026-01-05T10:00:01+01:00 "),
    "github": each_line(b"2026-01-05T10:00:01.1234567Z "),
    "clock": each_line(b"[10:00:01] "),
    "open mpi": each_line(b"[1,0]<stdout>:"),
    "mpich": each_line(b"[0] "),
    "srun": each_line(b"0: "),
    "padded srun in ci": each_line(b"2026-01-05T10:00:01Z   7: "),
    "slurm": lambda data: b"Job 4711 starts on node01\nThe following modules were not unloaded:\n  1) env\n" + data,
}


def result(parser):
    findings, session = parser.findings(), parser.session
    failures = tuple(one.failure for one in findings.failures)
    package = session.package
    return vars(replace(findings, failures=failures, advances=0)), session.verdict, package.name, package.step


def differing(paths, form):
    texts = {str(path): path.read_bytes() for path in paths}
    assert texts
    return [name for name, data in texts.items() if result(parse(FORMS[form](data))) != clean(name, data)]


def clean(name, data, known={}):  # noqa: B006 - a cache
    return known.get(name) or known.setdefault(name, result(parse(data)))


@pytest.mark.parametrize("form", FORMS)
def test_sample_logs(form):
    assert differing(SAMPLE_LOGS.glob("*.log"), form) == []


@pytest.mark.parametrize("form", FORMS)
def test_shared_logs(shared_logs, form):
    patterns = ["pasted/*.log", "tools/*/*.log", "easybuild/*-compilefail-trace/console.txt"]
    assert differing([path for pattern in patterns for path in shared_logs.glob(pattern)], form) == []


@pytest.mark.parametrize("form", ["bom", "utf-16-le", "utf-16-be", "colour", "crlf"])
def test_characters_survive_any_cut(form):
    text = "a.c:1:2: error: \u2018\u010a\U0001f600\u2019 undeclared"
    parser = LogParser()
    for byte in FORMS[form](f"{text}\n".encode()):
        parser.feed(bytes([byte]))
    assert parser.tail(5) == [text]


def test_an_excerpt_that_starts_in_the_middle():
    data = (SAMPLE_LOGS / "eb4-compile-error.log").read_bytes()
    whole, excerpt = parse(data), parse(data[len(data) // 3 :])
    assert (excerpt.session.verdict, excerpt.findings().error) == ("failed", whole.findings().error)
    data = (SAMPLE_LOGS / "tensorexpr-hang.log").read_bytes()
    assert parse(data[-1000:]).findings().running[0].name == parse(data).findings().running[0].name


@packers
def test_compressed_logs_of_several_members(tmp_path, pack):
    for name in ("eb5-compile-error.log", "tensorexpr-hang.log"):
        data = (SAMPLE_LOGS / name).read_bytes()
        (tmp_path / name).write_bytes(pack(data[:999]) + pack(b"") + pack(data[999:]) + bytes(512))
        packed, plain = read(tmp_path / name), read(SAMPLE_LOGS / name)
        assert (packed.findings, packed.verdict, packed.notes) == (plain.findings, plain.verdict, ())


def unpack(data, given=1 << 20, taken=1 << 20):
    source = io.BytesIO(data)
    unpacker = Unpacker(lambda limit: source.read(min(limit, given)))
    pieces = list(iter(lambda: unpacker.read(taken), b""))
    assert unpacker.done
    assert max(map(len, pieces), default=0) <= taken
    return b"".join(pieces), unpacker.problem


@packers
@pytest.mark.parametrize(("given", "taken"), [(1, 1000), (1 << 20, 7), (5000, 1 << 20)])
def test_unpacking_does_not_depend_on_the_cuts(pack, given, taken):
    text = random.Random(1).randbytes(6000) + b"x" * 30_000
    assert unpack(pack(text) + pack(text), given, taken) == (text + text, None)


@packers
@pytest.mark.parametrize("zeros", [4, 8, 12, 20_000])
def test_zeros_may_follow_each_joined_file(pack, zeros):
    assert unpack((pack(b"a\n") + bytes(zeros)) * 2) == (b"a\na\n", None)


def test_files_of_different_kinds_are_joined():
    assert unpack(b"".join(pack(b"a\n") for pack in PACKERS)) == (b"a\n" * 3, None)


@packers
def test_text_after_the_packed_data_is_not_dropped_silently(pack):
    text, problem = unpack(pack(b"a\n") + b"a line that was appended\n")
    assert text == b"a\n"
    assert "Copy it again" in problem


@packers
@pytest.mark.parametrize(
    ("spoil", "word"), [(lambda data: data[:20], "cut short"), (lambda data: data[:10] + b"\xff" * 99, "damaged")]
)
def test_a_spoilt_file_gives_what_came_before_and_a_note(tmp_path, pack, spoil, word):
    path = tmp_path / "log"
    path.write_bytes(pack(b"test_a (m.T) ... ok\n") + spoil(pack(random.Random(1).randbytes(99))))
    reading = read(path)
    assert counts(reading.findings) == {"passed": 1, "partial": True}
    assert f"is {word}" in reading.notes[0]


def test_a_file_that_unpacks_without_end_is_given_up():
    text, problem = unpack(bz2.compress(b"x\n" * 3_000_000))
    assert 2_000_000 < len(text) < 4_000_000
    assert "far more than a log" in problem


def test_an_unknown_packing_names_the_remedy(tmp_path):
    (tmp_path / "log.zst").write_bytes(b"\x28\xb5\x2f\xfd" + bytes(20))
    assert "zstdcat" in read(tmp_path / "log.zst").notes[0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_live_writer_is_not_waited_for(pack):
    reader, writer = os.pipe()
    stdin = StandardInput(reader, timeout=0.01)
    os.write(writer, pack(b"ok\n"))
    assert wait_for(lambda: stdin.read(99)) == b"ok\n"
    assert (stdin.read(99), stdin.at_end, stdin.is_static) == (b"", True, False)
    os.write(writer, pack(b"more"))
    os.close(writer)
    assert wait_for(lambda: stdin.read(99)) == b"more"
    wait_for(lambda: stdin.read(99) == b"" and stdin.is_static)
    os.close(reader)
