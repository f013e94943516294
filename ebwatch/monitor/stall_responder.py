"""What is done about a stall or a death: save the evidence, and take stacks or end a process if that was asked for."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Callable

from ebwatch.base import debug_log
from ebwatch.base.background import Task, WorkQueue
from ebwatch.base.sanitize import safe
from ebwatch.config.load import Config
from ebwatch.model import Notice, Stack
from ebwatch.monitor.make_build import make_build
from ebwatch.monitor.observation import Observation, ProcessState
from ebwatch.monitor.response import Response
from ebwatch.monitor.stack_reader import STACK_SECONDS, pids_worth_a_stack
from ebwatch.monitor.verdict import Kill, Stall, Verdict
from ebwatch.samples import ProcessSample, ThreadStack
from ebwatch.stall.stacks import group_stacks
from ebwatch.store import evidence
from ebwatch.system import kill as killing

if TYPE_CHECKING:
    from ebwatch.interface import Action

_GDB_SECONDS = 30.0
_SAVE_SECONDS = 3.0
_LONGEST_DELAY = 8.0  # of an alert that waits for the evidence
_STACKS_SHOWN_SECONDS = 120.0  # of a build that is running, they soon mislead
_MAX_WARNINGS = 20


class StallResponder:
    """Does its work on a thread of its own, so that no other build waits for it."""

    def __init__(self, config: Config, withheld_output: Callable[[], bytes], wake: Callable[[], None]) -> None:
        self._config, self._withheld_output, self._wake = config, withheld_output, wake
        self._work, self._writes = WorkQueue("respond-to-stall"), WorkQueue("save-evidence")
        self._lock = threading.Lock()
        self.response = Response()
        self._stalls: set[tuple[str, float]] = set()  # by timer and beginning
        self._shown: Stall | None = None  # whose stacks are shown
        self._has_ended = False
        self._stacks_asked_at = float("-inf")
        self._awaited: list[Task[None]] = []  # work that the next Build should show
        self._awaited_until = 0.0

    def respond(self, observation: Observation, verdict: Verdict) -> None:
        if verdict.keeps_last_build:
            return
        stall, earlier = verdict.stall, self._stalls
        self._stalls = {(one.timer, one.began) for one in verdict.stalls}
        if verdict.ended:
            # The output that eb withheld is lost with it, unless it is saved now.
            is_cut_off = verdict.state in ("died", "cancelled") and not verdict.leftover and not verdict.is_no_build
            if is_cut_off and observation.processes is not None and not self._has_ended:
                self._save_soon(observation, verdict)
            self._has_ended = True
        elif stall is None:
            if earlier or observation.now - self._stacks_asked_at > _STACKS_SHOWN_SECONDS:
                self._update(stacks=(), stack_problem=None)
        else:
            if self._shown is None or self._shown.stacks is not stall.stacks or not earlier:
                self._show_stacks(stall.stacks, observation)
            self._shown = stall
            if self._stalls - earlier:
                self._save_soon(observation, verdict)
        if verdict.kill is not None:
            self._end_soon(observation, verdict, verdict.kill)

    def act(self, action: Action, observation: Observation, verdict: Verdict) -> None:
        if observation.processes is None or verdict.ended:
            return
        if action.kind == "end" and action.pid is not None:
            others = (one for one in observation.processes.below_root if one.state != "Z")
            found = tuple(one for one in others if (one.pid, one.start_ticks) == (action.pid, action.start_ticks))
            self._end_soon(observation, verdict, Kill(str(action.pid), found, observation.log.session.package.name))
        elif action.kind in ("stacks", "native-stacks"):
            living = observation.processes.living
            chosen = [one.pid for one in living if (one.pid, one.start_ticks) == (action.pid, action.start_ticks)]
            self._stacks_asked_at = observation.now
            if action.kind == "native-stacks":
                self._work.submit(lambda: self._take_stacks_with_gdb(chosen, observation))
            else:
                pids = list(dict.fromkeys([*chosen, *pids_worth_a_stack(observation, living)]))
                self._work.submit(lambda: self._take_stacks(pids, observation))
            self._work.submit(self._wake)

    def finish_writing(self, deadline: float) -> None:
        self._work.flush(deadline - time.monotonic())
        self._writes.flush(deadline - time.monotonic())

    def _await(self, work: Callable[[], None]) -> None:
        self._awaited.append(self._work.submit(work))
        self._awaited_until = time.monotonic() + _LONGEST_DELAY
        self._work.submit(self._wake)

    def is_pending(self) -> bool:
        """Whether more will follow in a moment, for which an alert should wait."""
        while self._awaited and self._awaited[0].wait():
            self._awaited.pop(0).result()  # a bug in the work must not pass unnoticed
        return bool(self._awaited) and time.monotonic() < self._awaited_until

    def _update(self, **changes: Any) -> None:
        with self._lock:
            self.response = replace(self.response, **changes)

    def _save_soon(self, observation: Observation, verdict: Verdict) -> None:
        if self._config.keep_evidence:
            withheld = self._withheld_output()
            self._await(lambda: self._save(observation, verdict, withheld))

    def _end_soon(self, observation: Observation, verdict: Verdict, kill: Kill) -> None:
        if kill.processes and kill.tries == 1:
            self._save_soon(observation, verdict)
        self._await(lambda: self._end(kill))

    def _end(self, kill: Kill) -> None:
        """Parents go first, so that none starts a new worker. A retry changes the warning, and is no new alert."""
        ended = [one for one in kill.processes if killing.kill(one.pid, one.start_ticks)]
        if ended:
            saved = f" Evidence: {self.response.evidence}" if self.response.evidence else ""
            text = f"ebwatch ended {_described(kill, ended)}, by {kill.why}.{_retries(kill)}{saved}"
            self._update(kills=(*(one for one in self.response.kills if one.key != kill.key), kill))
        else:
            name = kill.processes[0].name if kill.processes else f"pid {kill.key}"
            text = f"ebwatch did not end {name}: it is eb itself, has gone, or is not part of the build."
        debug_log.write(text)
        notice = Notice(f"ended {kill.key}", safe(text))
        others = [one for one in self.response.warnings if one.key != notice.key]
        self._update(warnings=(*others[-_MAX_WARNINGS:], notice))

    def _save(self, observation: Observation, verdict: Verdict, withheld: bytes) -> None:
        build = make_build(observation, verdict, self.response)
        write = self._writes.submit(lambda: evidence.save(build, withheld, observation.wall_time))
        try:
            if write.wait(_SAVE_SECONDS):
                self._update(evidence=write.result(), evidence_problem=None)
                return
            problem = "writing it does not return"
        except OSError as error:
            problem = f"{error.strerror} in {error.filename or 'the state directory'}"
        self._update(
            evidence=None, evidence_problem=safe(f"The evidence was not saved: {problem}. Set XDG_STATE_HOME.")
        )

    def _take_stacks(self, pids: Sequence[int], observation: Observation) -> None:
        from ebwatch.system import stacks  # see `stall_modules`

        taken = stacks.take_stacks(pids, time.monotonic() + STACK_SECONDS) if self._config.read_memory else ()
        self._show_stacks(group_stacks(taken), observation)

    def _take_stacks_with_gdb(self, pids: Sequence[int], observation: Observation) -> None:
        from ebwatch.system import stacks  # see `stall_modules`

        deadline = time.monotonic() + _GDB_SECONDS
        taken = [ThreadStack(pid, pid, (frames,)) for pid in pids for frames in stacks.native_stacks(pid, deadline)]
        self._show_stacks(group_stacks(taken), observation)

    def _show_stacks(self, taken: tuple[Stack, ...], observation: Observation) -> None:
        was_possible = bool(pids_worth_a_stack(observation, (observation.processes or ProcessState()).living))
        problem = "No stack could be taken; `ebwatch doctor` says why." if was_possible and not taken else None
        self._update(stacks=taken, stack_problem=problem)


def _described(kill: Kill, ended: Sequence[ProcessSample]) -> str:
    more = f" and {len(ended) - 1} more" if len(ended) > 1 else ""
    test = " ".join(filter(None, (kill.suite, kill.test)))
    of_test = f" of the hung test {test}" if test else ""
    return f"{ended[0].name}{more}{of_test}"


def _retries(kill: Kill) -> str:
    return f" That test has now hung, and been ended, {kill.tries} times." if kill.tries > 1 else ""
