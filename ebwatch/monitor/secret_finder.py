"""Learn a build's secrets from its processes, so that they are masked wherever they appear."""

from __future__ import annotations

import functools
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ebwatch.base import sanitize
from ebwatch.config.load import Config
from ebwatch.model import Build
from ebwatch.monitor.observation import ProcessState
from ebwatch.system import processes

_SECRET_SETTINGS = ("EBWATCH_WEBHOOK", "EBWATCH_WEBHOOKS", "EBWATCH_HEARTBEAT", "EBWATCH_ON_EVENT")
_MOST_READ_AT_ONCE = 8  # parents first, which set the variables; a compilation starts thousands of children
_NOT_MASKED_AGAIN = ("id", "state", "host", "processes", "packages", "suites", "stacks")  # names, and long lists


def holds_alert_secret(name: str, value: str, config: Config) -> bool:
    """Whether a variable must be kept from EasyBuild, which writes its environment into its test report."""
    return (bool(value) and name in _SECRET_SETTINGS) or config.holds_secret(value)


class SecretFinder:
    """Reads the environment of each process once."""

    def __init__(self, config: Config) -> None:
        self.exposed_variables: tuple[str, ...] = ()  # of the build's first process
        self._config = config
        self._seen: set[tuple[int, tuple[str, ...]]] = set()
        self._has_secret_words = False
        self._version = sanitize.secrets_version()

    def learn(self, state: ProcessState) -> ProcessState:
        """Returns it with the command lines masked accordingly."""
        living = [(one.pid, one.argv) for one in state.living]
        self._seen.intersection_update(living)
        new = [one for one in living if one not in self._seen]
        for _, argv in new:
            self._has_secret_words |= sanitize.register_arguments(argv)
        for pid, argv in new[:_MOST_READ_AT_ONCE]:
            if environment := processes.environment(pid):
                sanitize.register_environment(environment)
                if pid == state.root_pid:
                    self.exposed_variables = tuple(name for name in environment if self._is_exposed(name, environment))
            if environment is not None:
                self._seen.add((pid, argv))
        version = sanitize.secrets_version()
        if version == self._version and not self._has_secret_words:
            return state
        pairs = zip(state.listed, state.samples)
        listed = tuple(replace(process, cmdline=_command_line(sample.argv, version)) for process, sample in pairs)
        return replace(state, listed=listed)

    def mask_again(self, build: Build) -> Build:
        """Text is masked once and then kept, which may have been before a secret was known."""
        if sanitize.secrets_version() == self._version:
            return build
        names = (one.name for one in fields(build) if one.name not in _NOT_MASKED_AGAIN)
        return replace(build, **{name: _masked(getattr(build, name)) for name in names})

    def _is_exposed(self, name: str, environment: dict[str, str]) -> bool:
        value = environment[name]
        return holds_alert_secret(name, value, self._config) or sanitize.is_webhook(name, value)


@functools.lru_cache(maxsize=1024)
def _command_line(argv: tuple[str, ...], secrets_version: int) -> str:
    """`secrets_version` is only part of the cache's key, so that a new secret is masked."""
    return sanitize.safe(" ".join(argv), 400)


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return sanitize.mask_registered(value)
    if type(value) is tuple:
        return tuple(map(_masked, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{one.name: _masked(getattr(value, one.name)) for one in fields(value)})
    return value
