"""One run of the agent on another node, behind the pipes of ssh or srun."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Callable

from ebwatch import __version__
from ebwatch.base.sanitize import safe
from ebwatch.codec import from_plain, to_json
from ebwatch.interface import Action, LogPage, LogRequest
from ebwatch.model import Snapshot
from ebwatch.remote.delta import patched
from ebwatch.remote.messages import GREETING, PROTOCOL, AgentOptions, Request

_LONGEST_LINE = 64 << 20
_KEPT_STDERR_BYTES = 2000
_PAGE_SECONDS = 10.0
_EXIT_SECONDS = 2.0


class AgentConnection:
    """One ssh or srun process. Its thread sets the public attributes, and `is_closed` last of all."""

    def __init__(
        self, argv: Sequence[str], environment: Mapping[str, str], options: AgentOptions, on_change: Callable[[], None]
    ) -> None:
        self.snapshot: Snapshot | None = None
        self.names_a_build = False
        self.version: str | None = None
        self.heard_at = time.monotonic()
        self.problem: str | None = None
        self.done = False  # the agent left because its work was over
        self.is_closed = False
        self._on_change = on_change
        self._process: subprocess.Popen[bytes] | None = None
        self._stderr = b""  # of ssh, srun or the remote shell
        self._request_number = 0
        self._pages: queue.SimpleQueue[tuple[int, LogPage]] = queue.SimpleQueue()
        self._closing = False
        self._write_lock = threading.Lock()
        threading.Thread(
            target=self._run, args=(argv, environment, options), name="agent-connection", daemon=True
        ).start()

    def act(self, action: Action) -> None:
        self._send(Request(action))

    def read_log(self, request: LogRequest) -> LogPage | None:
        self._request_number += 1
        if self._send(Request(log=request, number=self._request_number)):
            with contextlib.suppress(queue.Empty):
                while (answer := self._pages.get(timeout=_PAGE_SECONDS))[0] != self._request_number:
                    pass
                return answer[1]
        return None

    def close_input(self) -> None:
        """The agent leaves when its input ends."""
        with self._write_lock, contextlib.suppress(OSError):
            self._closing = True
            if self._process is not None and self._process.stdin is not None:
                self._process.stdin.close()

    def terminate(self) -> None:
        """For an ssh or srun that does not end by itself."""
        self.close_input()
        if self._process is not None:
            self._process.terminate()

    def read_stderr(self) -> None:
        """Also keeps that pipe from filling up."""
        with contextlib.suppress(OSError, ValueError):
            if self._process is not None and self._process.stderr is not None:
                self._stderr = (self._stderr + os.read(self._process.stderr.fileno(), 1 << 16))[-_KEPT_STDERR_BYTES:]

    def _send(self, request: Request) -> bool:
        """Never blocks: a request is shorter than a pipe's buffer, and is dropped whole if that is full."""
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            if self._process is not None and self._process.stdin is not None and self.snapshot is not None:
                return bool(os.write(self._process.stdin.fileno(), f"{to_json(request)}\n".encode()))
        return False

    def _run(self, argv: Sequence[str], environment: Mapping[str, str], options: AgentOptions) -> None:
        pipe = subprocess.PIPE
        try:
            # Without a controlling terminal, not even the ssh of a jump host can prompt.
            process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        except OSError as error:
            self.problem = f"Cannot start {argv[0]}: {error.strerror}. Check that it is installed and on PATH."
        else:
            self._communicate(process, options)
        self.is_closed = True
        self._on_change()

    def _communicate(self, process: subprocess.Popen[bytes], options: AgentOptions) -> None:
        assert process.stdin is not None and process.stdout is not None and process.stderr is not None
        os.set_blocking(process.stderr.fileno(), False)
        self._process = process
        try:
            while not self._closing and self.problem is None and (line := process.stdout.readline(_LONGEST_LINE)):
                if self.version is None and line.startswith(GREETING):
                    self._check_greeting(json.loads(line))
                    process.stdin.write(f"{to_json(options)}\n".encode())
                    process.stdin.flush()
                    os.set_blocking(process.stdin.fileno(), False)
                elif self.version is not None and line.startswith(b"{") and line.endswith(b"}\n"):
                    self._handle_message(json.loads(line))
        except (ValueError, RecursionError) as error:
            self.problem = None if self._closing else safe(f"Its answer makes no sense: {error}")
        except OSError:
            pass
        self.close_input()
        for stop in (process.terminate, process.kill):
            try:
                process.wait(_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                stop()
        process.wait()
        self.read_stderr()
        process.stdout.close()
        process.stderr.close()
        if self.problem is None and not self.done:
            self.problem = _explain(self._stderr, process.returncode, greeted=self.version is not None)

    def _check_greeting(self, greeting: dict[str, Any]) -> None:
        self.version, self.heard_at = safe(str(greeting["ebwatch"]), 40), time.monotonic()
        if greeting.get("protocol") != PROTOCOL:
            self.problem = f"It has ebwatch {self.version}, which cannot work with {__version__}. Install one version."

    def _handle_message(self, message: dict[str, Any]) -> None:
        self.heard_at = time.monotonic()
        self.done = self.done or "done" in message
        if "refusal" in message:
            self.problem = safe(f"ebwatch there says: {message['refusal']}.")
        if "page" in message:
            self._pages.put((message.get("number", 0), from_plain(LogPage, message["page"])))
        if "snapshot" in message:
            earlier, self.names_a_build = self.snapshot, bool(message.get("named"))
            snapshot = self.snapshot = patched(Snapshot, earlier, message["snapshot"])
            if earlier is None or [one.state for one in earlier.builds] != [one.state for one in snapshot.builds]:
                self._on_change()


def _explain(stderr: bytes, status: int, greeted: bool) -> str:
    last = safe(stderr.decode("utf-8", "replace").strip().rpartition("\n")[2].strip(), 300).removesuffix(".")
    reason = f": {last}." if last else f" (exit status {status})."
    if greeted:
        return f"The connection was lost{reason}"
    if status in (126, 127) or "No module named" in last or "No such file" in last:
        return f"ebwatch is not installed there at the same path{reason} Install it, or set remote_command."
    if "Permission denied" in last or "Host key" in last:
        return f"Cannot log in{reason} Make `ssh` to it work without a prompt."
    return f"Cannot start ebwatch there{reason}"
