from ebwatch.alerts.events import EventDetector
from ebwatch.codec import to_plain
from ebwatch.model import Build, Notice, Snapshot


def names(*builds):
    detector = EventDetector()
    return [event.event for build in builds for event in detector.events(Snapshot(builds=(build,)), 0)]


def building(easyconfig, state="running", **fields):
    return Build("b", easybuild="5.4.1", easyconfig=easyconfig, step=easyconfig and "test", state=state, **fields)


def test_the_gap_between_two_easyconfigs_is_no_new_start():
    assert names(building("a/1"), building(None), building("b/1")) == ["started", "step"]


def test_the_key_of_a_warning_stays_out_of_the_json():
    build = building("a/1", warnings=(Notice("disk", "It is full."),))
    _, warning = EventDetector().events(Snapshot(builds=(build,)), 0)
    assert warning.warning_keys == ("disk",)
    assert list(to_plain(warning)) == ["schema", "time", "event", "text", "build"]
