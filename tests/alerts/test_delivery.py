"""Retries, deadlines, closing and bounds."""

import socket
import threading
import time

import psutil
import pytest

from ebwatch.alerts import alert_queue, channels, worker
from ebwatch.alerts.senders.http import parse_retry_after
from tests.alerts.alerting import event, names, raw_server
from tests.rig.waiting import wait_for
from tests.rig.webhook import Response


def script(webhook, *responses):
    left = list(responses)
    webhook.responder = lambda request: left.pop(0) if left else Response()


def busy_threads():
    return sum(thread.name != "idle" for thread in threading.enumerate())


def test_retries_keep_the_order_and_the_first_failure_is_told(webhook, sender):
    script(webhook, Response(503), Response(503), Response(429))
    one = sender(webhook.url)
    assert one.deliver(event("stalled"), event("step"), event("recovered")) == ["sent", "sent"]
    assert names(webhook) == ["stalled"] * 4 + ["recovered"]
    assert [line.count("HTTP 503") for line in one.errors] == [1, 0]


@pytest.mark.parametrize("limit", [Response(429, {"Retry-After": "0.4"}), Response(429, body=b'{"retry_after": 0.4}')])
def test_retry_after_is_obeyed(webhook, sender, limit):
    script(webhook, limit)
    started = time.monotonic()
    assert sender(webhook.url).deliver(event("stalled")) == ["sent"]
    assert time.monotonic() - started >= 0.4


def test_the_forms_of_retry_after():
    forms = ["3", "Thu, 01 Jan 1970 00:01:00 GMT", "-1", "nan", "soon", ""]
    assert [parse_retry_after(form, 10) for form in forms] == [3, 50, 0, None, None, None]


@pytest.mark.parametrize("status", [400, 404, 301, 302, 303])
def test_a_refusal_or_a_redirect_to_get_is_final(webhook, sender, status):
    script(webhook, Response(status, {"Location": "/SECRET2"}, b"no /SECRET"))
    one = sender(f"{webhook.url}/SECRET")
    assert one.deliver(event("stalled"), event("died")) == ["failed", "sent"]
    assert names(webhook) == ["stalled", "died"]
    assert f"HTTP {status}" in one.errors[0] and "SECRET" not in repr((one.errors, one.alerts))


def test_a_307_stays_a_post_with_its_password(webhook, sender):
    script(webhook, Response(307, {"Location": "/moved"}))
    assert sender(webhook.url.replace("//", "//me:p%40ss@")).deliver(event("stalled")) == ["sent"]
    last = webhook.requests[1]
    assert (last.method, last.path, last.headers["Authorization"]) == ("POST", "/moved", "Basic bWU6cEBzcw==")


def test_a_message_that_a_server_chokes_on_does_not_block_the_next(webhook, sender, monkeypatch):
    monkeypatch.setattr(worker, "FIRST_BACKOFF", 0.001)
    webhook.responder = lambda request: Response(500 if request.json["event"] == "stalled" else 200)
    one = sender(webhook.url)
    one.send(event("stalled"))
    one.send(event("died"))
    one.reaches("retrying", "sent")
    webhook.responder = lambda request: Response()
    one.reaches("sent", "sent")


def test_an_ending_outlasts_any_number_of_server_errors(webhook, sender, monkeypatch):
    monkeypatch.setattr(worker, "LONGEST_BACKOFF", 0.001)
    script(webhook, *[Response(503)] * 30)
    assert sender(webhook.url).deliver(event("failed"), event("step", id="other")) == ["sent"]
    assert names(webhook) == ["failed"] * 31


def test_a_dripping_server_is_cut_off_and_holds_up_no_other(webhook, sender, monkeypatch):
    monkeypatch.setattr(channels, "HTTP_SECONDS", 0.4)
    cut = threading.Event()

    def drip(lines, connection):
        try:
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not webhook.closing.wait(0.02):
                connection.sendall(b"x")
        finally:
            cut.set()

    with raw_server(drip) as port:
        one = sender(f"http://127.0.0.1:{port}/", webhook.url)
        one.send(event("stalled"))
        one.reaches("retrying", "sent")
        assert cut.wait(5)


def test_hanging_lookups_are_bounded_and_send_nothing_late(webhook, sender, monkeypatch):
    monkeypatch.setattr(channels, "HTTP_SECONDS", 0.05)
    monkeypatch.setattr(worker, "FIRST_BACKOFF", 0.001)
    answer, lookups, real = threading.Event(), [], socket.getaddrinfo

    def lookup(*arguments):
        lookups.append(threading.current_thread())
        answer.wait()
        return real(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    one = sender(webhook.url)
    one.send(event("stalled"))
    wait_for(lambda: len(lookups) >= 3)
    one.close(0.6)
    answer.set()
    wait_for(lambda: not any(thread.name == "alert-send" for thread in lookups))
    assert (len(lookups), one.states, webhook.requests) == (3, ["failed"], [])


@pytest.mark.parametrize("trouble", [Response(503), Response(429, {"Retry-After": "600"}), Response(delay=60)])
def test_closing_gets_the_last_alert_past_an_older_one(webhook, sender, monkeypatch, trouble):
    monkeypatch.setattr(worker, "FIRST_BACKOFF", 50)
    webhook.responder = lambda request: trouble if request.json["event"] == "stalled" else Response()
    one = sender(webhook.url)
    one.send(event("stalled"))
    webhook.wait_for_requests()
    one.send(event("died"))
    one.close(1.5)
    assert one.states == ["failed", "sent"]


def test_closing_retries_and_serves_each_build(webhook, sender):
    webhook.responder = lambda request: Response(503 if request.json["build"]["id"] == "a" else 200)
    one = sender(webhook.url)
    one.send(event("died", id="a"))
    one.send(event("died", id="b"))
    one.close(1)
    assert one.states == ["failed", "sent"] and "stopped before" in one.errors[-2]


def test_a_flood_keeps_the_ending_and_leaks_nothing(webhook, sender, monkeypatch):
    monkeypatch.setattr(alert_queue, "MOST_WAITING", 20)
    me, opened = psutil.Process(), threading.Event()
    webhook.responder = lambda request: opened.wait() and Response()
    one = sender({"url": webhook.url, "events": "all"})
    descriptors, threads = me.num_fds(), busy_threads()
    for number in range(300):
        one.send(event("died", id="other") if number == 5 else event("step", step=f"s{number}"))
    opened.set()
    one.close(10)
    assert len(webhook.requests) <= 21 and "died" in names(webhook) and len(one.alerts) == 50
    wait_for(lambda: me.num_fds() <= descriptors and busy_threads() <= threads, 5)
