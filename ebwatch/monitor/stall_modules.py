"""The modules that only a silent or stalled build needs. They are imported where they are used, for a quick start."""

from __future__ import annotations

import functools
import importlib

_MODULES = (
    "ebwatch.monitor.stall_facts",
    "ebwatch.stall.diagnosis",
    "ebwatch.stall.stuck_test",
    "ebwatch.system.stacks",
    "ebwatch.system.tcp_traffic",
)


@functools.cache
def import_stall_modules() -> None:
    """For a watcher that stays: the file system that stalls a build may be the one that ebwatch is installed on."""
    for name in _MODULES:
        importlib.import_module(name)
