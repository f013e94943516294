"""One build's lines in the debug log."""

from __future__ import annotations

from collections.abc import Iterator

from ebwatch.base import debug_log
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Verdict

_REPEAT_SECONDS = 60.0


class PollLog:
    """Writes when the verdict or the step changes, and otherwise once a minute."""

    def __init__(self) -> None:
        self._last: object = None
        self._written_at = float("-inf")

    def write(self, observation: Observation, verdict: Verdict) -> None:
        if not debug_log.is_on():
            return
        package = observation.log.session.package
        diagnoses = [stall.diagnosis for stall in verdict.stalls]
        summary = (verdict.state, verdict.keeps_last_build, verdict.activity, diagnoses, package.name, package.step)
        if summary != self._last or observation.now - self._written_at >= _REPEAT_SECONDS:
            self._last, self._written_at = summary, observation.now
            for line in _lines(observation, verdict):
                debug_log.write(f"{observation.location.id}: {line}")


def _lines(observation: Observation, verdict: Verdict) -> Iterator[str]:
    """They hold no output and no command, where a secret may have any shape."""
    log, processes, session = observation.log, observation.processes, observation.log.session
    yield (
        f"read {log.output_bytes} bytes from {sorted(log.used)} ({', '.join(one.name for one in log.logs)}):"
        f" EasyBuild {session.version}, package {session.package.name}, step {session.package.step},"
        f" {len(log.commands)} running commands, {log.findings.tests.total} tests, the log's verdict {log.verdict},"
        f" loading {log.loading}, missing {log.missing}, all output seen {log.text_is_live}"
    )
    if processes is not None:
        names = ", ".join(f"{one.name} {one.state} {one.wait}" for one in processes.samples[:20])
        yield f"alive {processes.alive}, exit code {processes.exit_code}, ptrace {processes.may_trace}: {names}"
    yield f"{verdict.state}, because {verdict.reason}"
    for stall in verdict.stalls:
        yield f"cause {stall.diagnosis.cause}, {stall.diagnosis.certainty}: {stall.diagnosis.summary}"
