"""The places that alerts go to. Senders are imported at first use, so that commands which send nothing start fast."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Callable

from ebwatch.alerts.outcome import NO_ANSWER, POLL_SECONDS, Deadline, Outcome
from ebwatch.alerts.repeats import digest
from ebwatch.alerts.senders.payloads import Payload, make_payload
from ebwatch.base.background import Task, WorkQueue
from ebwatch.config.load import Config
from ebwatch.config.webhooks import ALL_EVENTS, Webhook
from ebwatch.model import Build, Event, EventName

if TYPE_CHECKING:
    from ebwatch.alerts.senders.http import Client

HTTP_SECONDS = 10.0
COMMAND_SECONDS = 30.0


class Channel:
    """One place that alerts go to, with a name that is safe to show. For one thread at a time."""

    is_command = False

    def __init__(self, name: str, events: frozenset[EventName], timeout: float, destination: str) -> None:
        self.name, self.events, self.timeout = name, events, timeout
        self.key = digest(destination)  # stands for the URL or command, which are secrets, in stored files
        self._sending = WorkQueue("alert-send", reserves_thread=not self.is_command)
        self._tasks: list[Task[Outcome]] = []

    def prepare(self) -> None:
        """Take now what a delivery needs, and may not get once the build has used up a limit."""

    def close(self) -> None:
        """Give back what `prepare` took."""

    def wants(self, event: Event) -> bool:
        """A package whose failure ends the run gets one alert, not two, unless every event was asked for."""
        if event.event == "package-failed" and "failed" in self.events and self.events != ALL_EVENTS:
            return event.event in self.events and _run_goes_on(event.build)
        return event.event in self.events

    def deliver(self, event: Event, deadline: Deadline, is_late: bool = False) -> Outcome:
        try:
            return self._deliver(event, deadline, is_late)
        except TimeoutError:
            return NO_ANSWER
        except Exception as error:  # the channel must go on, and the error's text may hold the URL
            is_temporary = isinstance(error, (RuntimeError, OSError))
            return Outcome(False, f"unexpected {type(error).__name__}", retry=is_temporary)

    def _deliver(self, event: Event, deadline: Deadline, is_late: bool) -> Outcome:
        raise NotImplementedError

    def _send_in_task(self, send: Callable[[], Outcome], deadline: Deadline, most_hanging: int) -> Outcome:
        """Abandons the call at the deadline. While `most_hanging` earlier calls still hang, it starts no more."""
        self._tasks = [task for task in self._tasks if not task.wait()]
        if len(self._tasks) >= most_hanging:
            return NO_ANSWER
        task = Task(send).start("alert-send") if self._sending.pending else self._sending.submit(send)
        self._tasks.append(task)
        while not task.wait() and time.monotonic() < deadline():
            task.wait(POLL_SECONDS)
        return task.result() if task.wait() else NO_ANSWER


class _HttpChannel(Channel):
    """Posts each alert to a webhook."""

    def __init__(self, name: str, webhook: Webhook, ca_file: str | None) -> None:
        super().__init__(name, webhook.events, HTTP_SECONDS, webhook.url)
        self._webhook, self._ca_file = webhook, ca_file
        self._client: Client | None = None
        self._is_deleted = False

    def prepare(self) -> None:
        self._sending.submit(self._load_client).wait(HTTP_SECONDS)

    def _load_client(self) -> Client:
        from ebwatch.alerts.senders.http import Client

        if self._client is None:
            self._client = Client(self._ca_file)
            if self._webhook.url.lower().startswith("https:"):
                with contextlib.suppress(OSError):  # a request says what is wrong
                    self._client.tls_context()
        return self._client

    def _deliver(self, event: Event, deadline: Deadline, is_late: bool) -> Outcome:
        from ebwatch.alerts.senders.sockets import CancellableSockets

        if self._is_deleted:
            return Outcome(False, "the webhook no longer exists. Make a new one, and restart ebwatch")
        payload = self._payload(event, is_late)
        # Closing the sockets ends an abandoned call. Only a name lookup can go on hanging.
        with contextlib.closing(CancellableSockets()) as sockets:
            outcome = self._send_in_task(
                lambda: self._load_client().request(payload, sockets), deadline, most_hanging=3
            )
        # Discord blocks an address that keeps calling a deleted webhook, and a whole site may share that address.
        self._is_deleted = self._webhook.kind == "discord" and outcome.status == 404
        return outcome

    def _payload(self, event: Event, is_late: bool) -> Payload:
        return make_payload(self._webhook, event, is_late)


class _HeartbeatChannel(_HttpChannel):
    """Sends a GET, whatever the event."""

    def _payload(self, event: Event, is_late: bool) -> Payload:
        return Payload(self._webhook.url, None, {})


class _AppriseChannel(Channel):
    """Sends each alert through the apprise package."""

    def __init__(self, name: str, webhook: Webhook) -> None:
        super().__init__(name, webhook.events, COMMAND_SECONDS, webhook.url)
        self._url = webhook.url

    def _deliver(self, event: Event, deadline: Deadline, is_late: bool) -> Outcome:
        from ebwatch.alerts.senders.apprise import notify

        return self._send_in_task(lambda: notify(self._url, event, is_late), deadline, most_hanging=2)


class _CommandChannel(Channel):
    """Runs the user's command for each event."""

    is_command = True

    def __init__(self, command: str) -> None:
        from ebwatch.alerts.senders.command import CommandRunner

        super().__init__("command", ALL_EVENTS, COMMAND_SECONDS, command)
        self._runner = CommandRunner(command)

    def prepare(self) -> None:
        self._runner.reserve()

    def close(self) -> None:
        self._runner.release()

    def _deliver(self, event: Event, deadline: Deadline, is_late: bool) -> Outcome:
        return self._runner.run(event, deadline, is_late)


def alert_channels(config: Config) -> Iterator[Channel]:
    taken = {"command", "heartbeat"}
    for number, webhook in enumerate(config.webhooks, 1):
        kind = "webhook" if webhook.kind == "json" else webhook.kind
        name = webhook.name or f"{kind} {number}"
        while name in taken:
            name = f"{name} ({number})"
        taken.add(name)
        if webhook.kind == "apprise":
            yield _AppriseChannel(name, webhook)
        else:
            yield _HttpChannel(name, webhook, config.ca_file)
    if config.on_event:
        yield _CommandChannel(config.on_event)


def heartbeat_channel(config: Config) -> Channel | None:
    return _HeartbeatChannel("heartbeat", Webhook(config.heartbeat), config.ca_file) if config.heartbeat else None


def _run_goes_on(build: Build) -> bool:
    return build.keeps_going and not build.ended and any(one.state in ("pending", "running") for one in build.packages)
