"""A real HTTP server on loopback that records what it is sent."""

from __future__ import annotations

import contextlib
import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig.waiting import wait_for


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b"ok"
    delay: float = 0


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        webhook = self.server.webhook
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        webhook.requests.append(request)
        response = webhook.responder(request)
        webhook.closing.wait(response.delay)
        # A client that timed out during the delay has gone.
        with contextlib.suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Length": len(response.body), **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *args):
        pass


class Webhook:
    """Replace `responder`, a function from Request to Response, to refuse, redirect or dawdle."""

    def __init__(self, tls=None):
        """`tls` is a server's SSLContext."""
        self.requests = []
        self.responder = lambda request: Response()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.webhook = self
        self.port = self._server.server_port
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def wait_for_requests(self, count=1, timeout=60):
        wait_for(lambda: len(self.requests) >= count, timeout, lambda: f"{count} requests; got {self.requests}")
        return list(self.requests)

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
