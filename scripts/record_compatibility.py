"""Record tests/compatibility/recorded/ from the released commit, as is needed when sample_logs/ has changed.

Run it on Python 3.10 or later, after `make test` has installed EasyBuild. The config and the theme there are not
recorded, since ebwatch only reads those.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.compatibility import answers, names
from tests.compatibility.release import CHECKOUT, RECORDED, SAMPLE_LOGS, ReleasedEbwatch, extract_release
from tests.rig import minitorch
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import OWNER_VARIABLE, kill_owned
from tests.rig.webhook import Webhook


def write(name: str, text: str) -> None:
    (RECORDED / name).parent.mkdir(exist_ok=True)
    (RECORDED / name).write_text(text, encoding="utf-8")


def write_fields(name: str, fields: dict[str, Any]) -> None:
    """One field on each line keeps both the files and their diffs small."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
    write(name, f"{{\n{lines}\n}}\n")


def without_this_machine(path: Path, directory: Path) -> str:
    text = path.read_text(encoding="utf-8")
    tools = CHECKOUT / ".tools"
    for place in (directory, tools.resolve(), tools, CHECKOUT, sys.base_prefix):
        text = text.replace(str(place), "/home/builder")
    return text.replace(socket.gethostname(), "node001")


def record_answers(ebwatch: ReleasedEbwatch, directory: Path) -> None:
    for log in sorted(SAMPLE_LOGS.glob("*.log")):
        write_fields(f"status/{log.stem}.json", answers.status_of_sample(ebwatch, directory, log.name))
    entries = {command: answers.help_entries(ebwatch, command) for command in answers.COMMANDS}
    write("help.json", json.dumps(entries, indent=1) + "\n")
    write_fields("agent.json", answers.agent_lines(ebwatch, directory))


def record_names(release: Path) -> None:
    assert "ebwatch" not in sys.modules, "the present ebwatch is already imported"
    sys.path.insert(0, str(release))
    write_fields("names.json", {name: names.describe(name) for name in names.public_names()})


def record_alerts(ebwatch: ReleasedEbwatch, directory: Path, state: Path) -> None:
    webhook = Webhook()
    answers.alert_on_a_stall(ebwatch, directory / "a.log", webhook, state)
    webhook.close()
    (journal,), (ledger,) = state.glob("alerts/journal/*"), state.glob("alerts/delivered/*.json")
    write("journal.jsonl", without_this_machine(journal, directory))
    write("ledger.json", ledger.read_text())


def record_history(ebwatch: ReleasedEbwatch, directory: Path, state: Path) -> None:
    log = answers.unfinished_build(directory, "eb4-success.log")
    watcher = ebwatch.start("--json", log)
    watcher.wait_for_event("started")
    with log.open("ab") as file:
        file.write((SAMPLE_LOGS / log.name).read_bytes()[log.stat().st_size :])
    watcher.wait()
    (record,) = state.glob("history/*")
    shutil.rmtree(RECORDED / "history", ignore_errors=True)
    write(f"history/{record.name}", record.read_text())


def record_evidence(ebwatch: ReleasedEbwatch, directory: Path) -> None:
    build = EasyBuild(directory).start("5", minitorch.COMMAND, minitorch.files(), python="3.11")
    build.wait_for_file(minitorch.HANG_MARKER)
    stalled = ebwatch.start("--json", "--pid", build.pid, "--stall-after", "3s").wait_for_event("stalled")
    saved = Path(stalled["build"]["evidence"])
    snapshot = json.loads(without_this_machine(saved / "snapshot.json", directory))
    snapshot["build"]["user"] = "builder"
    snapshot["build"]["machine"].update(os="Linux", cpu="x86_64")
    write("evidence/snapshot.json", json.dumps(snapshot, indent=1) + "\n")
    output = without_this_machine(saved / "recovered-output.log", directory)
    write("evidence/recovered-output.log", "".join(output.splitlines(keepends=True)[-10:]))


def main() -> None:
    owner = os.environ[OWNER_VARIABLE] = uuid.uuid4().hex
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ.update(XDG_CONFIG_HOME=f"{name}/config", XDG_STATE_HOME=f"{name}/state")
        release, state = directory / "release", directory / "state/ebwatch"
        release.mkdir()
        ebwatch = ReleasedEbwatch(directory, extract_release(release))
        try:
            record_names(release)
            record_answers(ebwatch, directory)
            record_alerts(ebwatch, directory, state)
            record_history(ebwatch, directory, state)
            record_evidence(ebwatch, directory)
        finally:
            kill_owned(owner)


if __name__ == "__main__":
    main()
