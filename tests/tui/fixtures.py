"""A fake watcher, sample builds, and a way to drive the dashboard and read its screen."""

import asyncio
import time
import unicodedata
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import wraps

from textual import events

from ebwatch import model
from ebwatch.interface import Alert, Delivery, LogLine, LogPage, Trend, Update
from ebwatch.model import (
    Allowance,
    Build,
    Current,
    Diagnosis,
    Estimate,
    Event,
    Failure,
    FailureGroup,
    Frame,
    Job,
    Limit,
    Link,
    Notice,
    Package,
    Process,
    Progress,
    Rerun,
    RunEstimate,
    Snapshot,
    Source,
    Stack,
    Step,
    Suite,
)
from ebwatch.themes import load_theme
from ebwatch.tui.app import Dashboard

KIB, MIB, GIB = 2**10, 2**20, 2**30
PYTHON = "/apps/software/Python/3.8.6-GCCcore-10.2.0/bin/python"
SMALL, LARGE, HUGE = (80, 24), (120, 40), (200, 60)

RUNNING = Build(
    id="eb-k3x9",
    host="gpu-node-07",
    pid=41200,
    easyconfig="PyTorch/1.8.1-fosscuda-2020b",
    step="test",
    command="cd test && python run_test.py --continue-through-error --verbose",
    state="running",
    silent_for=2.0,
    elapsed=13400.0,
    easyconfigs=Progress(3, 12, "easyconfigs"),
    current=(Current("test_tensorexpr", "test_multioutput", "memory", True, running_for=4.0),),
    progress=Progress(41, 87, "suites"),
    tests=model.Tests(passed=18204, failed=2, skipped=911),
    processes=(
        Process(41200, 1, "S", 0.0, 96 * MIB, 1, "pipe read", f"{PYTHON} -m easybuild.main PyTorch.eb", 13400),
        Process(52001, 41200, "S", 0.0, 3 * MIB, 1, "child", "/bin/bash -c python run_test.py", 5200),
        Process(52002, 52001, "S", 0.0, 310 * MIB, 2, "child", f"{PYTHON} run_test.py --verbose", 5199),
        Process(58817, 52002, "R", 187.0, 2400 * MIB, 65, None, f"{PYTHON} test_tensorexpr.py -v", 1130),
        Process(58840, 58817, "S", 0.0, 12 * MIB, 1, "pipe read", f"{PYTHON} -c resource_tracker", 1120),
        Process(57000, 1, "S", None, 5 * MIB, 1, "socket", "torch_shm_manager", 2400),
    ),
    limits={
        "nofile": Limit(1024, 4096, 212),
        "nproc": Limit(4096, "unlimited", 371),
        "memlock": Limit(64 * KIB, 64 * KIB, 0),
        "stack": Limit(8 * MIB, "unlimited", 132 * KIB),
        "core": Limit(0, "unlimited"),
        "as": Limit("unlimited", "unlimited", 14 * GIB),
        "memory": Limit(64 * GIB, 64 * GIB, 9 * GIB),
        "pids": Limit(8192, 8192, 71),
    },
    sources=(
        Source("log", True),
        Source("processes", True),
        Source("memory", True),
        Source("stack", False, "py-spy is missing", "pip install py-spy"),
    ),
    output=(
        *(f"test_case_{number} (__main__.TestTensorExprFuser) ... ok" for number in range(60)),
        "test_min_max (__main__.TestTensorExprFuser) ... ok",
        "test_multioutput (__main__.TestTensorExprFuser) ... ",
    ),
    recovered_lines=2,
    stall_after=900.0,
    steps=(
        Step("fetch", 0.2, 0.3),
        Step("source", 41, 38),
        Step("patch", 2, 2),
        Step("configure", 157, 140),
        Step("build", 8000, 7700),
        Step("test", 5200, 11000),
    ),
    allowance=Allowance(7, 10, "easyconfig"),
    estimate=Estimate(6100, 5800, "the last build"),
    suites=(
        Suite("test_autograd", "passed", model.Tests(passed=9120, skipped=400), seconds=610, usual=590),
        Suite(
            "test_nn",
            "failed",
            model.Tests(passed=8800, failed=2, skipped=511),
            seconds=2400,
            usual=2100,
            retry_seconds=420,
        ),
        Suite("distributed/test_c10d", "failed", model.Tests(passed=240), "SIGSEGV", 95),
        Suite("test_tensorexpr", "running", model.Tests(passed=44), seconds=1130, usual=60),
    ),
    failures=(
        Failure("test_nn", "test_conv", "tolerance", "not close", "TestNN.test_conv", seen_before=True, group=0),
        Failure("test_nn", "test_pool", "tolerance", "not close", "TestNN.test_pool", seen_before=False, group=0),
        Failure("distributed/test_c10d", None, "crash", "SIGSEGV", seen_before=True, group=1),
    ),
    failure_groups=(
        FailureGroup(
            2,
            ("test_nn",),
            Failure("test_nn", "test_conv", "tolerance", "AssertionError: Tensor-likes are not close!"),
            ("Traceback (most recent call last):", '  File "test_nn.py", line 812, in test_conv', "    check(a, b)"),
            ("Small differences are usual with TF32. Rerun with NVIDIA_TF32_OVERRIDE=0.",),
        ),
        FailureGroup(1, ("distributed/test_c10d",), Failure("distributed/test_c10d", None, "crash", "SIGSEGV")),
    ),
    reruns=(
        Rerun("test_nn", "python run_test.py -i test_nn"),
        Rerun("distributed/test_c10d", "python run_test.py -i distributed/test_c10d"),
    ),
    machine={"os": "Rocky Linux 9.3", "cpu": "AMD EPYC 7763"},
)
TEST_FRAME = Frame("test_multioutput", "test/test_tensorexpr.py", 1207)
STALLED = replace(
    RUNNING,
    state="stalled",
    silent_for=1082.0,
    current=(replace(RUNNING.current[0], running_for=1082.0),),
    processes=tuple(
        replace(process, state="S", cpu=0.0, wait="futex") if process.pid == 58817 else process
        for process in RUNNING.processes
    ),
    diagnosis=Diagnosis(
        "deadlock",
        58817,
        "test_tensorexpr.py is deadlocked: all 65 of its threads wait on locks.",
        ("No CPU time and no I/O in 18m 2s.", "65 threads sleep in futex, none with a timeout.", "eb waits on it."),
        ("See where it hangs: py-spy dump --pid 58817", "Let the build go on without this suite: kill 58817"),
        "proven",
        (Link(52002, 52002, None, 58817, "waits for its child"), Link(58817, 58817, what="waits for its own mutex")),
    ),
    warnings=(Notice("disk", "/tmp has only 1.2 GiB left"),),
    stacks=(
        Stack((52002,), 1, (Frame("wait", "subprocess.py", 1083),)),
        Stack((58817,), 1, (Frame("acquire", "threading.py", 302), TEST_FRAME), TEST_FRAME),
    ),
)
FAILED = Build(
    id="eb-old1",
    easyconfig="SciPy-bundle/2020.11-foss-2020b",
    step="extensions",
    state="failed",
    extensions=Progress(41, 230, "extensions"),
    error="fatal error: cblas.h: No such file or directory",
    excerpt=(
        "[112/420] Compiling C object numpy/core/cblasfuncs.o",
        "In file included from cblasfuncs.c:11:",
        "npy_cblas.h:14:10: fatal error: cblas.h: No such file or directory",
        "   14 | #include <cblas.h>",
        "      |          ^~~~~~~~~",
        "compilation terminated.",
        "ninja: build stopped: subcommand failed.",
    ),
    failed_extension="numpy",
    failed_command="python -m pip install --prefix=/apps/SciPy-bundle --no-deps .",
    command_script="/tmp/eb-old1/run-shell-cmd-output/python-4kq1/cmd.sh",
    log="/tmp/eb-old1/easybuild-SciPy-bundle-2020.11.log",
    advice=("A header is missing. Add the library that provides it to the dependencies.",),
    leftover=True,
    log_only=True,
    output=("compilation terminated.",),
    sources=(Source("log", True),),
)
COMPILING = replace(
    RUNNING,
    id="eb-c0de",
    easyconfig="GROMACS/2021-foss-2020b",
    step="build",
    command="make -j 32",
    current=(),
    tests=model.Tests(),
    progress=Progress(1200, 4800, "targets"),
    steps=(*RUNNING.steps[:4], Step("build", 2000, 7700)),
    allowance=None,
    suites=(),
    failure_groups=(),
    reruns=(),
)
PENDING = Build("job-77", easyconfig="LLVM/15.0.5", state="pending", job=Job("77", reason="Priority"))
UNREACHABLE = Build("eb-far", host="gpu-node-12", easyconfig="GCC/12.3.0", state="unreachable", silent_for=190.0)
LOADING = replace(RUNNING, loading=0.4)


def _package(name, state, needs=(), minutes=None, usual=None, **others):
    def full(name):
        return f"{name}/1.0-foss-2023a"

    times = {"seconds": minutes and minutes * 61.0, "usual": usual and usual * 60.0}
    return Package(full(name), state, tuple(map(full, needs)), **times, **others)


PACKAGES = (
    _package("zlib", "skipped"),
    _package("libyaml", "succeeded", (), 1, 1),
    _package("PyYAML", "succeeded", ("libyaml",), 2, 2),
    _package("Ninja", "succeeded", (), 3, 2),
    _package("protobuf", "succeeded", ("zlib",), 14, 15),
    _package("NASM", "succeeded", (), 2),
    _package(
        "x264",
        "failed",
        ("NASM",),
        4,
        step="build",
        error="common/cpu.c:41:10: fatal error: sched.h: No such file or directory",
        started="2024-05-01T01:10:00+00:00",
        steps=(Step("fetch", 0.1), Step("patch", 0.2), Step("configure", 30), Step("build", 214)),
        peak_memory=3 * GIB,
        cpu_seconds=2900.0,
        cores=16,
        disk=410 * MIB,
        log="/tmp/eb-k3x9/easybuild-x264.log",
    ),
    _package("FFmpeg", "blocked", ("x264",), usual=20, held_up_by="x264/1.0-foss-2023a"),
    _package("PyTorch", "running", ("PyYAML", "Ninja", "protobuf"), 220, 320, step="test"),
    _package("Pillow", "pending", ("zlib",), usual=3),
    _package("torchvision", "blocked", ("FFmpeg", "PyTorch", "Pillow"), held_up_by="x264/1.0-foss-2023a"),
)
STACK = replace(
    RUNNING, easyconfig=PACKAGES[8].name, packages=PACKAGES, run_seconds=15000.0, run_estimate=RunEstimate(6280)
)
QUIET_STACK = replace(COMPILING, **{name: getattr(STACK, name) for name in ("easyconfig", "packages", "run_seconds")})
QUIET_STACK = replace(QUIET_STACK, progress=None, estimate=None)
STALL_ALERT = Alert(
    Event(1, "2024-05-01T12:03:11Z", "stalled", "PyTorch is stalled in test_tensorexpr, silent for 15m", STALLED),
    (Delivery("webhook", "sent"), Delivery("command", "retrying", "exit status 7")),
)


def trend_of(build):
    flat = 18 if build.state == "stalled" else 0
    output = tuple(200.0 + 170 * (n * 7 % 11) for n in range(60 - flat))
    cpu = tuple(120.0 + 20 * (n * 3 % 7) for n in range(60 - flat))
    memory = tuple((1 + min(n, 59 - flat) / 30) * GIB for n in range(60))
    return Trend(60, output + (0.0,) * flat, cpu + (0.0,) * flat, memory)


def update_of(*builds, alerts=(), notes=(), **others):
    trends = {build.id: trend_of(build) for build in builds if build.processes}
    return Update(Snapshot(builds=builds, notes=notes), alerts, trends, **others)


class FakeWatcher:
    def __init__(self, update=None):
        self.update = update
        self.listeners = []
        self.actions = []
        self.shown = []

    def act(self, action):
        (self.shown if action.kind == "show" else self.actions).append(action)

    def subscribe(self, listener):
        self.listeners.append(listener)
        if self.update:
            listener(self.update)

    def read_log(self, request, reply):
        reply(LogPage(("main.log",), "main.log", 20, (LogLine(0, f"the log of {request.package or request.build}"),)))

    def publish(self, update):
        self.update = update
        for listener in self.listeners:
            listener(update)


def key_event(key):
    if len(key) > 1:
        return events.Key(key, None)
    return events.Key(key if key.isalnum() else unicodedata.name(key).lower().replace(" ", "_"), key)


class Driver:
    def __init__(self, pilot, watcher):
        self.pilot = pilot
        self.app = pilot.app
        self.watcher = watcher

    def rows(self):
        # Textual has no public way to read the screen as text.
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def text(self):
        return "\n".join(self.rows())

    def row(self, text):
        return self.rows()[self.y(text)]

    def y(self, text):
        found = [y for y, row in enumerate(self.rows()) if text in row]
        assert found, f"{text!r} is not on the screen:\n{self.text()}"
        return found[0]

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, f"timed out on this screen:\n{self.text()}"
            await self.pilot.pause()

    async def press(self, *keys):
        """As a terminal sends them. The pilot's own waits for an idle CPU after each key."""
        for key in keys:
            self.app.post_message(key_event(key))
            await self.pilot.pause(0)
        await self.pilot.pause()

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text() for text in texts))


@asynccontextmanager
async def dashboard(update, size=SMALL, theme="dark", owns_build=False):
    watcher = FakeWatcher(update)
    async with Dashboard(watcher, load_theme(theme), owns_build).run_test(size=size) as pilot:
        driver = Driver(pilot, watcher)
        await driver.sees("q quit")
        yield driver


def in_event_loop(test):
    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run
