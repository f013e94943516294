"""A one-shot `status` judges a silence that began before it looked, with real tools under real EasyBuild."""

import pytest

from tests.real_tools.case import DIRECTORY, Case
from tests.real_tools.test_cases import require_packages

HANGS = ["ompi_recv", "yield_loop", "tail_hides_hang", "log_retry"]
HEALTHY = ["ok_mpi_pingpong", "ok_ctest_long", "ok_mem_download", "ok_rm_tree"]


@pytest.mark.long
@pytest.mark.parametrize("name", [*HANGS, *HEALTHY])
def test_status_tells_a_hang_from_silent_work(easybuild, ebwatch, tmp_path, name):
    case, ready = Case.read(DIRECTORY / "cases" / f"{name}.sh"), tmp_path / "ready"
    require_packages(case)
    build = easybuild.start(
        case.easybuild,
        test="bash tests/run.sh",
        files={"tests/run.sh": case.path.read_text(), "prelude.sh": (DIRECTORY / "prelude.sh").read_text()},
        env={"ZOO_READY": ready, "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1},
    )
    build.wait_until(ready.exists, "the case was ready", 120)
    seen = []

    def has_been_silent_for_long():
        seen.append(ebwatch.status("--pid", build.pid, "--stall-after", "5s")[0])
        return seen[-1]["state"] == "stalled" or seen[-1]["silent_for"] >= 20

    build.wait_until(has_been_silent_for_long, "a long silence", 50)
    assert seen[-1]["state"] == ("quiet" if case.is_healthy else "stalled")
