"""Ask an ebwatch, released or present, and take out of its answers what differs from run to run."""

import json
import os
import re
import shutil
import subprocess
import time

from tests.compatibility.release import SAMPLE_LOGS

COMMANDS = ("", "watch", "status", "report", "run", "doctor", "demo", "agent", "completion")
OPEN_TEST = "test_first (m.T) ... ok\ntest_waits (m.T) ... "
_CLOCKS = ("silent_for", "running_for", "elapsed")
_OUTPUT_LINES = 5


def write_log(path, text=OPEN_TEST, age=0):
    path.write_text(text)
    set_age(path, age)
    return path


def set_age(path, seconds):
    modified = time.time() - seconds
    os.utime(path, (modified, modified))


def normalised(value, directory, key=None):
    if key == "machine":
        return {}
    if key == "host" and value is not None:
        return "HOST"
    if key in _CLOCKS and isinstance(value, (int, float)):
        return "SECONDS"
    if isinstance(value, dict):
        return {name: normalised(item, directory, name) for name, item in value.items()}
    if isinstance(value, list):
        return [normalised(item, directory) for item in (value[-_OUTPUT_LINES:] if key == "output" else value)]
    return value.replace(str(directory), "DIRECTORY") if isinstance(value, str) else value


def status_of_sample(ebwatch, directory, name):
    path = shutil.copy(SAMPLE_LOGS / name, directory)
    set_age(path, 3 * 86400)  # the text of so long a silence does not show the seconds
    result = ebwatch.run("status", "--json", path)
    document = normalised(json.loads(result.stdout), directory)
    (build,) = document.pop("builds")
    return {"exit status": result.returncode, "stderr": result.stderr, "document": document, **build}


def help_entries(ebwatch, command):
    """One line for each option, example and paragraph, without the layout that varies with argparse's version."""
    result = ebwatch.run(*command.split(), "--help", env={"COLUMNS": 1000, "NO_COLOR": 1})
    assert result.returncode == 0, result.stderr
    usage, _, text = result.stdout.partition("\n\n")
    text = re.sub(r"\n {10,}", " ", text).replace("optional arguments:", "options:")
    return [usage.partition(" [")[0], *(" ".join(line.split()) for line in text.splitlines() if line)]


def agent_lines(ebwatch, directory):
    """The replies of an agent to each kind of line that it can be sent."""
    log = str(write_log(directory / "agent.log", age=3 * 86400))
    settings = json.dumps({"stall_after": "9d", "busy_stall_after": "9d"})
    order = {"targets": [log], "pids": [], "settings": settings, "job": None, "linger": 0.0, "once": False}
    page = {"build": log, "rows": 5, "log": None, "top": 0, "move": 0, "find": "waits", "backwards": False}
    action = {"kind": "threshold", "build": log, "pid": None, "start_ticks": 0, "seconds": 60.0, "text": ""}
    with subprocess.Popen(ebwatch.argv("agent"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:

        def reply(request, text):
            print(json.dumps(request), file=agent.stdin, flush=True)
            return json.loads(next(line for line in agent.stdout if text in line))

        lines = {"before the greeting": agent.stdout.readline()}
        lines["greeting"] = re.sub(r'^(\{"ebwatch":)"[^"]+"', r'\1"VERSION"', agent.stdout.readline())
        lines["snapshot"] = reply(order, '"snapshot"')
        lines["page"] = reply({"action": None, "log": page, "number": 7}, '"page"')
        change = reply({"action": action, "log": None, "number": 0}, '"stalled"')["snapshot"]["builds"]
        lines["change"] = {"#": change["#"], "0": {key: change["0"][key] for key in ("state", "stall_after")}}
        agent.stdin.close()
        lines["last"] = json.loads(agent.stdout.readlines()[-1])
    lines["exit status"] = agent.returncode
    refused = ebwatch.run("agent", input=json.dumps({**order, "targets": [str(directory / "absent.log")]}) + "\n")
    lines["refusal"] = json.loads(refused.stdout.splitlines()[-1])
    return normalised(lines, directory)


def unfinished_build(directory, sample="eb5-success.log"):
    """The log of hello/1.0, at the start of its build step."""
    before, step, _ = (SAMPLE_LOGS / sample).read_text().partition("Starting build step\n")
    return write_log(directory / sample, before + step)


def alert_on_a_stall(ebwatch, log, webhook, state):
    """Watch a log until it stalls, and return the entries of the journal."""
    result = ebwatch.run("--exit-on-stall", "--stall-after", "2s", "--webhook", webhook.url, write_log(log))
    assert result.returncode == 3, result.stderr
    (journal,) = (state / "alerts/journal").iterdir()
    return [json.loads(line) for line in journal.read_text().splitlines()]
