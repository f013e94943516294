"""A real v1 hierarchy is used in tests/hangs. These are the files as the kernel documents them."""

from ebwatch.samples import Cgroup
from ebwatch.stall.warnings import memory_warnings
from ebwatch.system.cgroup import read_cgroup
from ebwatch.system.mounts import Mount


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def test_v2_takes_the_tightest_limit_on_the_way_up(tmp_path):
    write(
        tmp_path,
        {
            "job/memory.max": 1000,
            "job/memory.current": 990,
            "job/memory.stat": "anon 300\nactive_file 200\ninactive_file 400\nshmem 90",
            "job/cpu.max": "250000 100000",
            "job/pids.max": 50,
            "job/pids.current": 7,
            "job/step/task/memory.max": "max",
            "job/step/task/cpu.max": "max 100000",
            "job/step/task/memory.events": "oom 3\noom_kill 2",
        },
    )
    found = read_cgroup("0::/job/step/task\n", [Mount(str(tmp_path), "/", "cgroup2", ())])
    assert found == Cgroup(1000, 390, 2, 50, 7, 2.5)
    assert list(memory_warnings(found, 0)) == []  # it is near the limit only with the page cache


def test_v1_beside_an_empty_v2_in_a_container(tmp_path):
    write(
        tmp_path,
        {
            "memory.limit_in_bytes": 1000,
            "memory.usage_in_bytes": 950,
            "task/memory.limit_in_bytes": 9223372036854771712,
            "task/memory.oom_control": "under_oom 0\noom_kill 1",
        },
    )
    mounts = [Mount("/none", "/", "cgroup2", ()), Mount(str(tmp_path), "/box", "cgroup", ("rw", "memory"))]
    found = read_cgroup("4:memory:/box/task\n0::/\n", mounts)
    assert found == Cgroup(1000, 950, 1)
    assert [warning.key for warning in memory_warnings(found, 1)] == ["memory", "oom"]
