"""What a stuck process may be waiting for outside itself: sockets, file locks and the other ends of its pipes."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ebwatch.samples import FileLock, ProcessSample, Socket, SocketState
from ebwatch.system import procfs

_STATES: dict[str, SocketState] = {"01": "connected", "02": "connecting", "0A": "listening", "07": "closed"}
_LOCK_KINDS = {"FLOCK": "flock", "POSIX": "POSIX", "OFDLCK": "OFD"}


def _address(text: str) -> str:
    digits, _, port = text.partition(":")
    packed = b"".join(struct.pack("=I", int(digits[at : at + 8], 16)) for at in range(0, len(digits), 8))
    address = ipaddress.ip_address(packed)
    address = getattr(address, "ipv4_mapped", None) or address
    return f"[{address}]:{int(port, 16)}" if address.version == 6 else f"{address}:{int(port, 16)}"


def sockets(pid: int, inodes: Collection[int]) -> Iterator[Socket]:
    """From the process's own network namespace, which psutil does not look at."""
    for table in ("tcp", "tcp6", "udp", "udp6") if inodes else ():
        for fields in map(str.split, procfs.read_text(f"/proc/{pid}/net/{table}").splitlines()[1:]):
            if len(fields) > 9 and int(fields[9]) in inodes:
                state = _STATES.get(fields[3], "connected")
                yield Socket(int(fields[9]), table[:3].upper(), state, _address(fields[1]), _address(fields[2]))


def file_locks(inodes: Collection[int | None]) -> Iterator[FileLock]:
    """Only this node's: a holder on another node of a shared file system is not listed."""
    for line in procfs.read_text("/proc/locks").splitlines():
        fields = line.replace("->", "").split()
        inode = fields[5].rpartition(":")[2] if len(fields) > 5 else ""
        if inode.isdigit() and int(inode) in inodes and fields[1] in _LOCK_KINDS:
            pid = int(fields[4])
            yield FileLock(_LOCK_KINDS[fields[1]], pid if pid > 0 else None, int(inode), "->" in line)


def identify_files(process: ProcessSample) -> ProcessSample:
    """Add what only stat tells: inodes before Linux 5.14, and which files are FIFOs. This can block."""
    identified = []
    for one in process.descriptors:
        if one.is_file:
            with contextlib.suppress(OSError):
                status = os.stat(f"/proc/{process.pid}/fd/{one.fd}")
                one = replace(one, inode=status.st_ino, is_fifo=stat.S_ISFIFO(status.st_mode))
        identified.append(one)
    return process._replace(descriptors=tuple(identified))


def holders(targets: Collection[str], pids: Iterable[int]) -> list[int]:
    return [pid for pid in pids if any(target in targets for target in procfs.links(pid).values())] if targets else []
