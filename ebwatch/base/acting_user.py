"""The user on whose behalf files are read.

Root reads another user's build with that user's rights. The kernel then checks every path, with all its links, so the
code that opens files needs no checks of its own. A context variable names the user, and background tasks inherit it.
"""

from __future__ import annotations

import builtins
import contextlib
import contextvars
import errno
import pwd
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ebwatch.base import thread_identity


@dataclass(frozen=True)
class User:
    """Someone other than root."""

    uid: int
    gid: int
    groups: tuple[int, ...] = ()
    needs_ptrace: bool = False  # without that right, the kernel would hide this user's own processes

    @property
    def name(self) -> str:
        try:
            return pwd.getpwuid(self.uid).pw_name
        except KeyError:
            return f"uid {self.uid}"


_wanted: contextvars.ContextVar[User | None] = contextvars.ContextVar("acting_user", default=None)
_thread = threading.local()  # `user` is whose rights it has, once that is known
_import = builtins.__import__


def current() -> User | None:
    """None stands for ebwatch's own rights."""
    return _wanted.get()


@contextlib.contextmanager
def tasks_for(user: User | None) -> Iterator[None]:
    """The background tasks that are started inside act as this user. The calling thread does not."""
    token = _wanted.set(user)
    try:
        yield
    finally:
        _wanted.reset(token)


@contextlib.contextmanager
def acting() -> Iterator[None]:
    """Every background task runs inside this, in a copy of its submitter's context. Raises OSError."""
    earlier = getattr(_thread, "user", None)
    try:
        _become(current())
        yield
    finally:
        _become(earlier)


@contextlib.contextmanager
def acting_as(user: User | None) -> Iterator[None]:
    """For the calling thread and its tasks. Do not `yield` inside it."""
    with tasks_for(user), acting():
        yield


def reason(error: OSError) -> str:
    """Why a file cannot be read, which root would not expect."""
    user = current()
    if user is None or error.errno not in (errno.EACCES, errno.EPERM):
        return str(error.strerror)
    return f"{error.strerror}. For a build of {user.name}, ebwatch reads only what {user.name} may read"


def _become(user: User | None) -> None:
    if user is None and builtins.__import__ is not _import_as_self:  # no thread has ever changed its rights
        return
    # A new thread has the rights of the one that started it, so its first call always sets them.
    if hasattr(_thread, "user") and _thread.user == user:
        return
    vars(_thread).pop("user", None)
    thread_identity.restore()
    if user is not None:
        builtins.__import__ = _import_as_self
        thread_identity.assume(user.uid, user.gid, user.groups, user.needs_ptrace)
    _thread.user = user


def _import_as_self(*arguments: Any, **options: Any) -> Any:
    """Python imports some modules at their first use, as for a codec, and may be installed where only root can look."""
    if getattr(_thread, "user", None) is None:
        return _import(*arguments, **options)
    with acting_as(None):
        return _import(*arguments, **options)
