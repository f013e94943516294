"""Give a request a hard deadline. A socket's own timeout cannot, since it restarts with each byte."""

from __future__ import annotations

import contextlib
import socket
import threading

_CONNECT_SECONDS = 4.0  # for each address, so that a dead IPv6 route leaves time for IPv4


class CancellableSockets:
    """The sockets of one attempt, which another thread can shut down."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._copies: list[socket.socket] = []
        self._is_closed = False

    def connect(self, address: tuple[str, int]) -> socket.socket:
        sock = socket.create_connection(address, _CONNECT_SECONDS)
        sock.settimeout(None)
        with contextlib.suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            if self._is_closed:  # sent now, the alert would arrive after its own retry
                sock.close()
                raise TimeoutError
            self._copies.append(sock.dup())  # TLS takes over the original
        return sock

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for copy in self._copies:
                with copy, contextlib.suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)
