"""Wake the watcher when a log changes. inotify misses the writes of other hosts, so logs are polled as well."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from watchdog.events import FileCreatedEvent, FileModifiedEvent, FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# watchdog may spend an inotify instance on each, and the build's own tools need some of the user's 128.
MAX_WATCHES = 8
_FLOOD = 5  # events between two calls of `follow`, beyond which polling is cheaper


class Wakeups(FileSystemEventHandler):
    """Calls `wake` when a watched file or directory changes."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._observer = Observer()
        self._observer.name, self._observer.daemon = "watch-files", True
        self._observer.start()
        self._watches: dict[str, ObservedWatch | None] = {}
        self._events = 0
        self.flooded = False
        self.problem: str | None = None

    def on_any_event(self, event: FileSystemEvent) -> None:
        self._events += 1
        self._wake()

    def follow(self, paths: Sequence[str], growing: bool = False) -> None:
        """Watch just these files and directories, none of them recursively, and none while a flood lasts."""
        self.flooded = self._events > _FLOOD or (self.flooded and growing)
        self._events = 0
        wanted = () if self.flooded else paths[:MAX_WATCHES]
        for path in [path for path in self._watches if path not in wanted]:
            if (watch := self._watches.pop(path)) is not None:
                with contextlib.suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        for path in wanted:
            if path not in self._watches:
                self._watches[path] = self._schedule(path)

    def _schedule(self, path: str) -> ObservedWatch | None:
        try:
            watch = self._observer.schedule(self, path, event_filter=[FileModifiedEvent, FileCreatedEvent])
        except FileNotFoundError:
            return None
        except OSError as error:
            self.problem = f"inotify is not available ({error.strerror}), so logs are polled once a second."
            return None
        for emitter in self._observer.emitters:
            emitter.name = "file-events"
        return watch

    def close(self) -> None:
        self._observer.stop()
