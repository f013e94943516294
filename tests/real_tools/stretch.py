"""Stretch a short recording over hours, to judge it at the default thresholds.

The settled part of the recording is played again and again, so each blip in it recurs. A number that only ever rose in
that part is a counter, and goes on at its recorded rate. All else stays as it was recorded.
"""

import dataclasses
import itertools
from collections import defaultdict

from ebwatch.config.load import Config
from ebwatch.model import Snapshot
from ebwatch.monitor import recording
from tests.real_tools.outcome import AlertCollector, Outcome, mistakes
from tests.real_tools.run import run_case, short_settings

_RECORDED_SECONDS = 50
_SETTLING_SECONDS = 14
_IDENTITIES = ("tid", "pid", "fd")
# These may happen to rise all through a short recording, but do not count anything.
_LEVELS = {
    "memory",
    *_IDENTITIES,
    *("ppid", "start_ticks", "inode", "fds", "pids", "awake", "steady", "line", "stacks"),
    *("rss", "mapped", "cpu", "thread_count", "resources", "limits", "disks", "cgroup", "usage", "new_output"),
}


def check_replay(case, path):
    """Record the case in `path`, and return the outcome of the replay and ebwatch's mistakes in it."""
    recorded = run_case(case, short_settings(case), _RECORDED_SECONDS, recording=path)
    if recorded.broken:
        return recorded, [recorded.broken]
    config = Config()
    # A healthy case that computes may be reported once the busy threshold has passed.
    seconds = config.busy_stall_after + (-300 if case.is_healthy else 900)
    outcome = Outcome(pidfile=recorded.pidfile, ready_at=recorded.ready_at)
    collector = AlertCollector(outcome)
    # The last seconds are left out, because a healthy case ends in them.
    observations = [one for one in recording.load(str(path)) if one.now < recorded.ready_at + _RECORDED_SECONDS - 4]
    timed, judged = itertools.tee(stretch(observations, recorded.ready_at + _SETTLING_SECONDS, seconds))
    for observation, build in zip(timed, recording.replay(judged, config)):
        collector.add(Snapshot(builds=(build,)), observation.now, observation.wall_time)
    return outcome, mistakes(case, outcome, config)


def stretch(observations, settled_at, seconds):
    """The observations, and then laps of those after `settled_at`, for `seconds` in all."""
    settled = [one for one in observations if one.now >= settled_at]
    gains = _gains_per_lap(settled)
    # Stall facts are read only now and then, and at other moments under other thresholds. So the latest ones stand.
    facts = next((one.stall_facts for one in reversed(observations) if one.stall_facts), None)
    yield from observations
    for lap in itertools.count(1):
        # The first one is the same moment of a lap as the last.
        for recorded in settled[1:]:
            later = _advance(recorded, gains, lap)
            if later.now > observations[0].now + seconds:
                return
            facts = later.stall_facts or facts
            yield dataclasses.replace(later, stall_facts=facts, paused_for=0.0)


def _gains_per_lap(settled):
    """A tree of dictionaries, with the keys of `_parts`, whose leaves say how much a counter rises in one lap."""
    lasting = set.intersection(*({process.pid for process in one.processes.samples} for one in settled))
    series = defaultdict(list)
    for observation in settled:
        for path, number in _numbers(observation, (), lasting):
            series[path].append((observation.now, number))
    period, tree = settled[-1].now - settled[0].now, {}
    for path, points in series.items():
        times, numbers = zip(*points)
        if numbers[-1] > numbers[0] and times[-1] > times[0] and list(numbers) == sorted(numbers):
            branch = tree
            for key in path[:-1]:
                branch = branch.setdefault(key, {})
            branch[path[-1]] = (numbers[-1] - numbers[0]) * (period / (times[-1] - times[0]))
    return tree


def _numbers(value, path, lasting):
    if type(value) in (int, float):
        yield path, value
    elif getattr(value, "pid", None) in (None, *lasting):
        for key, part in _parts(value):
            if key not in _LEVELS:
                yield from _numbers(part, (*path, key), lasting)


def _parts(value):
    """Pairs of a key and a part. A process, thread or file has the same key in every observation."""
    if dataclasses.is_dataclass(value):
        return vars(value).items()
    if hasattr(value, "_asdict"):
        return value._asdict().items()
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, (tuple, list)):
        return [(_identity(part) or index, part) for index, part in enumerate(value)]
    return ()


def _identity(value):
    return tuple((name, getattr(value, name)) for name in _IDENTITIES if hasattr(value, name))


def _advance(value, gains, lap):
    if not isinstance(gains, dict):
        if type(value) is int:
            return value + round(gains * lap)
        return value + gains * lap if type(value) is float else value
    changed = {key: _advance(part, gains[key], lap) for key, part in _parts(value) if key in gains}
    if not changed:
        return value
    if dataclasses.is_dataclass(value):
        return dataclasses.replace(value, **changed)
    if hasattr(value, "_asdict"):
        return value._replace(**changed)
    if isinstance(value, dict):
        return {**value, **changed}
    return type(value)(changed.get(key, part) for key, part in _parts(value))
