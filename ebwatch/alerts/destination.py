"""The configured destinations, each with a name that is safe to show and a way to try a delivery."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ebwatch.alerts.outcome import NO_ANSWER, Deadline, Outcome, Runner
from ebwatch.alerts.senders.payloads import Payload, payload
from ebwatch.config.load import Config
from ebwatch.config.webhooks import ALL_EVENTS, Channel
from ebwatch.model import Event

if TYPE_CHECKING:
    from ebwatch.alerts.senders.http import Client

TRY_SECONDS = 10.0
COMMAND_SECONDS = 30.0


class Destination:
    """Senders are imported at their first use, so that commands which send nothing start quickly."""

    identity: str | None = None  # a secret; repeats are held back only where there is one

    def __init__(self, name: str, events: frozenset[str], seconds: float) -> None:
        self.name, self.events, self.seconds = name, events, seconds

    def deliver(self, event: Event, deadline: Deadline) -> Outcome:
        try:
            return self._deliver(event, deadline)
        except TimeoutError:
            return NO_ANSWER
        except Exception as error:  # it costs one alert and not the channel; its text may hold the URL
            return Outcome(False, f"unexpected {type(error).__name__}", retry=isinstance(error, RuntimeError))

    def _deliver(self, event: Event, deadline: Deadline) -> Outcome:
        raise NotImplementedError


class _Web(Destination):
    def __init__(self, name: str, channel: Channel, ca_file: str | None) -> None:
        super().__init__(name, channel.events, TRY_SECONDS)
        self.identity = channel.url
        self._channel, self._ca_file = channel, ca_file
        self._client: Client | None = None
        self._gone = False

    def _deliver(self, event: Event, deadline: Deadline) -> Outcome:
        from ebwatch.alerts.senders.http import Client

        if self._gone:
            return Outcome(False, "the webhook no longer exists. Make a new one, and restart ebwatch")
        self._client = self._client or Client(self._ca_file)
        outcome = self._client.request(self._payload(event), deadline)
        # Discord blocks an address that keeps calling a deleted webhook, and a whole site may share that address.
        self._gone = self._channel.kind == "discord" and outcome.status == 404
        return outcome

    def _payload(self, event: Event) -> Payload:
        return payload(self._channel, event)


class _Ping(_Web):
    def _payload(self, event: Event) -> Payload:
        return Payload(self._channel.url, None, {})


class _Apprise(Destination):
    def __init__(self, name: str, channel: Channel) -> None:
        super().__init__(name, channel.events, COMMAND_SECONDS)
        self.identity = self._url = channel.url
        self._runner = Runner(most=2)

    def _deliver(self, event: Event, deadline: Deadline) -> Outcome:
        from ebwatch.alerts.senders.apprise import notify

        return self._runner.run(lambda: notify(self._url, event), deadline)


class _Command(Destination):
    def __init__(self, command: str) -> None:
        super().__init__("command", ALL_EVENTS, COMMAND_SECONDS)
        self._command = command

    def _deliver(self, event: Event, deadline: Deadline) -> Outcome:
        from ebwatch.alerts.senders.command import run_hook

        return run_hook(self._command, event, deadline)


def destinations(config: Config) -> Iterator[Destination]:
    taken = {"command", "heartbeat"}
    for number, channel in enumerate(config.webhooks, 1):
        name = channel.name or f"{'webhook' if channel.kind == 'json' else channel.kind} {number}"
        while name in taken:
            name = f"{name} ({number})"
        taken.add(name)
        yield _Apprise(name, channel) if channel.kind == "apprise" else _Web(name, channel, config.ca_file)
    if config.on_event:
        yield _Command(config.on_event)


def heartbeat_destination(config: Config) -> Destination | None:
    return _Ping("heartbeat", Channel(config.heartbeat), config.ca_file) if config.heartbeat else None
