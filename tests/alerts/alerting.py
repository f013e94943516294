"""Events, dispatchers and raw servers for the tests of alerts."""

import contextlib
import socketserver
import threading
from dataclasses import replace

from ebwatch.alerts.dispatcher import Dispatcher
from ebwatch.alerts.events import make_event
from ebwatch.config.load import load_config
from ebwatch.model import Build, Current, Diagnosis, Job
from tests.rig.waiting import wait_for

STALLED = Build(
    "eb-abc",
    host="node17",
    pid=42,
    easyconfig="PyTorch/2.1.2-foss-2023a",
    step="test",
    state="stalled",
    silent_for=960,
    current=(Current("distributed/test_c10d", "test_barrier", exact=True),),
    diagnosis=Diagnosis("deadlock", 43, "All threads wait on a lock.", ("futex_wait",), ("End process 43.",)),
    job=Job("998877"),
)


def event(name, test="test_barrier", **changes):
    state = {"reminder": "stalled", "recovered": "running", "started": "running", "step": "running"}.get(name, name)
    build = replace(STALLED, state=state, current=(replace(STALLED.current[0], test=test),))
    return make_event(name, replace(build, **changes), 1_800_000_000)


def names(webhook):
    return [request.json["event"] for request in webhook.requests]


class Sender(Dispatcher):
    def __init__(self, *webhooks, **settings):
        self.errors = []
        super().__init__(load_config({"webhook": list(webhooks), **settings}, {}), lambda: None, self.errors.append)

    @property
    def states(self):
        return [delivery.state for alert in self.alerts for delivery in alert.deliveries]

    def reaches(self, *states):
        wait_for(lambda: self.states == list(states), 10, lambda: f"{states}; got {self.states}, {self.errors}")

    def deliver(self, *events):
        for one in events:
            self.send(one)
        wait_for(lambda: not {"queued", "retrying"} & set(self.states), 10, lambda: f"an end to {self.states}")
        return self.states


@contextlib.contextmanager
def raw_server(talk):
    """`talk` gets the reading and the writing end of each connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                talk(self.rfile, self.connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
