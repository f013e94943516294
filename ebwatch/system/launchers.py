"""What MPI launchers, make and PyTorch tell their children through the environment. Nothing else of it is kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ebwatch.base.regex import lazy_regex
from ebwatch.samples import ProcessSample, Rank
from ebwatch.system import processes

_RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "RANK",
    "SLURM_PROCID",
)
_NUMBER = lazy_regex(r"[0-9]{1,7}")
_JOBSERVER = lazy_regex(r"--jobserver-(?:auth|fds)=(?:fifo:(\S+)|([0-9]{1,7}),)")


class Launches(NamedTuple):
    """The ranks by pid, the pipes of make's jobservers, and the pids of PyTorch's suites for one backend."""

    ranks: dict[int, Rank]
    jobservers: tuple[str, ...]
    per_backend: tuple[int, ...]


def read_launches(samples: Sequence[ProcessSample]) -> Launches:
    """Parents must come before their children."""
    numbers: dict[int, dict[str, int]] = {}
    ranks: dict[int, Rank] = {}
    jobservers: set[str] = set()
    per_backend = []
    for process in samples:
        environment = processes.environment(process.pid) if process.state != "Z" else None
        if not environment:
            continue
        if "-init-" in environment.get("TEST_REPORT_SOURCE_OVERRIDE", ""):
            per_backend.append(process.pid)
        own = {name: int(environment[name]) for name in _RANK_VARIABLES if _NUMBER.fullmatch(environment.get(name, ""))}
        numbers[process.pid] = own
        # What eb has inherited from its own Slurm job makes nobody a rank.
        inherited = numbers.get(process.ppid, own)
        given = [number for name, number in own.items() if inherited.get(name) != number]
        if given:
            ranks[process.pid] = Rank(given[0], process.ppid)
        elif process.ppid in ranks:
            ranks[process.pid] = ranks[process.ppid]
        for path, fd in _JOBSERVER.findall(environment.get("MAKEFLAGS", ""))[-1:]:
            jobservers.update(
                one.target for one in process.descriptors if one.target == path or (one.is_pipe and str(one.fd) == fd)
            )
    return Launches(ranks, tuple(sorted(jobservers)), tuple(per_backend))
