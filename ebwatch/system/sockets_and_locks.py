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
from ebwatch.system.unix_sockets import unix_sockets

_STATES: dict[str, SocketState] = {"01": "connected", "02": "connecting", "0A": "listening", "07": "closed"}
_TIME_WAIT = "06"
_LOCK_KINDS = {"FLOCK": "flock", "POSIX": "POSIX", "OFDLCK": "OFD"}


def _address(text: str) -> str:
    digits, _, port = text.partition(":")
    packed = b"".join(struct.pack("=I", int(digits[at : at + 8], 16)) for at in range(0, len(digits), 8))
    address = ipaddress.ip_address(packed)
    address = getattr(address, "ipv4_mapped", None) or address
    return f"[{address}]:{int(port, 16)}" if address.version == 6 else f"{address}:{int(port, 16)}"


def sockets(pid: int, inodes: Collection[int]) -> list[Socket]:
    """With their peers. They come from the process's own network namespace, which psutil does not look at."""
    if not inodes:
        return []
    return [*_internet_sockets(pid, inodes), *unix_sockets(pid, inodes)]


def _listed(pid: int) -> Iterator[Socket]:
    for table, protocol in (("tcp", "TCP"), ("tcp6", "TCP"), ("udp", "UDP"), ("udp6", "UDP")):
        for row in map(str.split, procfs.read_text(f"/proc/{pid}/net/{table}").splitlines()[1:]):
            if len(row) < 10:
                continue
            _, local, remote, state, *_, inode = row[:10]
            if state != _TIME_WAIT:
                yield Socket(int(inode), protocol, _STATES.get(state, "connected"), _address(local), _address(remote))


def _internet_sockets(pid: int, inodes: Collection[int]) -> Iterator[Socket]:
    everything = list(_listed(pid))
    ends = {(one.protocol, one.local, one.remote): one.inode for one in everything}
    listeners = {one.local: one.inode for one in everything if one.state == "listening"}

    def listener_at(address: str) -> int | None:
        port = address.rpartition(":")[2]
        return listeners.get(address) or listeners.get(f"0.0.0.0:{port}") or listeners.get(f"[::]:{port}")

    for one in everything:
        if one.inode in inodes:
            peer = ends.get((one.protocol, one.remote, one.local))
            if peer == 0:  # a connection has no inode until it is accepted
                peer = listener_at(one.remote)
            is_accepted = one.protocol == "TCP" and one.state == "connected" and listener_at(one.local) is not None
            yield replace(one, peer=peer, is_accepted=is_accepted)


def file_locks(inodes: Collection[int | None]) -> Iterator[FileLock]:
    """Only this node's: a holder on another node of a shared file system is not listed."""
    for line in procfs.read_text("/proc/locks").splitlines():
        fields = line.replace("->", "").split()
        if len(fields) < 6:
            continue
        _, kind, _, _, pid, file = fields[:6]
        inode = file.rpartition(":")[2]
        if inode.isdigit() and int(inode) in inodes and kind in _LOCK_KINDS:
            yield FileLock(_LOCK_KINDS[kind], int(pid) if int(pid) > 0 else None, int(inode), "->" in line)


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
