"""The bytes that TCP connections have carried, as `ss -ti` shows them. No socket of the build is touched."""

from __future__ import annotations

import contextlib
import itertools
import socket
import struct
from typing import NamedTuple

from ebwatch.system import netlink

_INET_DIAG_INFO, _LISTENING, _ALL_STATES = 2, 10, 0xFFF
_REQUEST = struct.Struct("=BBBxI48x")
_MESSAGE = struct.Struct("=xB2x2s2s16s16s28xI")
# Of `struct tcp_info` since Linux 4.1: milliseconds since data was sent and received, bytes acknowledged and received.
_TRAFFIC = struct.Struct("=44xI4xI64xQQ")
_MOST_SOCKETS = 20_000

Address = tuple[bytes, int]


class Connection(NamedTuple):
    """One TCP socket. One that is closed has the inode 0."""

    inode: int
    is_listener: bool
    local: Address
    remote: Address
    transferred: int
    quiet_for: float


def connections() -> list[Connection]:
    """Those of ebwatch's own network namespace, or none if the kernel does not tell."""
    found: list[Connection] = []
    for family in (socket.AF_INET, socket.AF_INET6):
        request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), _ALL_STATES)
        with contextlib.suppress(OSError, struct.error):
            found.extend(map(_parse, itertools.islice(netlink.list_sockets(request, timeout=0.5), _MOST_SOCKETS)))
    return found


def _parse(message: bytes) -> Connection:
    state, local_port, remote_port, local, remote, inode = _MESSAGE.unpack_from(message)
    offset, transferred, quiet_for = _MESSAGE.size, 0, 0.0
    while offset < len(message):
        length, kind = struct.unpack_from("=HH", message, offset)
        if kind == _INET_DIAG_INFO and length >= 4 + _TRAFFIC.size:
            since_sent, since_received, sent, received = _TRAFFIC.unpack_from(message, offset + 4)
            transferred, quiet_for = sent + received, min(since_sent, since_received) / 1000
        offset += netlink.aligned(length)
    return Connection(
        inode, state == _LISTENING, _address(local, local_port), _address(remote, remote_port), transferred, quiet_for
    )


def _address(host: bytes, port: bytes) -> Address:
    """An IPv4 address is the same whether or not it comes mapped into IPv6."""
    return host.removeprefix(bytes(10) + b"\xff\xff").rstrip(b"\0"), int.from_bytes(port, "big")
