"""Send an HTTP request. Imported only when there is something to send, since ssl is slow to load."""

from __future__ import annotations

import base64
import contextlib
import email.utils
import functools
import http.client
import json
import math
import os
import socket
import ssl
import time
from datetime import timezone
from typing import Callable
from urllib.parse import SplitResult, quote, unquote_to_bytes, urljoin, urlsplit

from ebwatch import __version__
from ebwatch.alerts.outcome import NO_ANSWER, Outcome
from ebwatch.alerts.senders.payloads import Payload
from ebwatch.alerts.senders.proxies import default_port, proxy_for
from ebwatch.alerts.senders.sockets import CancellableSockets

_MOST_REDIRECTS = 3
_SYSTEM_CA_FILES = (
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # RHEL
    "/etc/ssl/ca-bundle.pem",  # SLES
    "/etc/ssl/certs/ca-certificates.crt",  # Debian and Ubuntu
)
_REMEDIES = {
    400: "Check the webhook's kind",
    401: "Check the URL's token or password",
    403: "Check that the webhook is still allowed",
    404: "Check the URL, and that the webhook still exists",
    407: "Put the user and password in the proxy's URL",
    410: "The webhook is gone; make a new one",
}


class _TunnelRefused(Exception):
    """The proxy answered CONNECT with an error."""

    def __init__(self, status: int) -> None:
        self.status = status


class _Connection(http.client.HTTPConnection):
    """Speaks HTTP on a socket that the caller opens."""

    def __init__(self, url: SplitResult, open_socket: Callable[[], socket.socket]) -> None:
        super().__init__(*_address(url))
        self.default_port = default_port(url)  # which the Host header leaves out
        self._open_socket = open_socket

    def connect(self) -> None:
        self.sock = self._open_socket()


class Client:
    """Sends requests through the environment's proxy, and follows safe redirects."""

    def __init__(self, ca_file: str | None) -> None:
        self._ca_file = ca_file
        self._context: ssl.SSLContext | None = None

    def request(self, payload: Payload, sockets: CancellableSockets) -> Outcome:
        """Blocks until there is an answer, or until `sockets` is closed."""
        try:
            return self._follow_redirects(payload, sockets)
        except (OSError, http.client.HTTPException, _TunnelRefused) as error:
            return _explain(error)

    def _follow_redirects(self, payload: Payload, sockets: CancellableSockets) -> Outcome:
        target = urlsplit(payload.url)
        headers = {"User-Agent": f"ebwatch/{__version__}", **payload.headers, **_basic_auth("Authorization", target)}
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                proxy = proxy_for(target, os.environ)
            except ValueError as error:
                return Outcome(False, str(error))
            path, extra = _path_and_headers(target, proxy)
            connection = _Connection(target, functools.partial(self._open_socket, target, proxy, sockets))
            with contextlib.closing(connection):
                connection.request("GET" if payload.body is None else "POST", path, payload.body, {**headers, **extra})
                with connection.getresponse() as response:
                    if not 300 <= response.status < 400:
                        return _outcome_of(response)
                    moved = urlsplit(urljoin(target.geturl(), response.getheader("Location", "")))
            # After the other redirects a client is to GET, which would pass for a delivery.
            if (payload.body is not None and response.status not in (307, 308)) or not _same_site(target, moved):
                break
            target = moved
        return Outcome(False, f"HTTP {response.status}, a redirect. Give the final URL", status=response.status)

    def _open_socket(
        self, target: SplitResult, proxy: SplitResult | None, sockets: CancellableSockets
    ) -> socket.socket:
        if target.scheme != "https":
            return sockets.connect(_address(proxy or target))
        context = self.tls_context()
        with sockets.connect(_address(proxy or target)) as sock:  # TLS detaches it, so this closes it only on failure
            if proxy:
                _open_tunnel(sock, proxy, target)
            return context.wrap_socket(sock, server_hostname=_address(target)[0])

    def tls_context(self) -> ssl.SSLContext:
        if self._context is None:
            context = ssl.create_default_context()  # it reads SSL_CERT_FILE
            if system_file := _overlooked_ca_file():
                context.load_verify_locations(system_file)
            if self._ca_file:
                context.load_verify_locations(self._ca_file)
            self._context = context
        return self._context


def _overlooked_ca_file() -> str | None:
    """The system's certificates, for an OpenSSL that was built elsewhere and finds none, like the archive's."""
    known = ssl.get_default_verify_paths()
    if known.cafile or known.capath:
        return None
    return next(filter(os.path.isfile, _SYSTEM_CA_FILES), None)


def _open_tunnel(sock: socket.socket, proxy: SplitResult, target: SplitResult) -> None:
    host, port = _address(target)
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    with contextlib.closing(_Connection(proxy, sock.dup)) as connection:
        connection.request(
            "CONNECT", authority, headers={"Host": authority, **_basic_auth("Proxy-Authorization", proxy)}
        )
        with connection.getresponse() as response:
            if response.status != 200:
                raise _TunnelRefused(response.status)


def _path_and_headers(target: SplitResult, proxy: SplitResult | None) -> tuple[str, dict[str, str]]:
    """Without TLS there is no tunnel, and the proxy gets the whole URL and its own password with the request."""
    path = quote((target.path or "/") + (f"?{target.query}" if target.query else ""), safe="%/?&=:@!$'()*+,;[]")
    if proxy is None or target.scheme == "https":
        return path, {}
    host = target.netloc.rpartition("@")[2].encode("idna").decode()
    return f"http://{host}{path}", _basic_auth("Proxy-Authorization", proxy)


def _address(url: SplitResult) -> tuple[str, int]:
    return (url.hostname or "").encode("idna").decode(), url.port or default_port(url)


def _same_site(old: SplitResult, new: SplitResult) -> bool:
    upgrade = (old.scheme, new.scheme) == ("http", "https") and old.hostname == new.hostname
    return upgrade or (old.scheme, _address(old)) == (new.scheme, _address(new))


def _basic_auth(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    return {header: "Basic " + base64.b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()}


def _outcome_of(response: http.client.HTTPResponse) -> Outcome:
    status = response.status
    if 200 <= status < 300:
        return Outcome(True, status=status)
    if status not in (408, 429) and status < 500:
        return Outcome(False, f"HTTP {status}. {_REMEDIES.get(status, 'Check the URL and its kind')}", status=status)
    wait = parse_retry_after(response.getheader("Retry-After", ""), time.time())
    if wait is None and status == 429:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            wait = parse_retry_after(str(json.loads(response.read(4096))["retry_after"]), time.time())
    return Outcome(False, f"HTTP {status}", retry=True, retry_after=wait, status=status)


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
        return Outcome(False, f"TLS failed ({error.reason}). Check the URL's scheme and port, and ca_file", retry=True)
    if isinstance(error, socket.gaierror):
        return Outcome(False, "the host name was not found. Check the URL and https_proxy", retry=True)
    if isinstance(error, _TunnelRefused):
        status = error.status
        return Outcome(
            False, f"the proxy answered HTTP {status}. Check https_proxy", retry=status >= 500 or status == 429
        )
    number = getattr(error, "errno", None)
    reason = os.strerror(number).lower() if number else "the connection ended without an HTTP answer"
    return Outcome(False, f"{reason}. Check the URL and the proxy", retry=True)
