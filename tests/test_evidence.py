import json
import os

import pytest

from ebwatch.base.errors import UsageError
from ebwatch.model import Build
from ebwatch.store import evidence

FIRST_FORMAT = """{"format": 1, "saved": "2026-01-05T10:00:00+00:00", "build": {"id": "eb-abcd1234", "state": "stalled",
"diagnosis": {"cause": "deadlock", "pid": 7, "summary": "stuck", "evidence": [], "advice": ["end it"]}}}"""


def test_the_first_format_opens(tmp_path):
    (tmp_path / "snapshot.json").write_text(FIRST_FORMAT)
    build = evidence.load(str(tmp_path))
    assert (build.state, build.diagnosis.advice) == ("stalled", ("end it",))
    assert "2026-01-05" in build.notes[0]


@pytest.mark.parametrize(
    ("text", "message"), [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format": 2}), "Upgrade")]
)
def test_what_cannot_be_opened(tmp_path, text, message):
    (tmp_path / "snapshot.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        evidence.load(str(tmp_path))


def test_the_oldest_go_when_it_grows_too_large(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_TOTAL_BYTES", 250_000)
    saved = []
    for number in range(4):
        saved.append(evidence.save(Build(f"../eb-{number}"), b"x" * 100_000, 0))
        os.utime(saved[-1], (number, number))
    assert [os.path.exists(path) for path in saved] == [False, False, True, True]


def test_secrets_in_the_output_are_masked():
    directory = evidence.save(Build("eb-1"), b"git clone https://me:hunter2@example.org/x\nAPI_TOKEN=hunter2\n", 0)
    with open(os.path.join(directory, evidence.OUTPUT)) as file:
        assert file.read() == "git clone https://***@example.org/x\nAPI_TOKEN=***\n"


def test_edited_evidence_cannot_act_on_the_terminal(tmp_path):
    (tmp_path / "snapshot.json").write_text(FIRST_FORMAT.replace("end it", r"\u001b]0;title\u0007end it"))
    assert evidence.load(str(tmp_path)).diagnosis.advice == ("end it",)


@pytest.mark.parametrize("number", ["NaN", "1e999"])
def test_a_time_that_is_no_number(tmp_path, number):
    (tmp_path / "snapshot.json").write_text(FIRST_FORMAT.replace('"state"', f'"silent_for": {number}, "state"'))
    with pytest.raises(UsageError, match="damaged"):
        evidence.load(str(tmp_path))
