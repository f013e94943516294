"""What ebwatch said about a case, and where that differs from the case's header."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ebwatch.alerts.events import EventDetector


@dataclass
class Outcome:
    """Plain data, since it comes from another user's process as JSON."""

    alerts: list[dict] = field(default_factory=list)
    diagnoses: list[list] = field(default_factory=list)  # each distinct cause and pid
    pidfile: list[int] = field(default_factory=list)
    ready_at: float | None = None  # on the monotonic clock
    broken: str | None = None  # the case itself did not go as its header says


class AlertCollector:
    """Fills an Outcome from one snapshot after another."""

    def __init__(self, outcome):
        self._outcome = outcome
        self._detector = EventDetector()

    def add(self, snapshot, now, wall_time):

        stalled = [build for build in snapshot.builds if build.state == "stalled" and build.diagnosis]
        for diagnosis in [one for build in stalled for one in (build.diagnosis, *build.stalls)]:
            if [diagnosis.cause, diagnosis.pid] not in self._outcome.diagnoses:
                self._outcome.diagnoses.append([diagnosis.cause, diagnosis.pid])
        for event in self._detector.events(snapshot, wall_time):
            if event.event == "stalled":
                self._outcome.alerts.append(_describe(event.build, now - self._outcome.ready_at))


def _describe(build, seconds):
    diagnosis = build.diagnosis
    return {
        "seconds": seconds,
        "cause": diagnosis.cause,
        "pid": diagnosis.pid,
        "command": next((one.cmdline for one in build.processes if one.pid == diagnosis.pid), ""),
        "certainty": diagnosis.certainty,
        "text": "\n".join([diagnosis.summary, *diagnosis.evidence, *diagnosis.advice]),
        "tests": [one.test for one in build.current if one.test],
    }


def mistakes(case, outcome, config):
    """Empty if ebwatch was right."""
    if outcome.broken:
        return [outcome.broken]
    is_short = config.stall_after < 60
    # A timed wait that outlasts a short threshold may be reported, with the causes that stand beside `healthy`.
    if case.is_healthy and not (is_short and len(case.causes) > 1):
        return [f"false alarm: {alert['text']}" for alert in outcome.alerts[:1]]
    found = [mistake for alert in outcome.alerts[:1] for mistake in _wrong_answers(case, alert, outcome.pidfile)]
    if case.is_healthy:
        return found
    if not outcome.alerts:
        return ["no alert"]
    if len(outcome.alerts) != case.hang_count:
        found.append(f"{len(outcome.alerts)} alerts, not {case.hang_count}")
    if len(outcome.diagnoses) != case.hang_count:
        found.append(f"{len(outcome.diagnoses)} diagnoses: {outcome.diagnoses}")
    if case.parallel and {pid for _, pid in outcome.diagnoses} != set(outcome.pidfile):
        found.append(f"the culprits are not {outcome.pidfile}")
    threshold = config.busy_stall_after if case.clock == "busy" else config.stall_after
    seconds = outcome.alerts[0]["seconds"]
    if not is_short and not threshold - 120 <= seconds <= threshold + 180:
        found.append(f"the alert came after {seconds:.0f} s, not near {threshold:.0f} s")
    return found


def _wrong_answers(case, alert, pidfile):
    if alert["cause"] not in case.causes:
        yield f"the cause is {alert['cause']}, not {case.expect}"
    if case.culprit and not _is_culprit(case, alert, pidfile):
        yield f"the culprit is {alert['command'][:80]!r} (pid {alert['pid']}), not {case.culprit}"
    if case.certainty and alert["certainty"] not in case.certainty.split("|"):
        yield f"the certainty is {alert['certainty']}, not {case.certainty}"
    if case.mentions and not re.search(case.mentions, alert["text"]):
        yield f"the diagnosis does not mention {case.mentions}"
    if case.avoids and re.search(case.avoids, alert["text"]):
        yield f"the diagnosis mentions {case.avoids}"
    if case.test and not any(case.test in text for text in [*alert["tests"], alert["text"]]):
        yield f"the test {case.test} is not named"


def _is_culprit(case, alert, pidfile):
    if case.culprit.startswith("pidfile"):
        return alert["pid"] in pidfile
    return re.search(case.culprit, alert["command"]) is not None
