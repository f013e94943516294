"""Run what may block for ever, as any call on a dead mount can, without blocking the caller.

A `BackgroundCall` is for reading, where a late answer serves as well as a new one. A `WorkQueue` is for writing and
for any other work that must not be left out.

A build can use up the `nproc` limit that it shares with ebwatch. Work then waits for a thread that exists already.
"""

from __future__ import annotations

import contextlib
import contextvars
import queue
import threading
import weakref
from collections import deque
from typing import Callable, Generic, NamedTuple, TypeVar, cast

from ebwatch.base.acting_user import acting

T = TypeVar("T")
_MOST_IDLE_THREADS = 8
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
        """Raises RuntimeError if no thread can be started, and there is none to wait for."""
        _POOL.run(_Job(thread_name, self._call, self._done.set))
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

    def __init__(self, thread_name: str, reserves_thread: bool = False) -> None:
        """With `reserves_thread`, its work never waits for a thread that other work holds."""
        self._thread_name = thread_name
        self._pool = _POOL
        if reserves_thread:
            self._pool = _ThreadPool(most_idle=1)
            self._pool.reserve()
            weakref.finalize(self, self._pool.close).atexit = False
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
                    self._pool.run(_Job(self._thread_name, self._run_all, lambda: None))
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


def reserve_threads() -> None:
    """Start the threads for background work now, while that is still possible."""
    _POOL.reserve()


class _Job(NamedTuple):
    """What a thread is to do next, and its name meanwhile."""

    thread_name: str
    work: Callable[[], None]
    report_done: Callable[[], None]


class _ThreadPool:
    """Threads that are used again: a new one for every read costs time, and scatters memory."""

    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads = 0
        self._unfinished = 0

    def reserve(self) -> None:
        with self._lock, contextlib.suppress(RuntimeError):
            while self._threads < self._most_idle:
                self._add_thread()

    def run(self, job: _Job) -> None:
        with self._lock:
            if self._unfinished >= self._threads:
                try:
                    self._add_thread()
                except RuntimeError:
                    if not self._threads or self._unfinished >= _MOST_QUEUED:
                        raise
            self._unfinished += 1
            self._jobs.put(job)

    def close(self) -> None:
        """It takes no lock, since the garbage collector calls it."""
        for _ in range(self._threads):
            self._jobs.put(None)

    def _add_thread(self) -> None:
        threading.Thread(target=self._serve, name="idle", daemon=True).start()
        self._threads += 1

    def _serve(self) -> None:
        thread, stays = threading.current_thread(), True
        while stays and (job := self._jobs.get()):
            thread.name = job.thread_name
            job.work()
            thread.name = "idle"
            with self._lock:  # before the caller hears of it, so that its next call finds this thread free
                self._unfinished -= 1
                stays = self._threads - self._unfinished <= self._most_idle
                if not stays:
                    self._threads -= 1
            job.report_done()
            del job


_POOL = _ThreadPool(_MOST_IDLE_THREADS)
