"""Start processes in the background, and end all that a test left behind."""

import contextlib
import os
import signal
import subprocess

import psutil

from tests.rig.waiting import wait_for

# Everything that a test starts inherits this variable, with a value unique to the test.
OWNER_VARIABLE = "RIG_OWNER"


def environment_with(changes, base=None):
    """The test's environment plus `changes`, where None removes a variable."""
    merged = {**(os.environ if base is None else base), **(changes or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def read_text(path):
    """The text of a file that may not exist yet, or may end inside a character."""
    try:
        return path.read_bytes().decode(errors="replace")
    except FileNotFoundError:
        return ""


class BackgroundProcess:
    """A process in its own session. It writes to files, so it never blocks on a reader."""

    def __init__(self, argv, env, cwd, stdout, stderr):
        with open(stdout, "ab") as out, open(stderr, "ab") as err:
            self.process = subprocess.Popen(
                [str(word) for word in argv],
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.pid = self.process.pid

    @property
    def running(self):
        return self.process.poll() is None

    def describe(self):
        """What to show when a wait fails."""
        return f"pid {self.pid}"

    def wait(self, timeout=120):
        """Return the exit status."""
        wait_for(lambda: not self.running, timeout, lambda: f"the process to end\n{self.describe()}")
        return self.process.returncode

    def kill(self, signal=signal.SIGKILL):
        """Signal this process only, not its children."""
        self.process.send_signal(signal)

    def wait_until(self, condition, what, timeout=60):
        """Like `wait_for`, but give up as soon as the process has ended."""
        __tracebackhide__ = True

        def check():
            was_running = self.running
            value = condition()
            if not value and not was_running:
                raise AssertionError(f"Exit status {self.process.returncode} before {what}\n{self.describe()}")
            return value

        return wait_for(check, timeout, lambda: f"{what}\n{self.describe()}")


def owned_processes(owner):
    """Live processes that carry the owner's mark, and those that dropped it but are their children or session."""
    marked, parents, sessions = set(), {}, {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                continue
            sessions[process] = os.getsid(pid)
            parents[process] = process.ppid()
            if process.environ().get(OWNER_VARIABLE) == owner:
                marked.add(process)
    # Session 0 stands for any session whose leader is outside this pid namespace.
    own_sessions = {sessions[process] for process in marked} - {os.getsid(0), 0}
    owned = marked | {process for process, session in sessions.items() if session in own_sessions}
    while True:
        pids = {process.pid for process in owned}
        children = {process for process, parent in parents.items() if parent in pids} - owned
        if not children:
            return owned
        owned |= children


def kill_owned(owner):
    def all_gone():
        survivors = owned_processes(owner)
        for process in survivors:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return not survivors

    wait_for(all_gone, message="the test's processes to end")
