"""Run the user's `--on-event` command."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import time

from ebwatch.alerts.events import event_json
from ebwatch.alerts.outcome import POLL_SECONDS, Deadline, Outcome
from ebwatch.base.sanitize import hide_urls, safe
from ebwatch.model import Event

_KEPT_BYTES = 4096
_SPARE_PROCESSES = 3  # make room for those that the command starts
# It becomes the command when it gets a line. The command may hold a secret, so `ps` must not show it until then.
_WAITING_SHELL = 'read -r line || exit; set -- "$EBWATCH_ON_EVENT"; unset EBWATCH_ON_EVENT; exec /bin/sh -c "$1"'


class CommandRunner:
    """Starts the command's shell ahead of the event, because by then the build may have used up `nproc`."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._shells: list[subprocess.Popen[bytes]] = []
        self._reserves = False

    def reserve(self) -> None:
        self._reserves = True
        with contextlib.suppress(OSError):
            while len(self._shells) <= _SPARE_PROCESSES:
                self._shells.append(self._start_shell())

    def release(self) -> None:
        while self._shells:
            with self._shells.pop() as shell:
                shell.kill()

    def run(self, event: Event, deadline: Deadline, is_late: bool) -> Outcome:
        """Only a command that could not be started is tried again: otherwise it may have done half of its work."""
        data = f"\n{event_json(event, is_late)}\n".encode()
        shell = next((one for one in self._shells if one.poll() is None), None)
        if shell is not None:
            self._shells.remove(shell)
        self.release()
        try:
            shell = shell or self._start_shell()
        except OSError as error:
            return Outcome(False, f"it could not be started: {error.strerror}", retry=True)
        try:
            return _run(shell, data, deadline)
        except OSError as error:
            return Outcome(False, f"it could not be given the event: {error.strerror}")
        finally:
            if self._reserves:
                self.reserve()

    def _start_shell(self) -> subprocess.Popen[bytes]:
        # In a session of its own, it cannot reach the terminal, and what it starts can be ended with it.
        return subprocess.Popen(
            ["/bin/sh", "-c", _WAITING_SHELL],
            env={**os.environ, "EBWATCH_ON_EVENT": self._command},
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )


def _run(process: subprocess.Popen[bytes], data: bytes, deadline: Deadline) -> Outcome:
    error_output = _communicate(process, data, deadline)
    if process.returncode is None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait(1)
        return Outcome(False, "it did not finish in time and was ended. Put slow work in the background")
    if process.returncode == 0:
        return Outcome(True)
    ending = f"exit status {process.returncode}" if process.returncode > 0 else f"signal {-process.returncode}"
    last_line = error_output.decode(errors="replace").strip().rpartition("\n")[2]
    return Outcome(False, f"{ending}: {safe(hide_urls(last_line), 200)}" if last_line else ending)


def _communicate(process: subprocess.Popen[bytes], data: bytes, deadline: Deadline) -> bytes:
    """Unlike `communicate`, it keeps only the end of stderr, and does not wait for children in the background."""
    assert process.stdin and process.stderr
    error_output = b""
    with process.stdin as stdin, process.stderr as stderr, selectors.PollSelector() as selector:
        os.set_blocking(stdin.fileno(), False)
        selector.register(stdin, selectors.EVENT_WRITE)
        selector.register(stderr, selectors.EVENT_READ)
        running = True
        while running and time.monotonic() < deadline():
            running = process.poll() is None
            for key, _ in selector.select(POLL_SECONDS / 5 if running else 0):
                if key.fileobj is stderr:
                    chunk = os.read(key.fd, 1 << 16)
                    error_output = (error_output + chunk)[-_KEPT_BYTES:]
                    if not chunk:
                        selector.unregister(stderr)
                    continue
                try:
                    data = data[os.write(key.fd, data) :]
                except BrokenPipeError:  # it need not read the event
                    data = b""
                if not data:
                    selector.unregister(stdin)
                    stdin.close()
    return error_output
