"""Run the user's `--on-event` command."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import subprocess
import time

from ebwatch.alerts.outcome import POLL_SECONDS, Deadline, Outcome
from ebwatch.base.sanitize import hide_urls, safe
from ebwatch.codec import to_json
from ebwatch.model import Event

_KEPT_BYTES = 4096


def run_command(command: str, event: Event, deadline: Deadline) -> Outcome:
    """It is never run twice for one event: it may have done half of its work."""
    try:
        # In a session of its own, it cannot reach the terminal, and what it starts can be ended with it.
        process = subprocess.Popen(
            command,
            shell=True,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        return Outcome(False, f"it could not be started: {error.strerror}")
    error_output = _communicate(process, f"{to_json(event)}\n".encode(), deadline)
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
    with process.stdin as stdin, process.stderr as stderr, selectors.DefaultSelector() as selector:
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
