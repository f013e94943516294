"""Run the real ebwatch command."""

import itertools
import json
import subprocess
import sys

from tests.rig.processes import BackgroundProcess, environment_with, read_text


class Ebwatch:
    """`env` changes the test's environment, where None removes a variable; `prefix` is a command to wrap it in."""

    def __init__(self, root):
        self._root = root
        self._numbers = itertools.count(1)

    def argv(self, *args, prefix=()):
        return [str(word) for word in [*prefix, sys.executable, "-m", "ebwatch", *args]]

    def run(self, *args, env=None, input="", prefix=(), cwd=None, timeout=120):
        return subprocess.run(
            self.argv(*args, prefix=prefix),
            env=environment_with(env),
            cwd=cwd or self._root,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            start_new_session=True,
        )

    def status(self, *args, **options):
        """The builds that `status --json` lists."""
        result = self.run("status", "--json", *args, **options)
        assert result.returncode in (0, 1, 3) and result.stdout, f"exit status {result.returncode}\n{result.stderr}"
        return json.loads(result.stdout)["builds"]

    def start(self, *args, env=None, prefix=(), cwd=None):
        stem = self._root / f"ebwatch{next(self._numbers)}"
        return RunningEbwatch(self.argv(*args, prefix=prefix), environment_with(env), cwd or self._root, stem)


class RunningEbwatch(BackgroundProcess):
    def __init__(self, argv, env, cwd, stem):
        self._stdout = stem.with_suffix(".out")
        self._stderr = stem.with_suffix(".err")
        super().__init__(argv, env, cwd, self._stdout, self._stderr)

    @property
    def lines(self):
        """The finished lines of stdout so far."""
        return read_text(self._stdout).split("\n")[:-1]

    @property
    def errors(self):
        """The text of stderr so far."""
        return read_text(self._stderr)

    @property
    def events(self):
        return [json.loads(line) for line in self.lines]

    def wait_for_event(self, name, count=1, timeout=60):
        """Return the `count`th event of that name."""

        def found():
            return [event for event in self.events if event["event"] == name][count - 1 :]

        return self.wait_until(found, f"the event {name!r}", timeout)[0]

    def wait_for_line(self, text, timeout=60):
        """Return the first line of stdout that holds the text."""
        return self.wait_until(lambda: [line for line in self.lines if text in line], f"a line with {text!r}", timeout)[
            0
        ]

    def describe(self):
        output = "\n".join(line[:300] for line in self.lines[-30:])
        return f"stdout:\n{output}\nstderr:\n{self.errors[-3000:]}"
