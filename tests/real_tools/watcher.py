"""The part of a run that is unprivileged: start EasyBuild on one case, watch it, and write outcome.json."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor import recording
from ebwatch.monitor.node_monitor import NodeMonitor
from tests.real_tools.case import DIRECTORY, Case
from tests.real_tools.outcome import AlertCollector, Outcome
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import read_text

SETUP_SECONDS = 600


def watch(root, plan):
    case, ready = Case.read(root / "case.sh"), root / "ready"
    build = EasyBuild(root).start(
        plan["easybuild"],
        **_steps(case, f"nice -n {plan['nice']} bash tests/run.sh"),
        files={"tests/run.sh": case.path.read_text(), "prelude.sh": (DIRECTORY / "prelude.sh").read_text()},
        env={"ZOO_READY": ready, "ZOO_WORK": plan["seconds"], "ZOO_LIMIT": plan["seconds"] + SETUP_SECONDS},
    )
    # Until the case is set up there is nothing to judge, and a short threshold would only report the load.
    build.wait_until(ready.exists, "the case was ready", SETUP_SECONDS)
    if case.burns == "yes":
        _lower_share_of_session(build.pid)
    monitor = NodeMonitor(Finder(Targets([]), [build.pid]), Config(**plan["settings"]))
    outcome, observations = Outcome(ready_at=time.monotonic()), []
    collector = AlertCollector(outcome)
    deadline = outcome.ready_at + plan["seconds"]
    while build.running and time.monotonic() < deadline:
        collector.add(monitor.poll(), time.monotonic(), time.time())
        for one in monitor.monitors.values():
            if plan["records"] and not (observations and observations[-1] is one.observation):
                observations.append(one.observation)
        if outcome.alerts and plan["after_alert"] and not case.is_healthy:
            deadline = min(deadline, outcome.ready_at + outcome.alerts[0]["seconds"] + plan["after_alert"])
        time.sleep(monitor.interval)
    monitor.close()
    if not build.running and (build.process.returncode or not case.is_healthy):
        outcome.broken = f"eb ended with status {build.process.returncode}. {build.describe()}"
    outcome.pidfile = [int(pid) for pid in read_text(root / "ready.pid").split()]
    if plan["records"]:
        recording.save(observations, str(root / "recording.jsonl.gz"))
    (root / "outcome.json").write_text(json.dumps(asdict(outcome)))


def _lower_share_of_session(pid):
    """Where the kernel shares the CPU by session, `nice` alone does nothing. It takes ten such changes a second."""
    for process in (pid, *_descendants(pid)):
        for _ in range(20):
            try:
                Path(f"/proc/{process}/autogroup").write_text("10")
            except BlockingIOError:
                time.sleep(0.11)
                continue
            except OSError:
                pass  # the process has ended, or the kernel does not share by session
            break


def _descendants(pid):
    children = [int(one) for path in Path(f"/proc/{pid}/task").glob("*/children") for one in read_text(path).split()]
    return [one for child in children for one in (child, *_descendants(child))]


def _steps(case, command):
    if not case.parallel:
        return {"test": command}
    extensions = {f"part{number}": f"ZOO_TASK={number} {command}" for number in range(1, case.hang_count + 1)}
    return {"extensions": extensions, "parallel_extensions": True}


if __name__ == "__main__":
    watch(Path(sys.argv[1]), json.loads(sys.argv[2]))
