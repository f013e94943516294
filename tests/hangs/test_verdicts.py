"""Real programs under real EasyBuild: each hang gets its cause, and no healthy one gets an alert."""

import json
import re

import pytest

from tests.hangs.cases import HANGS, HEALTHY
from tests.hangs.staging import ONCE_WATCHED, prepare, watch
from tests.rig.installations import VERSIONS
from tests.rig.processes import read_text
from tests.rig.requirements import require_program


def on_alternating_versions(cases, group_of):
    """`make test` runs the first case of each group and every third of the others."""
    groups = [group_of(case) for case in cases]
    for index, (case, group) in enumerate(zip(cases, groups)):
        version = VERSIONS[index % len(VERSIONS)]
        marks = [pytest.mark.long] if group in groups[:index] and index % 3 else []
        yield pytest.param(case, version, id=f"{group}-{case.name}-eb{version}", marks=marks)


def wait_until_under_way(hang, build, facts):
    if hang.cause == "eb-lock":
        facts.note(culprit=build.pid)
        build.wait_until(lambda: any(".lock exists" in read_text(log) for log in build.tmp.glob("*/*.log")), "the lock")
    else:
        build.wait_until(lambda: facts.values("begun" if ONCE_WATCHED in hang.command else "culprit"), "the program")


@pytest.mark.parametrize(("hang", "version"), list(on_alternating_versions(HANGS, lambda hang: hang.cause)))
def test_a_hang_gets_its_cause(easybuild, ebwatch, hang, version):
    prepared, facts = prepare(easybuild, version, hang.command, hang.eb_options)
    with hang.around(prepared, facts):
        build = prepared.start()
        wait_until_under_way(hang, build, facts)
        diagnosis = watch(ebwatch, build, facts).wait_for_event("stalled", timeout=40)["build"]["diagnosis"]

    shown = json.dumps(diagnosis, indent=2)
    assert diagnosis["cause"] == hang.cause, shown
    assert str(diagnosis["pid"]) in facts.values("culprit"), shown
    explanation = "\n".join([diagnosis["summary"], *diagnosis["evidence"]])
    for mention in hang.mentions:
        pattern = mention.format(**facts.as_patterns())
        assert re.search(rf"(?<!\w)(?:{pattern})(?!\w)", explanation, re.IGNORECASE), shown
    assert diagnosis["advice"], shown


@pytest.mark.parametrize(("program", "version"), list(on_alternating_versions(HEALTHY, lambda program: "healthy")))
def test_a_healthy_program_gets_no_alert(easybuild, ebwatch, program, version):
    require_program("gcc")
    prepared, facts = prepare(easybuild, version, ONCE_WATCHED + program.command)
    build = prepared.start()
    build.wait_until(lambda: facts.values("begun"), "the program")
    watcher = watch(ebwatch, build, facts, program.busy_stall_after)

    assert build.wait() == 0, build.describe()
    watcher.wait_for_event("succeeded")
    alerts = [event["build"]["diagnosis"] for event in watcher.events if event["event"] == "stalled"]
    assert not alerts, json.dumps(alerts, indent=2)
