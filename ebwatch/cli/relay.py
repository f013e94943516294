"""Copy a console file to the stream that eb would have written to."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from typing import IO

from ebwatch.cli.console import write_bytes

_CHUNK_BYTES = 65536
_POLL_SECONDS = 0.1


class Relay:
    """Copies whole lines as they arrive, and takes the waits and write errors that would otherwise be eb's."""

    def __init__(self, file: IO[bytes], descriptor: int) -> None:
        self.file = file
        self.delivered = False
        self._descriptor = descriptor
        self._offset = 0
        self._inside_line = False
        self._failed = False
        self._writing = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._follow, name=f"console-relay-{self._descriptor}", daemon=True).start()

    def finish(self) -> None:
        """Copy all that is left, once eb has ended."""
        with self._writing:
            self._copy(whole_lines=False)
            self.delivered = not self._failed

    @contextlib.contextmanager
    def between_lines(self) -> Iterator[None]:
        """What is written to the stream in this block starts a line, and follows what eb has printed so far."""
        with self._writing:
            self._copy(whole_lines=True)
            if self._inside_line:
                self._send(b"\n")
            yield

    def _follow(self) -> None:
        while not self.delivered and not self._failed:
            with self._writing:
                self._copy(whole_lines=True)
            time.sleep(_POLL_SECONDS)

    def _copy(self, whole_lines: bool) -> None:
        try:
            size = os.fstat(self.file.fileno()).st_size
            if size < self._offset:  # `echo >/dev/stderr` in a wrapper script empties the file
                self._offset = 0
            while self._offset < size and not self._failed:
                data = os.pread(self.file.fileno(), _CHUNK_BYTES, self._offset)
                if whole_lines:
                    data = _finished_lines(data)
                if not data:
                    return
                self._offset += len(data)
                self._send(data)
        except OSError:
            self._failed = True

    def _send(self, data: bytes) -> None:
        self._inside_line = not data.endswith(b"\n")
        if not write_bytes(data, self._descriptor):
            self._failed = True


def _finished_lines(data: bytes) -> bytes:
    """A carriage return ends a line of a progress bar. A line that fills a whole chunk is not held back."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    if end == 0 and len(data) == _CHUNK_BYTES:
        return data
    return data[:end]
