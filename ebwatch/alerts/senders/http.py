"""HTTP with a hard deadline. Imported only when there is something to send, since ssl is slow to load."""

from __future__ import annotations

import base64
import contextlib
import email.utils
import http.client
import json
import math
import os
import re
import socket
import ssl
import threading
import time
from datetime import timezone
from typing import Any
from urllib.parse import SplitResult, quote, unquote_to_bytes, urljoin, urlsplit

from ebwatch import __version__
from ebwatch.alerts.outcome import NO_ANSWER, Deadline, Outcome, Runner
from ebwatch.alerts.senders.payloads import Payload
from ebwatch.alerts.senders.proxies import proxy_for

_MOST_REDIRECTS = 3
_CONNECT_SECONDS = 4.0  # for each address, so that a dead IPv6 route leaves time for IPv4
_REMEDIES = {
    400: "Check the webhook's kind",
    401: "Check the URL's token or password",
    403: "Check that the webhook is still allowed",
    404: "Check the URL, and that the webhook still exists",
    407: "Put the user and password in the proxy's URL",
    410: "The webhook is gone; make a new one",
}


class Client:
    """For one thread at a time."""

    def __init__(self, ca_file: str | None) -> None:
        self._ca_file = ca_file
        self._context: ssl.SSLContext | None = None
        self._runner = Runner(most=3)  # only a name lookup cannot be cut short

    def request(self, payload: Payload, deadline: Deadline) -> Outcome:
        line = _Line()
        try:
            return self._runner.run(lambda: self._follow(payload, line), deadline)
        except (OSError, http.client.HTTPException) as error:
            return _explain(error)
        finally:
            line.cut()

    def _follow(self, payload: Payload, line: _Line) -> Outcome:
        target = urlsplit(payload.url)
        headers = {"User-Agent": f"ebwatch/{__version__}", **payload.headers, **_login("Authorization", target)}
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                proxy = proxy_for(target, os.environ)
            except ValueError as error:
                return Outcome(False, str(error))
            connection, path, extra = self._connection(target, proxy)
            vars(connection)["_create_connection"] = line.connect
            with contextlib.closing(connection):
                connection.request("GET" if payload.body is None else "POST", path, payload.body, {**headers, **extra})
                with connection.getresponse() as response:
                    if not 300 <= response.status < 400:
                        return _judge(response)
                    moved = urlsplit(urljoin(target.geturl(), response.getheader("Location", "")))
            # After the other redirects a client is to GET, which would pass for a delivery.
            if (payload.body is not None and response.status not in (307, 308)) or not _same_site(target, moved):
                break
            target = moved
        return Outcome(False, f"HTTP {response.status}, a redirect. Give the final URL", status=response.status)

    def _connection(
        self, target: SplitResult, proxy: SplitResult | None
    ) -> tuple[http.client.HTTPConnection, str, dict[str, str]]:
        path = quote((target.path or "/") + (f"?{target.query}" if target.query else ""), safe="%/?&=:@!$'()*+,;[]")
        login = _login("Proxy-Authorization", proxy) if proxy else {}
        if target.scheme == "https":
            secure = http.client.HTTPSConnection(*_address(proxy or target), context=self._tls())
            if proxy:
                secure.set_tunnel(*_address(target), headers=login)
            return secure, path, {}
        if proxy:
            path = f"http://{target.netloc.rpartition('@')[2].encode('idna').decode()}{path}"
        return http.client.HTTPConnection(*_address(proxy or target)), path, login

    def _tls(self) -> ssl.SSLContext:
        if self._context is None:
            context = ssl.create_default_context()  # it reads SSL_CERT_FILE
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
            self._context = context
        return self._context


class _Line:
    """The sockets of one try, which another thread can cut. A socket's own timeout restarts with each byte."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._copies: list[socket.socket] = []
        self._is_cut = False

    def connect(self, address: tuple[str, int], *unused: Any) -> socket.socket:
        made = socket.create_connection(address, _CONNECT_SECONDS)
        with self._lock:
            if self._is_cut:  # sent now, it would arrive after its own retry
                made.close()
                raise TimeoutError
            self._copies.append(made.dup())  # TLS takes over the original
        made.settimeout(None)
        return made

    def cut(self) -> None:
        with self._lock:
            self._is_cut = True
            for copy in self._copies:
                with copy, contextlib.suppress(OSError):
                    copy.shutdown(socket.SHUT_RDWR)


def _address(url: SplitResult) -> tuple[str, int]:
    return (url.hostname or "").encode("idna").decode(), url.port or (443 if url.scheme == "https" else 80)


def _same_site(old: SplitResult, new: SplitResult) -> bool:
    upgrade = (old.scheme, new.scheme) == ("http", "https") and old.hostname == new.hostname
    return upgrade or (old.scheme, _address(old)) == (new.scheme, _address(new))


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    return {header: "Basic " + base64.b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()}


def _judge(response: http.client.HTTPResponse) -> Outcome:
    status = response.status
    if 200 <= status < 300:
        return Outcome(True, status=status)
    if status not in (408, 429) and status < 500:
        return Outcome(False, f"HTTP {status}. {_REMEDIES.get(status, 'Check the URL and its kind')}", status=status)
    wait = parse_retry_after(response.getheader("Retry-After", ""), time.time())
    if wait is None and status == 429:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            wait = parse_retry_after(str(json.loads(response.read(4096))["retry_after"]), time.time())
    return Outcome(False, f"HTTP {status}", True, wait, status)


def parse_retry_after(text: str, now: float) -> float | None:
    try:
        seconds = float(text)
    except ValueError:
        try:
            date = email.utils.parsedate_to_datetime(text)
            seconds = date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp() - now
        except (ValueError, TypeError, OverflowError):
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def _explain(error: Exception) -> Outcome:
    """In our own words, since the error's text may hold the URL."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return Outcome(False, "its certificate is not trusted for this host. Set ca_file or SSL_CERT_FILE to the CA")
    if isinstance(error, (TimeoutError, socket.timeout)):
        return NO_ANSWER
    if isinstance(error, ssl.SSLError):
        return Outcome(False, f"TLS failed ({error.reason}). Check the URL's scheme and port, and ca_file", True)
    if isinstance(error, socket.gaierror):
        return Outcome(False, "the host name was not found. Check the URL and https_proxy", True)
    if refusal := re.match(r"Tunnel connection failed: (\d{3})", str(error)):
        status = int(refusal[1])
        return Outcome(False, f"the proxy answered HTTP {status}. Check https_proxy", status >= 500 or status == 429)
    number = getattr(error, "errno", None)
    reason = os.strerror(number).lower() if number else "the connection ended without an HTTP answer"
    return Outcome(False, f"{reason}. Check the URL and the proxy", True)
