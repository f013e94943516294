"""Read the few lines of a package's log that its view shows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Callable

from textual.message import Message

from ebwatch.interface import LogPage, LogRequest, Watcher
from ebwatch.model import Build, Package
from ebwatch.render.failure import SEARCHED_LETTERS

_LINES = 12
_END_OF_LOG = 2**53


class PackageLogRead(Message):
    """The watcher has read some lines of a package's log."""

    def __init__(self, request: LogRequest, page: LogPage) -> None:
        super().__init__()
        self.request, self.page = request, page


class PackageLog:
    """Asks the watcher for the lines. The answer comes on another thread, so it is posted as a message."""

    def __init__(self, watcher: Watcher, post_message: Callable[[Message], bool]) -> None:
        self.page: LogPage | None = None
        self._watcher, self._post_message = watcher, post_message
        self._key: tuple[object, ...] = ()  # when it changes, the log is read again

    def invalidate(self) -> None:
        self._key = ()

    def read(self, build: Build, package: Package) -> None:
        """The log is read once, and again when the package ends or its log moves."""
        key = (build.id, package.name, package.state, package.log)
        if key == self._key:
            return
        self._key, self.page = key, None
        request = LogRequest(build.id, _LINES, package=package.name)
        if package.error:  # the last lines of a failed package tell only of eb's clean-up
            request = replace(request, top=_END_OF_LOG, find=package.error[:SEARCHED_LETTERS], backwards=True)
        self._ask(request)

    def take(self, message: PackageLogRead) -> bool:
        """Return whether there are new lines to show."""
        if message.page.resume is not None:  # the search has given up, so show the end
            self._ask(replace(message.request, top=None, find=None))
            return False
        self.page = message.page
        return True

    def _ask(self, request: LogRequest) -> None:
        def reply(page: LogPage) -> None:
            with suppress(RuntimeError):  # the event loop has closed
                self._post_message(PackageLogRead(request, page))

        self._watcher.read_log(request, reply)
