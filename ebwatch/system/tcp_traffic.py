"""The bytes that TCP connections have carried, as `ss -ti` shows them. No socket of the build is touched."""

from __future__ import annotations

import contextlib
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST = 4, 20, 0x301
_INET_DIAG_INFO, _LISTENING, _ALL_STATES = 2, 10, 0xFFF
_HEADER = struct.Struct("=IHHII")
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
        with contextlib.suppress(OSError, struct.error):
            found.extend(_parse(message) for message, _ in zip(_dump(family), range(_MOST_SOCKETS)))
    return found


def _dump(family: int) -> Iterator[bytes]:
    request = struct.pack("=BBBxI48x", family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), _ALL_STATES)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(0.5)
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 0, 0) + request)
        while data := kernel.recv(1 << 16):
            offset = 0
            while offset < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, offset)
                if kind != _SOCK_DIAG_BY_FAMILY:  # the end, or an error
                    return
                yield data[offset + _HEADER.size : offset + length]
                offset += _aligned(length)


def _parse(message: bytes) -> Connection:
    state, local_port, remote_port, local, remote, inode = _MESSAGE.unpack_from(message)
    offset, transferred, quiet_for = _MESSAGE.size, 0, 0.0
    while offset < len(message):
        length, kind = struct.unpack_from("=HH", message, offset)
        if kind == _INET_DIAG_INFO and length >= 4 + _TRAFFIC.size:
            traffic = _TRAFFIC.unpack_from(message, offset + 4)
            transferred, quiet_for = sum(traffic[2:]), min(traffic[:2]) / 1000
        offset += _aligned(length)
    return Connection(
        inode, state == _LISTENING, _address(local, local_port), _address(remote, remote_port), transferred, quiet_for
    )


def _address(host: bytes, port: bytes) -> Address:
    """An IPv4 address is the same whether or not it comes mapped into IPv6."""
    return host.removeprefix(bytes(10) + b"\xff\xff").rstrip(b"\0"), int.from_bytes(port, "big")


def _aligned(length: int) -> int:
    return max(4, (length + 3) & ~3)
