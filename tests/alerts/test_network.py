"""Proxies and certificates."""

import select
import socket
import ssl
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from ebwatch.alerts import channels
from ebwatch.alerts.senders.proxies import proxy_for
from tests.alerts.alerting import event, raw_server
from tests.rig.requirements import require_program
from tests.rig.webhook import Webhook


@pytest.fixture
def secure(tmp_path):
    require_program("openssl")
    certificate, key = str(tmp_path / "ca.pem"), str(tmp_path / "key.pem")
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test -addext"
    command = ["openssl", *options.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True, timeout=30)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Webhook(context)
    yield server, certificate
    server.close()


def test_a_sites_certificate_is_trusted_only_when_named(secure, sender, monkeypatch):
    server, certificate = secure
    wary = sender(server.url)
    assert wary.deliver(event("died")) == ["failed"]
    assert sender(server.url, ca_file=certificate).deliver(event("died")) == ["sent"]
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    assert sender(server.url).deliver(event("died", id="other")) == ["sent"]
    assert "ca_file" in wary.errors[0] and len(server.requests) == 2


def test_https_goes_through_the_proxys_tunnel(secure, sender, monkeypatch):
    server, certificate = secure
    heads = []

    def tunnel(lines, near):
        heads.append(b"".join(iter(lines.readline, b"\r\n")).decode())
        with socket.create_connection(("127.0.0.1", server.port)) as far:
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if source is near else near).sendall(data)

    with raw_server(tunnel) as port:
        monkeypatch.setenv("HTTPS_PROXY", f"a:b@127.0.0.1:{port}")
        assert sender(server.url, ca_file=certificate).deliver(event("died")) == ["sent"]
    assert heads[0].startswith(f"CONNECT 127.0.0.1:{server.port}") and "Basic YTpi" in heads[0]
    assert "Proxy-Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(("status", "state"), [(407, "failed"), (503, "retrying")])
def test_a_refused_tunnel_names_the_proxy(sender, monkeypatch, status, state):
    def refuse(lines, connection):
        list(iter(lines.readline, b"\r\n"))
        connection.sendall(b"HTTP/1.1 %d No\r\n\r\n" % status)

    with raw_server(refuse) as port:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{port}")
        one = sender(f"https://127.0.0.1:{port}/hook")
        one.send(event("died"))
        one.reaches(state)
        assert f"the proxy answered HTTP {status}" in one.alerts[0].deliveries[0].detail
        one.close(0)


@pytest.mark.parametrize("through_proxy", [False, True])
def test_a_silent_handshake_or_tunnel_is_cut_off(sender, monkeypatch, through_proxy):
    monkeypatch.setattr(channels, "HTTP_SECONDS", 0.5)
    closed = threading.Event()

    def listen(lines, connection):
        lines.read()
        closed.set()

    with raw_server(listen) as port:
        if through_proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{port}")
        one = sender(f"https://127.0.0.1:{port}/hook")
        one.send(event("died"))
        assert closed.wait(10)
        one.close(0)


def test_http_goes_to_the_proxy_unless_a_range_exempts_it(webhook, sender, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{webhook.port}")
    sender(webhook.url).deliver(event("died"))
    monkeypatch.setenv("no_proxy", "example.org, 127.0.0.0/8")
    sender(webhook.url).deliver(event("died", id="other"))
    assert [request.path for request in webhook.requests] == [webhook.url, "/hook"]


@pytest.mark.parametrize(
    ("host", "entry", "direct"),
    [
        ("a.example.org", ".example.org", True),
        ("badexample.org", "example.org", False),
        ("example.org", "example.org:443", True),
        ("[fd00::1]", "fd00::/8", True),
        ("10.1.0.1", "10.0.0.0/16", False),
        ("example.org", "*", True),
    ],
)
def test_no_proxy(host, entry, direct):
    found = proxy_for(urlsplit(f"https://{host}/"), {"https_proxy": "proxy:3128", "NO_PROXY": entry})
    assert (found is None) == direct
