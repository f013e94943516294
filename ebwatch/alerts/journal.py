"""The local record of alerts and of what became of them, written on a thread of its own."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import threading
from typing import Callable

from ebwatch.base.sanitize import safe
from ebwatch.base.storage import prune, state_directory, state_path
from ebwatch.interface import Delivery
from ebwatch.model import Event

FORMAT_VERSION = 1
MOST_BYTES = 1 << 20
_MOST_FILES = 64
_KEPT_SECONDS = 30 * 86400
_PLACE = ("alerts", "journal")


class Journal:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._lines: queue.Queue[tuple[bytes, threading.Event]] = queue.Queue(1000)
        self._latest: threading.Event | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    def write(self, event: Event, delivery: Delivery | None = None) -> threading.Event:
        """Returns at once, with a flag that is set when the line is written or lost."""
        entry = {"version": FORMAT_VERSION, "time": event.time, "event": event.event, "build": event.build.id}
        entry.update({"delivery": vars(delivery)} if delivery else {"text": safe(event.text, 4000)})
        done = threading.Event()
        try:
            self._lines.put_nowait((f"{json.dumps(entry)}\n".encode(), done))
            self._latest = done
        except queue.Full:
            done.set()
        return done

    def flush(self, timeout: float) -> None:
        if self._latest is not None:
            self._latest.wait(timeout)

    def _serve(self) -> None:
        complained = False
        while True:
            line, done = self._lines.get()
            try:
                _append(line)
            except OSError as error:
                if not complained:
                    complained = True
                    self._complain(
                        f"cannot record alerts in {state_path(*_PLACE)}: {error.strerror}. They are still sent, "
                        "but a restart may repeat them. Set XDG_STATE_HOME to a writable directory"
                    )
            done.set()


def _append(line: bytes) -> None:
    # A file for each node, because appends from two NFS clients overwrite each other.
    path = os.path.join(state_directory(*_PLACE), f"{os.uname().nodename}.jsonl")
    with contextlib.suppress(FileNotFoundError):
        if os.stat(path).st_size + len(line) > MOST_BYTES:
            os.replace(path, f"{path}.1")
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        is_new = file.tell() == 0
        file.write(line)
    if is_new:
        prune(os.path.dirname(path), _MOST_FILES, _KEPT_SECONDS)
