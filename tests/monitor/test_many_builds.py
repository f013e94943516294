"""Among many builds, the one that is shown is read in every poll, and the others with each sample."""

from ebwatch.interface import Action
from ebwatch.model import Build, Snapshot
from ebwatch.monitor.source import MANY_BUILDS, SLOWEST_SAMPLING
from ebwatch.service.trends import Trends
from tests.rig import wait_for
from tests.rig.watching import Watching

_TEST = "test_{} (m.T) ... ok\n"


def watch_growing_logs(directory, count):
    """Each log has one test that was read, and one that was not."""
    logs = [directory / f"{number:02}.log" for number in range(count)]
    for log in logs:
        log.write_text(_TEST.format("first"))
    watching = Watching(*logs)
    wait_for(lambda: sum(passed(watching.poll())) == count)
    for log in logs:
        with log.open("a") as file:
            file.write(_TEST.format("second"))
    return watching, logs


def passed(snapshot):
    return [build.tests.passed for build in sorted(snapshot.builds, key=lambda build: build.id)]


def test_a_few_builds_are_all_read_in_every_poll(tmp_path):
    watching, logs = watch_growing_logs(tmp_path, MANY_BUILDS - 1)
    wait_for(lambda: passed(watching.monitor.poll()) == [2] * len(logs))


def test_of_many_the_shown_one_is_read_at_once_and_the_others_soon(tmp_path):
    watching, logs = watch_growing_logs(tmp_path, MANY_BUILDS)
    watching.monitor.act(Action("show", str(logs[0])))
    wait_for(lambda: passed(watching.monitor.poll()) == [2] + [1] * (len(logs) - 1))
    for _ in range(int(SLOWEST_SAMPLING)):
        watching.clock.elapsed += 1
        snapshot = watching.monitor.poll()
    assert passed(snapshot) == [2] * len(logs)


def test_a_build_that_is_read_less_often_has_an_even_output_rate():
    trends = Trends()
    for second in range(41):
        if second % 5 == 0:
            build = Build("b", state="running", output_bytes=100 * second)
        trend = trends.observe(Snapshot(builds=(build,)), second)["b"]
    assert len(trend.output) == 20
    assert 80 <= min(trend.output) <= max(trend.output) <= 125
