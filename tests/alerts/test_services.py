"""Each service, against a server that refuses what the service's documentation rules out."""

import email
import email.policy
import json
import re

import pytest

from ebwatch.config.webhooks import detect_kind
from ebwatch.model import Current, Diagnosis
from tests.alerts.alerting import event, raw_server
from tests.rig.webhook import Response

HOSTILE = "@channel <!here> <users/all> <@U1> ``` *b* [a](b) & \x1b[31m\x07\udc80"


def fenced(text):
    assert re.fullmatch(r"```\n[^`]+\n```", text) and not re.search(r"@\w|<[!@\w]", text)
    return text


def plain(request):
    assert set(request.json) == {"schema", "time", "event", "text", "build"}
    return request.body.decode()


def slack(request):
    text = request.json["text"]
    assert request.json["mrkdwn"] is False and len(text) <= 3000
    assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)|@\w", text)
    return text


def mattermost(request):
    assert len(request.json["text"]) <= 16383
    return fenced(request.json["text"])


def discord(request):
    assert request.json["allowed_mentions"] == {"parse": []} and len(request.json["content"].encode("utf-16")) <= 4000
    assert request.path.endswith("?wait=true") and "urllib" not in request.headers["User-Agent"]
    return fenced(request.json["content"])


def teams(request):
    [attachment] = request.json["attachments"]
    assert request.json["type"] == "message" and len(request.body) <= 28000
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    return "\n".join(run["text"] for run in runs)


def google_chat(request):
    assert set(request.json) == {"text"} and len(request.body) <= 32000
    return fenced(request.json["text"])


def ntfy(request):
    assert len(request.body) <= 4096 and request.headers["Title"].isascii() and "Markdown" not in request.headers
    assert request.headers.get_content_type() == "text/plain"
    return request.body.decode()


SERVICES = [
    (plain, "/hook", 200),
    (slack, "/services/T01/B02/abc", 200),
    (mattermost, "/hooks/" + "a1" * 13, 200),
    (discord, "/api/webhooks/123/tok-en", 204),
    (teams, "/workflows/ab12/triggers/manual/paths/invoke?sig=a%2Fb", 202),
    (google_chat, "/v1/spaces/AAA/messages?key=k&token=t%3D", 200),
    (ntfy, "/topic", 200),
]


@pytest.mark.parametrize(("contract", "path", "status"), SERVICES)
def test_the_contract_holds_and_no_fact_is_lost(webhook, sender, contract, path, status):
    texts = []

    def enforce(request):
        try:
            assert request.method == "POST" and request.path.startswith(path)
            assert contract is ntfy or request.headers.get_content_type() == "application/json"
            texts.append(contract(request))
        except (AssertionError, KeyError, ValueError):
            return Response(400)
        return Response(status, body=b"")

    webhook.responder = enforce
    junk = (HOSTILE + "😀<&" * 30) * 100
    huge = event(
        "stalled",
        easyconfig="PyTorch/2.1.2" + junk,
        current=(Current("distributed/test_c10d" + junk, "test_barrier" + junk, exact=True),),
        diagnosis=Diagnosis("deadlock", 43, junk, (junk,) * 9, ("End process 43." + junk,)),
    )
    entry = {"url": f"http://127.0.0.1:{webhook.port}{path}", "kind": "ntfy" if contract is ntfy else None}
    assert sender(entry).deliver(event("stalled"), huge) == ["sent", "sent"]
    facts = ["node17", "998877", "PyTorch/2.1.2", "test_c10d", "test_barrier", "16m", "deadlock", "End process 43."]
    for text in texts:
        assert [fact for fact in facts if fact not in text] == []
        assert "\x1b" not in text and "\x07" not in text
    assert "futex_wait" in texts[0]


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://hooks.slack.com/triggers/a", "slack"),
        ("https://discord.com/api/v10/webhooks/1/a?thread_id=2", "discord"),
        ("https://prod-1.westeurope.logic.azure.com:443/a", "teams"),
        ("https://ntfy.sh/topic", "ntfy"),
        ("https://example.org/chat/hooks/" + "x" * 26, "mattermost"),
        ("https://example.org/hooks/short", "json"),
        ("https://hooks.slack.com.example.org/a", "json"),
    ],
)
def test_the_kind_is_told_from_the_url(url, kind):
    assert detect_kind(url) == kind


def test_a_deleted_discord_webhook_is_left_alone(webhook, sender):
    webhook.responder = lambda request: Response(404)
    assert sender({"url": webhook.url, "type": "discord"}).deliver(event("stalled"), event("died")) == ["failed"] * 2
    assert len(webhook.requests) == 1


def test_mail_through_apprise(sender):
    pytest.importorskip("apprise")
    mails = []

    def smtp(lines, connection):
        connection.sendall(b"220 ready\r\n")
        for line in lines:
            if line.upper().startswith(b"DATA"):
                connection.sendall(b"354 go on\r\n")
                data = b"".join(iter(lines.readline, b".\r\n"))
                mails.append(email.message_from_bytes(data, policy=email.policy.default))
            connection.sendall(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    with raw_server(smtp) as port:
        url = f"mailto://127.0.0.1:{port}?from=eb@example.org&to=me@example.org"
        assert sender(url).deliver(event("stalled", test="test_<b>")) == ["sent"]
    assert "STALLED: PyTorch" in mails[0]["Subject"]
    assert mails[0].get_content_type() == "text/plain" and "Test: test_<b>" in mails[0].get_content()


def test_another_scheme_through_apprise(webhook, sender):
    pytest.importorskip("apprise")
    assert sender(f"json://127.0.0.1:{webhook.port}/a").deliver(event("stalled", test="@all")) == ["sent"]
    message = json.loads(webhook.requests[0].body)["message"]
    assert "node17" in message and "@all" not in message
