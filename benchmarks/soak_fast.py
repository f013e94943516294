"""Seven days of a build through the real Service, on a clock that moves by one step before each poll."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter

from benchmarks import soak_writer
from benchmarks.soak_gauge import Gauge
from ebwatch.base.clock import Clock
from ebwatch.config.load import load_config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.service.loop import Service
from ebwatch.service.poll_timer import PollTimer
from ebwatch.system.allocator import tune_allocator
from tests.rig import wait_for
from tests.rig.webhook import Response, Webhook

HOUR = 3600
DAY = 24 * HOUR
DAYS = 7
STALL = range(6 * HOUR, 8 * HOUR)  # seconds of each day


class SimulatedClock(Clock):
    def __init__(self):
        self.elapsed = 0
        self._began = time.time()

    def monotonic(self):
        return 1000.0 + self.elapsed

    def wall(self):
        return self._began + self.elapsed


class Week:
    """The build: a real process that writes the log, as far as the clock has come."""

    def __init__(self, log, step):
        self.clock = SimulatedClock()
        self.gauge = Gauge("service", os.getpid())
        self.over = threading.Event()
        self._log, self._step = log, step
        self._worked = self._written = 0
        with log.open("wb") as output:
            self.writer = subprocess.Popen(
                [sys.executable, "-E", soak_writer.__file__],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )

    def advance(self):
        self.clock.elapsed += self._step
        if self.over.is_set():
            return
        if self.clock.elapsed % DAY not in STALL:
            self._worked += self._step
            due = soak_writer.TESTS * self._worked // (DAYS * (DAY - len(STALL)))
            self.writer.stdin.write(b"%d\n" % (due - self._written))
            self.writer.stderr.readline()
            self._written = due
            os.utime(self._log, (self.clock.wall(),) * 2)
        self.gauge.sample(self.clock.elapsed / (DAYS * DAY))
        if self.clock.elapsed >= DAYS * DAY:
            self.writer.stdin.close()
            # Left as a zombie, which shows the monitor its exit status.
            os.waitid(os.P_PID, self.writer.pid, os.WEXITED | os.WNOWAIT)
            self.over.set()


class PacedMonitor(NodeMonitor):
    """Time passes only between polls, and the next one is due at once."""

    def __init__(self, week, log, config, step):
        super().__init__(Finder(Targets([str(log)]), []), config, week.clock)
        self.interval = step
        self._week = week

    def poll(self, sample_now=False, cannot_wait=False):
        self._week.advance()
        self.wake()
        return super().poll(sample_now, cannot_wait)


def count_deliveries(webhook):
    """The webhook lives in the process that is measured, so it must not keep what it is sent."""
    delivered = Counter()

    def count(request):
        webhook.requests.clear()
        delivered[request.json["event"]] += 1
        return Response()

    webhook.responder = count
    return delivered


def run(root, step):
    """Return what was wrong."""
    tune_allocator()  # as the command does
    log, webhook, events, errors = root / "pytorch.log", Webhook(), Counter(), []
    delivered = count_deliveries(webhook)
    week = Week(log, step)
    monitor = PacedMonitor(week, log, load_config({"webhook": webhook.url}, {}), step)
    # The usual tenth of a real second or more between polls would add a quarter of an hour.
    service = Service(monitor, errors.append, PollTimer(monitor, shortest_interval=0, cpu_share=float("inf")))
    service.subscribe(lambda update: events.update(event.event for event in update.events))
    began = time.monotonic()
    service.start()
    while not week.over.is_set():
        at = week.clock.elapsed
        wait_for(lambda at=at: week.over.is_set() or week.clock.elapsed > at, message="the service to poll again")
    wait_for(lambda: service.snapshot.builds[0].ended, message="the end of the build to be seen")
    service.stop()
    week.writer.wait()
    webhook.close()

    (build,) = service.snapshot.builds
    print(f"{DAYS} days in {time.monotonic() - began:.0f} s, with a poll every {step} simulated seconds")
    print(f"{build.tests}\nevents: {dict(events)}\ndelivered: {dict(delivered)}")
    # A watcher that has stopped watching is flat too.
    written = Counter(soak_writer.outcome(number) for number in range(soak_writer.TESTS))
    comparisons = {
        "passed tests": (build.tests.passed, written["ok"]),
        "failed tests": (build.tests.failed, written["FAIL"]),
        "stalls": (events["stalled"], DAYS),
        "recoveries": (events["recovered"], DAYS),
        "endings delivered": (delivered["failed"], 1),
    }
    faults = [f"{seen} {what}, not {true}" for what, (seen, true) in comparisons.items() if seen != true]
    faults += [f"no {name} alert was delivered" for name in ("stalled", "recovered") if not delivered[name]]
    return [*week.gauge.faults(), *faults, *errors]
