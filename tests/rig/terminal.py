"""Run a command in a real terminal: a private tmux server, or a bare pseudo-terminal."""

import contextlib
import itertools
import os
import pty
import select
import subprocess
import tempfile
import termios
from pathlib import Path

from tests.rig.processes import environment_with, read_text
from tests.rig.requirements import require_program
from tests.rig.waiting import wait_for

# The pane outlives the command, so that its last screen can be read. The shell records the status because
# tmux can miss the end of its child; its trap lets it survive a Ctrl-C without hiding that from the command.
TMUX_CONFIG = "set -g remain-on-exit on\nset -g status off\nset -s escape-time 0\n"
RECORD_STATUS = 'trap : INT; status_file=$1; shift; "$@"; echo $? >"$status_file"; exec sleep 86400'


class Terminals:
    def __init__(self, cwd):
        self._tmux = require_program("tmux")
        self._cwd = cwd
        # Not below tmp_path, which can be longer than a socket's name may be.
        self._directory = tempfile.TemporaryDirectory(prefix="tmux-")
        self._numbers = itertools.count(1)
        self._terminals = []

    def start(self, argv, size=(120, 40), env=None, cwd=None):
        """`size` is columns and rows."""
        stem = Path(self._directory.name, str(next(self._numbers)))
        terminal = Terminal(self._tmux, stem, argv, size, env, cwd or self._cwd)
        self._terminals.append(terminal)
        return terminal

    __call__ = start

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        self._directory.cleanup()


class Terminal:
    def __init__(self, tmux, stem, argv, size, env, cwd):
        config = stem.with_suffix(".conf")
        config.write_text(TMUX_CONFIG)
        self._status_file = stem.with_suffix(".status")
        self._client = [tmux, "-u", "-S", stem.with_suffix(".socket"), "-f", config]
        self._env = environment_with({"TMUX": None, "COLUMNS": None, "LINES": None, "LC_ALL": "C.UTF-8", **(env or {})})
        command = ["sh", "-c", RECORD_STATUS, "sh", self._status_file, *argv]
        self._tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", os.fspath(cwd), *command)

    def screen(self, colours=False):
        return self._tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_for_text(self, text, timeout=60):
        """Return the screen that shows the text."""

        def showing():
            screen = self.screen()
            return text in screen and screen

        return wait_for(showing, timeout, lambda: f"{text!r} on the screen:\n{self.screen()}")

    def keys(self, *keys):
        """Press keys by tmux's names, such as "q", "Enter" or "C-c"."""
        self._tmux("send-keys", "--", *keys)

    def resize(self, columns, rows):
        self._tmux("resize-window", "-x", columns, "-y", rows)

    @property
    def exit_status(self):
        """None while the command runs."""
        text = read_text(self._status_file)
        return int(text) if text.endswith("\n") else None

    def wait(self, timeout=60):
        """Return the exit status."""
        wait_for(lambda: self.exit_status is not None, timeout, lambda: f"the command to end:\n{self.screen()}")
        return self.exit_status

    def close(self):
        """Hang up, as closing the window would."""
        self._tmux("kill-server", check=False)

    def _tmux(self, *args, check=True):
        argv = [str(word) for word in [*self._client, *args]]
        result = subprocess.run(argv, env=self._env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
        assert result.returncode == 0 or not check, f"tmux {args[0]}: {result.stderr}"
        return result.stdout


class Line:
    """A pseudo-terminal that the test holds the far end of, as sshd does."""

    def __init__(self, argv, controlling=True, **options):
        self._far, near = pty.openpty()
        self._name = os.ttyname(near)
        self.seen = b""
        prefix = ["setsid", "--ctty"] if controlling else ["setsid"]
        environment = {**options.pop("env", os.environ), "TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
        self.process = subprocess.Popen(
            [*prefix, *argv], stdin=near, stdout=near, stderr=near, env=environment, **options
        )
        os.close(near)

    def wait_for(self, text):
        def shown():
            with contextlib.suppress(OSError):  # EIO, once the command has ended and all is read
                while select.select([self._far], [], [], 0)[0]:
                    self.seen += os.read(self._far, 65536)
            return text in self.seen

        wait_for(shown, message=lambda: f"{text} in {self.seen[-2000:]}")

    def type(self, keys):
        os.write(self._far, keys)

    def freeze(self):
        """Make every write block, as Ctrl-S or a dead network does."""
        self._flow(termios.TCOOFF)

    def thaw(self):
        self._flow(termios.TCOON)

    def drop(self):
        os.close(self._far)

    def _flow(self, action):
        near = os.open(self._name, os.O_RDWR | os.O_NOCTTY)
        try:
            termios.tcflow(near, action)
        finally:
            os.close(near)
