"""Simulated nodes: a stand-in for ssh that replays a recording."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from benchmarks.cluster_agents import Recording, Recordings
from ebwatch.remote.delta import difference

_STALLED_ONE_IN = 40
# Only builtins, so that a node is one small process. `read -t` is the pause, and ends the node when its input closes.
_SSH = """\
LC_ALL=C
play() {
    while read -r -u 3 pause line; do
        while read -r -t "$pause" _; status=$?; ((status == 0)); do :; done
        ((status > 128)) || exit 0
        printf '%s\\n' "$line"
    done 3<"$1" || exit 1
}
host=${@: -2:1}
play "${0%/*}/$host.start"
while :; do play "${0%/*}/$host.loop"; done
"""


def stalled_count(nodes: int) -> int:
    return len(range(0, nodes, _STALLED_ONE_IN))


def write_nodes(directory: Path, recordings: Recordings, nodes: int) -> None:
    """Put `ssh` and the streams of node1, node2 and so on in `directory`."""
    directory.mkdir()
    (directory / "ssh").write_text(f"#!{shutil.which('bash')}\n{_SSH}")
    (directory / "ssh").chmod(0o755)
    scripts = {one: _script(one) for one in (recordings.printing, recordings.stalled)}
    for index in range(nodes):
        recording = recordings.printing if index % _STALLED_ONE_IN else recordings.stalled
        for part, text in scripts[recording].items():
            (directory / f"node{index + 1}.{part}").write_text(_as_node(text, recording, index + 1))


def _script(recording: Recording) -> dict[str, str]:
    """Each line with the pause before it. The loop ends with the change that leads back to its start."""
    messages, steady = recording.messages, recording.steady or 0
    pauses = [max(0.001, one.time - earlier.time) for earlier, one in zip([messages[0], *messages], messages)]
    lines = [f"{pause:.3f} {message.line}" for pause, message in zip(pauses, messages)]
    change = difference(messages[-1].snapshot, messages[steady].snapshot)
    back = json.dumps({**json.loads(messages[-1].line), "snapshot": change}, separators=(",", ":"))
    return {"start": "".join(lines[: steady + 1]), "loop": "".join(lines[steady + 1 :]) + f"{pauses[-1]:.3f} {back}\n"}


def _as_node(text: str, recording: Recording, number: int) -> str:
    snapshot = recording.messages[-1].snapshot
    assert snapshot is not None
    (build,) = snapshot.builds
    text = text.replace(f'"host":{json.dumps(build.host)}', f'"host":"node{number}"')
    text = text.replace(f'"id":{json.dumps(build.id)}', f'"id":"eb-{number:08}"')
    return re.sub(rf'(pid":\[?){build.pid}\b', rf"\g<1>{5_000_000 + number}", text)
