"""Each view and state, as plain text. EBWATCH_UPDATE_SNAPSHOTS=1 writes the files again."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ebwatch.interface import Update
from ebwatch.model import Snapshot
from tests.tui.fixtures import (
    COMPILING,
    FAILED,
    HUGE,
    LARGE,
    LOADING,
    PENDING,
    QUIET_STACK,
    RUNNING,
    SMALL,
    STACK,
    STALL_ALERT,
    STALLED,
    UNREACHABLE,
    dashboard,
    in_event_loop,
    update_of,
)

# Read now: each test starts without the EBWATCH_ variables.
REFRESH = bool(os.environ.get("EBWATCH_UPDATE_SNAPSHOTS"))
STALL = update_of(STALLED, alerts=(STALL_ALERT,))
MANY = update_of(COMPILING, FAILED, PENDING, UNREACHABLE, STALLED)
DENIAL = "Cannot read /tmp/eb-x: it belongs to alice and has mode 700. Run ebwatch as alice or as root"
DONE = replace(RUNNING, state="succeeded", current=(), processes=(), limits={}, estimate=None, recovered_lines=0)
CASES = {
    "running-80x24": (update_of(RUNNING), SMALL, ()),
    "running-120x40": (update_of(RUNNING), LARGE, ()),
    "running-200x60": (update_of(RUNNING), HUGE, ()),
    "stalled-80x24": (STALL, SMALL, ()),
    "stalled-120x40": (STALL, LARGE, ()),
    "stalled-200x60": (MANY, HUGE, ()),
    "quiet": (update_of(replace(RUNNING, state="quiet", silent_for=200.0), snoozed_for=1800), SMALL, ()),
    "loading": (update_of(LOADING), SMALL, ()),
    "failed": (update_of(FAILED), SMALL, ()),
    "failed-120x40": (update_of(FAILED), LARGE, ()),
    "failed-failures": (update_of(FAILED), SMALL, "f"),
    "succeeded": (update_of(DONE), SMALL, ()),
    "pending": (update_of(PENDING), SMALL, ()),
    "unreachable": (update_of(UNREACHABLE), SMALL, ()),
    "looking": (None, SMALL, ()),
    "no-build": (update_of(), SMALL, ()),
    "no-permission": (Update(Snapshot(notes=(DENIAL,), is_denied=True)), SMALL, ()),
    "stack-line": (update_of(STACK), SMALL, ()),
    "stack-panel": (update_of(QUIET_STACK), LARGE, ()),
    "stack-view": (update_of(STACK), SMALL, "e"),
    "package": (update_of(STACK), SMALL, ("e", "home", "j", "enter")),
    "overview": (MANY, SMALL, "o"),
    "diagnosis": (STALL, SMALL, "d"),
    "suites": (STALL, SMALL, "s"),
    "failures": (STALL, SMALL, ("f", "enter")),
    "processes": (STALL, SMALL, "p"),
    "resources": (STALL, LARGE, "r"),
    "alerts": (STALL, SMALL, "a"),
    "stack-traces": (STALL, SMALL, "y"),
    "help": (STALL, LARGE, "?"),
    "commands": (STALL, SMALL, ":theme"),
    "end-process": (STALL, SMALL, "x"),
    "threshold": (STALL, SMALL, "t"),
}


@pytest.mark.parametrize("name", CASES)
@in_event_loop
async def test_snapshot(name):
    update, size, keys = CASES[name]
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    async with dashboard(update, size) as screen:
        await screen.press(*keys)
        text = "".join(f"{row.rstrip()}\n" for row in screen.rows())
    if REFRESH:
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
