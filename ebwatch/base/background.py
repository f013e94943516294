"""Run what may block for ever, as any call on a dead mount can, without blocking the caller.

A `BackgroundCall` is for reading, where a late answer serves as well as a new one. A `WorkQueue` is for writing and
for any other work that must not be left out.
"""

from __future__ import annotations

import contextvars
import queue
import threading
from collections import deque
from typing import Callable, Generic, TypeVar, cast

from ebwatch.base.acting_user import acting

T = TypeVar("T")
_MOST_IDLE_THREADS = 4
_MOST_QUEUED = 1000


class Task(Generic[T]):
    """One call of a function in a copy of the submitter's context, and its result."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function: Callable[[], T] | None = function
        self._context = contextvars.copy_context()
        self._done = threading.Event()
        self._result: T | None = None
        self._error: Exception | None = None

    def start(self, thread_name: str) -> Task[T]:
        """Raises RuntimeError if no thread can be started."""
        _Worker.take().give(thread_name, self._call, self._done.set)
        return self

    def wait(self, timeout: float | None = 0) -> bool:
        """Whether it is done. With a timeout of None, that is waited for."""
        return self._done.wait(timeout)

    def result(self) -> T:
        """Of a task that is done. Raises what the function raised."""
        if self._error is not None:
            raise self._error
        return cast(T, self._result)

    def _call(self) -> None:
        function, self._function = self._function, None  # what it holds on to may be large
        try:
            self._result = self._context.run(_call_acting, function) if function else None
        except Exception as error:
            self._error = error


def _call_acting(function: Callable[[], T]) -> T:
    with acting():
        return function()


class BackgroundCall(Generic[T]):
    """At most one read is pending, so a dead mount costs one thread however often it is tried."""

    def __init__(self, thread_name: str) -> None:
        self._thread_name = thread_name
        self._task: Task[T] | None = None

    @property
    def pending(self) -> bool:
        return self._task is not None

    def run(self, read: Callable[[], T], timeout: float) -> T | None:
        """The result, or None if it is not there yet. A later call collects it, and does not start its own `read`."""
        if self._task is None:
            self._task = Task(read).start(self._thread_name)
            self._task.wait(timeout)
        if not self._task.wait():
            return None
        task, self._task = self._task, None
        return task.result()


class WorkQueue:
    """Runs every function that it is given, one at a time and in order."""

    def __init__(self, thread_name: str) -> None:
        self._thread_name = thread_name
        self._lock = threading.Lock()
        self._tasks: deque[Task[object]] = deque()  # the first is running

    @property
    def pending(self) -> bool:
        return bool(self._tasks)

    def submit(self, function: Callable[[], T]) -> Task[T]:
        """Returns at once. If the work cannot be taken on, the task is done and holds an OSError."""
        task = Task(function)
        with self._lock:
            try:
                if len(self._tasks) >= _MOST_QUEUED:
                    raise RuntimeError("too much earlier work is waiting")
                if not self._tasks:
                    # An empty context: the first task's must not apply to the later ones.
                    contextvars.Context().run(Task, self._run_all).start(self._thread_name)
                self._tasks.append(cast("Task[object]", task))
            except RuntimeError as error:
                task._error = OSError(None, str(error))
                task._done.set()
        return task

    def flush(self, timeout: float) -> bool:
        """Wait for all that was submitted. Returns whether it is done."""
        with self._lock:
            last = self._tasks[-1] if self._tasks else None
        return last is None or last.wait(max(0.0, timeout))

    def _run_all(self) -> None:
        has_more = True
        while has_more:
            with self._lock:
                task = self._tasks[0]
            task._call()
            with self._lock:
                self._tasks.popleft()
                has_more = bool(self._tasks)
            task._done.set()


class _Worker:
    """A thread that is used again: a new one for every read costs time, and scatters memory."""

    _idle: list[_Worker] = []  # noqa: RUF012

    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[tuple[str, Callable[[], None], Callable[[], None]]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="idle", daemon=True).start()

    @classmethod
    def take(cls) -> _Worker:
        try:
            return cls._idle.pop()
        except IndexError:
            return cls()

    def give(self, name: str, work: Callable[[], None], report_done: Callable[[], None]) -> None:
        self._inbox.put((name, work, report_done))

    def _serve(self) -> None:
        thread, stays = threading.current_thread(), True
        while stays:
            thread.name, work, report_done = self._inbox.get()
            work()
            thread.name, stays = "idle", len(self._idle) < _MOST_IDLE_THREADS
            if stays:  # before the caller hears of it, so that its next call finds this thread free
                self._idle.append(self)
            report_done()
            del work, report_done
