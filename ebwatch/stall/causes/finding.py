"""What is wrong with one process, and how well that explains a stall."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, auto

from ebwatch.model import Cause, Certainty
from ebwatch.samples import Thread
from ebwatch.stall.wait_graph.graph import Node, WaitGraph


class Weight(IntEnum):
    """Where the waiting ends in several processes, the heaviest finding is the diagnosis."""

    PASSIVE = auto()  # it only waits for another process
    IDLE = auto()  # it waits for its parent to give it work
    SERVER = auto()  # it listens, and looks after itself meanwhile
    LISTENER = auto()
    ASLEEP = auto()
    POLLING = auto()
    WAKEABLE = auto()  # an untimed wait that one of its other threads might yet end
    BLOCKED = auto()  # an untimed wait that nothing is seen to end
    NAMED = auto()  # it waits for a file lock, a peer, a pipe or an answer
    ALL_RANKS = auto()
    CRASH = auto()  # this and what follows count whatever else the process waits for
    COMPUTING = auto()
    SEEN = auto()  # it cannot be anything else


@dataclass(frozen=True)
class Finding:
    """The diagnosis, if this process turns out to be the one at fault."""

    weight: Weight
    cause: Cause
    summary: str
    advice: tuple[str, ...]
    evidence: tuple[str, ...] = ()
    certainty: Certainty = "likely"
    threads: tuple[Thread, ...] = ()  # that the chain goes on through, after the process's lead


def certainty_of_cycle(graph: WaitGraph, node: Node) -> Certainty:
    return "proven" if graph.is_proven_stuck(node) else "likely"
