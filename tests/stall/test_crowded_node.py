"""What goes wrong only where other processes run beside the build."""

import itertools
import os
import signal
import subprocess
import time

import psutil
import pytest

from ebwatch.base.background import BackgroundCall
from ebwatch.base.clock import Clock
from ebwatch.config.load import Config
from ebwatch.discovery.finder import Finder
from ebwatch.discovery.targets import Targets
from ebwatch.model import Frame
from ebwatch.monitor import running_threads
from ebwatch.monitor.node_monitor import NodeMonitor
from ebwatch.samples import ThreadStack
from ebwatch.system import counters, procfs, stacks
from ebwatch.system.processes import ProcessTable
from ebwatch.system.tree import ProcessTree
from tests.rig import wait_for


class SetClock(Clock):
    """It stands where it is put."""

    now = 0.0

    def monotonic(self):
        return self.now


@pytest.mark.parametrize(("queued", "paused"), [(9.0, 0.0), (0.0, 10.0)], ids=["starved", "suspended"])
def test_waiting_for_a_cpu_is_no_suspension(tmp_path, monkeypatch, queued, paused):
    (log := tmp_path / "build.log").write_text("compiling\n")
    clock = SetClock()
    monkeypatch.setattr(counters, "seconds_queued", lambda tid: queued * clock.now / 10)
    monitor = NodeMonitor(Finder(Targets([str(log)]), []), Config(), clock)
    monitor.poll()
    clock.now = 10.0
    monitor.poll()
    monitor.close()
    assert [one.observation.paused_for for one in monitor.monitors.values()] == [paused]


def test_an_orphan_is_found_though_a_stranger_started_before_the_reader_of_its_pipe(process_owner):
    script = "read line; (sleep 60 & echo $!) | (read pid; echo $pid; exec cat)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script], **pipes) as root, subprocess.Popen(["cat"], **pipes):
        root.stdin.write(b"\n")
        root.stdin.flush()
        orphan = int(root.stdout.readline())
        try:
            wait_for(lambda: orphan not in [one.pid for one in psutil.Process(root.pid).children(recursive=True)])
            table = ProcessTable()
            table.refresh()
            found = [one.pid for one in ProcessTree(procfs.stat(root.pid), is_eb=True).sample(table)]
        finally:
            os.kill(orphan, signal.SIGKILL)
    assert orphan in found


@pytest.mark.parametrize(("seconds_needed", "count"), [(10, 7), (0, 1)], ids=["longer looks", "saved up"])
def test_a_starved_thread_is_sampled_in_the_end(monkeypatch, seconds_needed, count):
    def sample_running(threads, deadline):
        samples = count * ((Frame("compute", None, None),),)
        return (ThreadStack(1, 1, samples),) if deadline - time.monotonic() > seconds_needed else ()

    monkeypatch.setattr(stacks, "sample_running", sample_running)
    monkeypatch.setattr(counters, "thread_totals", lambda pid, tid: (1.0, 5, 0, 0, 0))
    threads, seconds = running_threads.RunningThreads(0, BackgroundCall("look")), itertools.count(step=100)
    wait_for(lambda: any(look.computing for look in threads.poll(next(seconds), {1: 1})))
