"""Thresholds for particular packages and steps."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ebwatch.base.units import parse_duration
from ebwatch.stall.stall_clock import Thresholds

THRESHOLD_KEYS = ("stall_after", "busy_stall_after")


class Override(NamedTuple):
    """One entry of the `thresholds` setting."""

    package: str = "*"
    step: str = "*"
    stall_after: float | None = None
    busy_stall_after: float | None = None

    def applies(self, easyconfig: str, step: str) -> bool:
        """A package is named as `PyTorch`, `PyTorch/2.1*` or `PyTorch-2.1*`."""
        name, _, version = "/".join(easyconfig.lower().split("/")[-2:]).partition("/")
        spellings = (name, f"{name}/{version}", f"{name}-{version}", f"{name}-{version}.eb", easyconfig.lower())
        return fnmatchcase(step, self.step.lower()) and any(fnmatchcase(one, self.package.lower()) for one in spellings)


def apply_overrides(
    base: Thresholds, overrides: Sequence[Override], easyconfig: str | None, step: str | None
) -> Thresholds:
    """For each threshold, package and step together beat a package, which beats a step; then the first entry wins."""
    applying = [one for one in overrides if one.applies(easyconfig or "", step or "")]
    applying.sort(key=lambda one: (one.package == "*", one.step == "*"))
    idle = next((one.stall_after for one in applying if one.stall_after), None)
    busy = next((one.busy_stall_after for one in applying if one.busy_stall_after), None)
    return Thresholds(idle or base.idle, busy or max(base.busy, idle or 0))


def parse_overrides(value: Any) -> tuple[Override, ...]:
    """Raises ValueError with what is wrong."""
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise ValueError("it must be a list of entries such as `- {package: PyTorch, step: test, stall_after: 30m}`")
    return tuple(_parse({str(key).replace("-", "_"): str(item) for key, item in entry.items()}) for entry in value)


def _parse(entry: dict[str, str]) -> Override:
    if unknown := [key for key in entry if key not in Override._fields]:
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(Override._fields)}")
    if not any(key in entry for key in THRESHOLD_KEYS):
        raise ValueError("each entry needs `stall_after` or `busy_stall_after`")
    idle, busy = (parse_duration(entry[key]) if key in entry else None for key in THRESHOLD_KEYS)
    return Override(entry.get("package", "*"), entry.get("step", "*"), idle, busy)
