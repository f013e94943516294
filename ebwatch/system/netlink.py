"""Ask the kernel for its list of sockets, as `ss` does. No socket of the build is touched."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator

NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST = 4, 20, 0x301
_HEADER = struct.Struct("=IHHII")


def list_sockets(request: bytes, timeout: float) -> Iterator[bytes]:
    """One message for each socket of ebwatch's own network namespace. Raises OSError or struct.error."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(timeout)
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 0, 0) + request)
        while data := kernel.recv(1 << 16):
            offset = 0
            while offset < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, offset)
                if kind != _SOCK_DIAG_BY_FAMILY:  # the end, or an error
                    return
                yield data[offset + _HEADER.size : offset + length]
                offset += aligned(length)


def aligned(length: int) -> int:
    return max(4, (length + 3) & ~3)
