"""With whose rights root reads a build. None stands for ebwatch's own. Any call here may block."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import pwd
import stat
from collections.abc import Iterator

from ebwatch.base import thread_identity
from ebwatch.base.acting_user import User, acting_as, current
from ebwatch.parsers.format import all_formats
from ebwatch.parsers.rules import load_rules
from ebwatch.system import procfs
from ebwatch.system.native import capture
from ebwatch.system.syscalls import has_yama

_NO_ID = 65534
NOBODY = User(_NO_ID, _NO_ID)  # for a path that has gone, since anyone may make it again
_MOST_LINKS = 40


def owner_of_process(pid: int) -> User | None:
    if not thread_identity.can_change():
        return None
    try:
        owner = capture.other_owner(pid)
    except ProcessLookupError:
        return _user(_NO_ID)
    if owner is None:
        return None
    _load_own_files()
    is_in_container = procfs.link(f"/proc/{pid}/ns/user") != procfs.link("/proc/self/ns/user")
    return User(*owner, needs_ptrace=has_yama() or is_in_container)


def owner_of_path(path: str) -> User | None:
    """The owner of the first link on the way that is not root's, or else of the last such entry of any kind.

    Raises OSError if the path cannot be followed as far as such an entry.
    """
    if not thread_identity.can_change():
        return None
    entries: list[os.stat_result] = []
    try:
        for entry in _entries_on_the_way(os.path.abspath(path)):
            entries.append(entry)
            if entry.st_uid and stat.S_ISLNK(entry.st_mode):
                break
    except OSError:
        if not any(entry.st_uid for entry in entries):
            raise
    uid = next((entry.st_uid for entry in reversed(entries) if entry.st_uid), 0)
    return None if uid == 0 or _is_kept_by_root(entries) else _user(uid)


def reader_of(path: str) -> User | None:
    """The acting user if there is one, and else the owner. Raises OSError."""
    return current() or owner_of_path(path)


def require_readable(path: str) -> None:
    """Raises OSError. Unlike `os.access`, it asks with the rights of the acting user. It opens no pipe or device."""
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        os.close(os.open(os.path.join(path, "."), os.O_RDONLY))
    elif stat.S_ISREG(mode):
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))


def owner_can_read(path: str) -> bool:
    with contextlib.suppress(OSError, ValueError), acting_as(owner_of_path(path)):
        require_readable(path)
        return True
    return False


def _entries_on_the_way(path: str) -> Iterator[os.stat_result]:
    """Each is opened from the one before it, so that none can be exchanged for a link meanwhile."""
    names, links = ["/", *path.split("/")], 0
    directory = os.open("/", os.O_PATH)
    try:
        while names:
            if not (name := names.pop(0)):
                continue
            entry = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=directory)
            try:
                status = os.fstat(entry)
                yield status
                if not stat.S_ISLNK(status.st_mode):
                    directory, entry = entry, directory
                elif (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
                elif status.st_dev == os.stat("/proc").st_dev:  # only the kernel can follow /proc/PID/root
                    followed = os.open(name, os.O_PATH, dir_fd=directory)
                    os.close(directory)
                    directory = followed
                    yield os.fstat(directory)
                else:
                    target = os.readlink("", dir_fd=entry)
                    names[:0] = ["/" if target.startswith("/") else "", *target.split("/")]
            finally:
                os.close(entry)
    finally:
        os.close(directory)


def _is_kept_by_root(entries: list[os.stat_result]) -> bool:
    """A file below a directory that only root can enter, such as a copy that has kept its owner."""
    *above, last = entries
    is_closed = any(not entry.st_mode & (stat.S_IXGRP | stat.S_IXOTH) for entry in above)
    return stat.S_ISREG(last.st_mode) and is_closed and not any(entry.st_uid for entry in above)


@functools.lru_cache(maxsize=1024)
def _user(uid: int) -> User:
    _load_own_files()
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return User(uid, _NO_ID)
    return User(uid, account.pw_gid, tuple(os.getgrouplist(account.pw_name, account.pw_gid)))


def _load_own_files() -> None:
    """They are loaded at their first use, when the acting user may have no right to read them."""
    with acting_as(None):
        load_rules()
        all_formats()
