"""Stacks of real programs. The truth is their source, and gdb."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

import ebwatch
from ebwatch.stall.stacks import group_stacks, place_of
from ebwatch.system import procfs
from ebwatch.system.capabilities import capabilities
from ebwatch.system.native import capture, perf, programs, threads
from ebwatch.system.stacks import find_py_spy, native_stacks, sample_running, take_stacks
from tests.rig import unavailable, wait_for
from tests.rig.requirements import require_program
from tests.rig.users import in_mount_namespace

SOURCES = Path(__file__).with_name("stack_programs")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
SYSTEM_PYTHON = "/usr/bin/python3"  # any user may run it
OPTIONS = ["-O0 -g", "-O2", "-O2 -fno-omit-frame-pointer -fstack-clash-protection -fcf-protection", "-O0 -no-pie"]
WAITS_IN_PYTHON = """
import threading, time
def poll():
    time.sleep(1000)
def spin():
    while True: pass
def main():
    for function in poll, spin:
        threading.Thread(target=function).start()
    print("ready", flush=True)
    threading.Event().wait()
main()
"""
PRINT_FUNCTIONS = """
import json, sys, time
from ebwatch.system.stacks import take_stacks
found = take_stacks(list(map(int, sys.argv[1:])), time.monotonic() + 30)
print(json.dumps([frame.function for stack in found for frame in stack.samples[0]]))
"""


@pytest.fixture(scope="module")
def public():
    """A directory that every user may read."""
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="module")
def build(public):
    def built(options="-O0 -g", source="frames.c", compiler="gcc"):
        program = public / f"{source}{options}".replace(" ", "")
        if not program.exists():
            subprocess.run([require_program(compiler), *options.split(), SOURCES / source, "-o", program], check=True)
            program.chmod(0o755)
        return program

    return built


@pytest.fixture
def start():
    """Start a program and wait for its first line."""
    started = []

    def running(*command, **options):
        started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options))
        started[-1].first_line = started[-1].stdout.readline()
        return started[-1]

    yield running
    for process in started:
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def root():
    if os.geteuid() != 0:
        unavailable("only root can start a process of another user")


@pytest.fixture
def sampling():
    if denial := perf.denial(os.getpid()):
        unavailable(f"perf events are denied: {denial}")


def stacks_of(*pids):
    return take_stacks(pids, time.monotonic() + 30)


def asleep(process):
    wait_for(lambda: procfs.stat(process.pid).state == "S", message="the program to sleep")
    return process.pid


def own_functions(frames):
    return [frame.function for frame in frames if frame.library.startswith("frames.c")]


def places(*pids):
    return {place[:2] for place in map(place_of, stacks_of(*pids)) if place}


def wait_for_places(expected, *pids):
    wait_for(lambda: expected <= places(*pids), message=lambda: f"{expected} among {places(*pids)}")


def running_tests(*pids):
    return [stack.test_frame for stack in group_stacks(stacks_of(*pids)) if stack.test_frame]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("way", ["load_plugin", "grown_frame", "large_frame", "interrupted"])
def test_a_sleeping_thread_has_exactly_the_frames_of_its_source(build, start, options, way):
    (stack,) = stacks_of(asleep(start(build(options), way)))
    handler = ["handler"] if way == "interrupted" else []
    assert own_functions(stack.samples[0]) == [*handler, way, "middle", "main", "_start"]


def test_the_place_has_the_call_and_the_line_that_makes_it(build, start):
    place = place_of(*stacks_of(asleep(start(build(), "load_plugin"))))
    assert place[:2] == ("pthread_mutex_lock", "load_plugin")
    assert "the second lock" in Path(place.frame.file).read_text().splitlines()[place.frame.line - 1]


def test_a_stripped_program_has_as_many_frames_and_no_wrong_names(build, start):
    (stack,) = stacks_of(asleep(start(build("-O0 -s"), "load_plugin")))
    assert own_functions(stack.samples[0]) == ["??"] * 4
    assert place_of(stack)[:2] == ("pthread_mutex_lock", None)


@pytest.mark.parametrize("options", ["-O0", "-O2 -g"])
def test_cpp_names_are_demangled_and_inlined_calls_are_shown(build, start, options):
    pid = asleep(start(build(options, "queue.cpp", "g++")))
    assert places(pid) == {("pthread_cond_wait", "jobs::Queue<int>::take")}


@pytest.mark.parametrize(
    ("way", "call"), [("compute", None), ("yield_loop", "sched_yield"), ("clock_loop", "clock_gettime")]
)
def test_a_running_thread_is_sampled_several_times(build, start, sampling, way, call):
    pid = start(build(), way).pid
    wait_for_places({(call, way)}, pid)

    def sampled():
        found = sample_running([(pid, pid)], time.monotonic() + 30)
        return found and len(found[0].samples) > 1 and found[0].samples

    assert {tuple(own_functions(frames)[-3:]) for frames in wait_for(sampled)} == {("middle", "main", "_start")}


def test_taking_stacks_does_not_wake_a_thread(build, start):
    pid = asleep(start(build(), "load_plugin"))
    stacks_of(pid)  # by now it has left the CPU
    before = psutil.Process(pid).num_ctx_switches()
    assert stacks_of(pid)
    assert psutil.Process(pid).num_ctx_switches() == before


def test_a_thread_that_wakes_during_the_copy_gives_none(build, start, monkeypatch):
    process, read = start(build(), "alternate"), capture.read_memory

    def read_after_it_woke(*arguments):
        before = psutil.Process(process.pid).num_ctx_switches().voluntary
        wait_for(lambda: psutil.Process(process.pid).num_ctx_switches().voluntary > before)
        return read(*arguments)

    monkeypatch.setattr(capture, "read_memory", read_after_it_woke)
    assert [capture.copy_sleeping(process.pid, process.pid) for _ in range(5)] == [None] * 5


@pytest.mark.long
def test_stacks_of_a_restless_thread_are_never_mixed(build, start, sampling):
    pid = start(build(), "alternate").pid
    seen = [own_functions(frames) for _ in range(15) for stack in stacks_of(pid) for frames in stack.samples]
    pairs = {tuple(names[:2]) for names in seen if len(names) > 1 and names[0].startswith("inner")}
    assert pairs
    assert pairs <= {("inner_a", "outer_a"), ("inner_b", "outer_b")}


def test_a_large_pool_is_bounded_and_leaves_room_for_later_processes(build, start):
    pools = [asleep(start(build(), "pool")) for _ in range(5)]
    last = asleep(start(build(), "load_plugin"))
    found = stacks_of(*pools, last)
    assert len(found) <= 512
    assert [stack.pid for stack in found if stack.tid == stack.pid] == [*pools, last]


def test_a_process_whose_main_thread_ended_and_whose_program_was_deleted(build, start, tmp_path):
    pid = start(shutil.copy(build(), tmp_path / "gone"), "main_ends").pid
    (tmp_path / "gone").unlink()
    wait_for_places({("pause", "worker")}, pid)


def test_processes_that_have_gone_and_a_deadline_that_has_passed_give_nothing(build, start):
    zombie = start("true").pid
    wait_for(lambda: procfs.stat(zombie).state == "Z")
    assert stacks_of(zombie, 2**22 + 1) == sample_running([(zombie, zombie)], time.monotonic() + 30) == ()
    assert take_stacks([start(build(), "compute").pid], time.monotonic() - 1) == ()


@pytest.mark.long
def test_memory_that_cannot_be_read_costs_one_process_and_one_thread(build, start, monkeypatch):
    blocked, other = (asleep(start(build(), "load_plugin")) for _ in range(2))
    release, reads, read = threading.Event(), [], capture.read_memory

    def blocking_read(pid, *arguments):
        if pid == blocked and not release.is_set():
            reads.append(pid)
            release.wait()
        return read(pid, *arguments)

    monkeypatch.setattr(capture, "read_memory", blocking_read)
    try:
        assert [stack.pid for _ in range(2) for stack in stacks_of(blocked, other)] == [other, other]
        assert reads == [blocked]
    finally:
        release.set()
    wait_for(lambda: stacks_of(blocked))


def test_a_crash_of_the_helper_costs_one_process(build, start, monkeypatch):
    first, crashing, last = (asleep(start(build(), "load_plugin")) for _ in range(3))
    crash = f"""import ctypes, sys; sys.path.append(sys.argv[1])
from ebwatch.system.native import helper
real = helper.AddressSpace
helper.AddressSpace = lambda pid, *rest: ctypes.string_at(0) if pid == {crashing} else real(pid, *rest)
helper.main()"""
    monkeypatch.setattr(threads, "START_HELPER", crash)
    assert [stack.pid for stack in stacks_of(first, crashing, last)] == [first, last]


def test_a_helper_that_hangs_is_ended_at_the_deadline(build, start, monkeypatch):
    pid = asleep(start(build(), "load_plugin"))
    monkeypatch.setattr(threads, "START_HELPER", "import signal; signal.pause()")
    assert take_stacks([pid], time.monotonic() + 1) == ()
    wait_for(lambda: [child.pid for child in psutil.Process().children() if "python" in child.name()] == [])


@pytest.mark.parametrize("python", [sys.executable, SYSTEM_PYTHON])
def test_python_frames_follow_the_native_ones_of_the_same_thread(start, sampling, python):
    pid = start(python, "-c", WAITS_IN_PYTHON).pid
    is_old = subprocess.run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).returncode
    wait_for_places({("wait", "main"), ("select" if is_old else "clock_nanosleep", "poll"), (None, "spin")}, pid)
    found = stacks_of(pid)
    assert {stack.tid for stack in found} <= {thread.id for thread in psutil.Process(pid).threads()}
    assert not [frame for frame in found[0].samples[0] if "PyEval_EvalFrame" in frame.function]


def test_a_web_server_is_not_a_test(start):
    pid = start(sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0").pid
    wait_for(lambda: "test" in [frame.function for stack in stacks_of(pid) for frame in stack.samples[0]])
    assert running_tests(pid) == []


@pytest.mark.parametrize("runner", [["unittest", "checks"], ["pytest", "-s", "checks.py"]])
def test_a_test_is_known_by_its_runner_whatever_its_file_is_called(start, tmp_path, runner):
    source = "import time, unittest\nclass T(unittest.TestCase):\n  def testWaits(self): print(); time.sleep(1000)\n"
    (tmp_path / "checks.py").write_text(source)
    pid = start(sys.executable, "-um", *runner, cwd=tmp_path).pid
    assert [(frame.function, frame.line) for frame in wait_for(lambda: running_tests(pid))] == [("testWaits", 3)]


@pytest.mark.parametrize("options", ["-g", pytest.param("-O", marks=pytest.mark.long)])
def test_the_running_rust_tests_are_named(build, start, options):
    pid = start(build(f"--test {options}", "pool.rs", "rustc"), "--test-threads=3").pid
    # Where the optimiser left no frame, only the thread's short name remains.
    long_names = ["tests::a_channel_is_never_closed", *(["tests::a_channe..."] if options == "-O" else [])]

    def names():
        return {frame.function.removeprefix("pool::") for frame in running_tests(pid)}

    wait_for(lambda: any(names() == {name, "tests::parks"} for name in long_names), message=names)


@pytest.mark.long
@pytest.mark.parametrize("spin", ["", "1"])
def test_the_running_go_test_is_named(start, sampling, public, spin):
    settings = {"GOCACHE": str(public / "go"), "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    command = [require_program("go"), "test", "-v", "-vet=off", "pool_test.go"]
    go = start(*command, cwd=SOURCES, env={**os.environ, **settings, "SPIN": spin})
    pid = int(next(line for line in go.stdout if line.strip().isdigit()))
    (frame,) = wait_for(lambda: running_tests(pid))
    assert (frame.function.rpartition(".")[2], Path(frame.file).name) == ("TestDrainsQueue", "pool_test.go")


def test_each_rank_is_found_in_its_call(build, start, sampling):
    program = build("-O2 -g", "ranks.c", "mpicc")
    options = "--allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 -n 2"
    launcher = start(require_program("mpirun"), *options.split(), program)
    pids = dict(map(int, line.split()) for line in (launcher.first_line, launcher.stdout.readline()))
    wait_for_places({("MPI_Barrier", "main")}, pids[0])
    wait_for_places({("pthread_mutex_lock", "load_plugin")}, pids[1])
    groups = group_stacks(stacks_of(pids[0], pids[1]))
    assert [group.pids for group in groups[:2]] == [(pids[0],), (pids[1],)]


@pytest.mark.long
@pytest.mark.parametrize("options", OPTIONS)
def test_gdb_finds_the_same_frames(build, start, options):
    require_program("gdb")
    pid = asleep(start(build(options), "load_plugin"))
    ours = [frame.function for frame in stacks_of(pid)[0].samples[0]]
    theirs = [frame.function for frame in native_stacks(pid, time.monotonic() + 60)[0]]
    assert ours[ours.index("load_plugin") : ours.index("main") + 1] == theirs[theirs.index("load_plugin") :]


def test_an_unprivileged_user_gets_the_stacks_of_their_own_processes_only(build, start, root, sampling, public):
    shutil.copytree(ebwatch.__path__[0], public / "ebwatch", ignore=shutil.ignore_patterns("__pycache__", "tui"))
    shutil.copy(find_py_spy() or unavailable("py-spy is not installed"), public)
    pids = [
        asleep(start(build(), "load_plugin", **NOBODY)),
        start(build(), "compute", **NOBODY).pid,
        start(SYSTEM_PYTHON, "-c", WAITS_IN_PYTHON, **NOBODY).pid,
        asleep(start(build(), "large_frame")),
    ]
    command = [SYSTEM_PYTHON, "-c", PRINT_FUNCTIONS, *map(str, pids)]
    environment = {"PYTHONPATH": str(public), "PATH": f"{public}:/usr/bin"}

    def functions():
        return set(json.loads(subprocess.check_output(command, env=environment, **NOBODY)))

    wait_for(lambda: functions() >= {"load_plugin", "compute", "spin"}, message=functions)
    assert "large_frame" not in functions()


def test_root_reads_no_file_that_the_owner_of_the_process_may_not(build, start, root, public):
    program = Path(shutil.copy(build(), public / "private"))
    pid = asleep(start(program, "load_plugin", **NOBODY))
    assert places(pid) == {("pthread_mutex_lock", "load_plugin")}
    program.chmod(0o711)
    assert places(pid) == {("pthread_mutex_lock", None)}


@pytest.mark.parametrize("yama", [False, True])
def test_root_runs_py_spy_as_the_owner_of_the_process(start, root, monkeypatch, yama):
    if yama:
        monkeypatch.setattr(programs, "has_yama", lambda: True)
    pid = start(SYSTEM_PYTHON, "-c", WAITS_IN_PYTHON, **NOBODY).pid
    wait_for_places({("wait", "main")}, pid)
    identity = programs.output_as(capture.other_owner(pid), [require_program("id")], time.monotonic() + 30)
    assert "uid=65534" in identity
    assert "root" not in identity


def test_without_libdw_python_stacks_remain_and_doctor_says_why(start, root):
    pid = start(sys.executable, "-c", WAITS_IN_PYTHON).pid
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).split()
    hidden = in_mount_namespace(f"mount --bind /dev/null {next(one for one in listed if '/libdw.so.1' in one)}")

    def functions():
        return json.loads(subprocess.check_output([*hidden, sys.executable, "-c", PRINT_FUNCTIONS, str(pid)]))

    assert wait_for(functions)[0] in ("wait", "main")
    doctor = subprocess.check_output([*hidden, sys.executable, "-m", "ebwatch", "doctor", "--json"])
    missing = {one["name"]: one["detail"] for one in json.loads(doctor)["sources"] if not one["available"]}
    assert "libdw" in missing["native"]


def test_without_perf_events_sleeping_threads_remain_and_doctor_says_why(build, start, monkeypatch):
    def denied(tid):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(perf, "open_event", denied)
    sleeping, running = asleep(start(build(), "load_plugin")), start(build(), "compute").pid
    assert [stack.pid for stack in stacks_of(running, sleeping)] == [sleeping]
    sources = {source.name: source for source in capabilities(read_memory=True)}
    assert (sources["native"].available, sources["perf"].available) == (True, False)
    assert "Permission denied" in sources["perf"].detail
