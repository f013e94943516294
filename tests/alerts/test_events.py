from ebwatch.alerts.events import EventDetector
from ebwatch.model import Build, Snapshot


def names(*builds):
    announcer = EventDetector()
    return [event.event for build in builds for event in announcer.events(Snapshot(builds=(build,)), 0)]


def building(easyconfig, state="running", **fields):
    return Build("b", easybuild="5.4.1", easyconfig=easyconfig, step=easyconfig and "test", state=state, **fields)


def test_the_gap_between_two_easyconfigs_is_no_new_start():
    assert names(building("a/1"), building(None), building("b/1")) == ["started", "step"]
