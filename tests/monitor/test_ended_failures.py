"""Only what ebwatch ended is put down to it."""

import pytest

from ebwatch.follow.location import BuildLocation
from ebwatch.follow.log_state import LogState
from ebwatch.model import Failure
from ebwatch.monitor.ended_failures import with_kills
from ebwatch.monitor.observation import Observation
from ebwatch.monitor.verdict import Kill, Verdict
from ebwatch.parsers.failures import Explained
from ebwatch.parsers.findings import Findings

KILL = Kill("test 1", (), None, "test_a", "test_sum")


def observed(*failures):
    explained = tuple(Explained(one, one.message, (), "Ask for more memory.") for one in failures)
    return Observation(0, 0, BuildLocation("build"), LogState(findings=Findings(failures=explained)))


@pytest.mark.parametrize(
    ("failure", "is_ended"),
    [
        (Failure("test_a", "test_sum", "error", "DataLoader worker exited unexpectedly"), True),
        (Failure("test_a", None, "crash", "killed by SIGKILL", signal="SIGKILL"), True),
        (Failure("test_a", None, "crash", "killed by SIGSEGV", signal="SIGSEGV"), False),
        (Failure("test_a", "test_sum_large", "crash", "killed by SIGKILL", signal="SIGKILL"), False),
        (Failure("test_b", "test_sum", "crash", "killed by SIGKILL", signal="SIGKILL"), False),
    ],
)
def test_a_failure_that_ebwatch_caused_is_not_blamed_on_memory(failure, is_ended):
    observation, _ = with_kills(observed(failure), Verdict("running", ""), [KILL])
    (group,) = observation.failure_groups
    assert (group.example.cause == "ended", "memory" not in group.advice[0]) == (is_ended, is_ended)


@pytest.mark.parametrize(("package", "is_ended"), [(None, True), ("other/1.0", False)])
def test_nor_is_a_compiler_that_it_ended(package, is_ended):
    verdict = Verdict(
        "failed", "", error="g++: fatal error: Killed signal terminated program", advice=("More memory.",)
    )
    _, told = with_kills(observed(), verdict, [Kill("7", (), package)])
    assert ("ebwatch ended" in told.advice[0]) == is_ended
