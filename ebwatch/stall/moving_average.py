"""The mean of a value over the last so many seconds."""

from __future__ import annotations

from collections import deque

_FEWEST_VALUES = 3


class MovingAverage:
    """Each value counts for as long as it held, so that uneven sampling does not distort the mean."""

    def __init__(self, window: float) -> None:
        self._window = window
        self._values: deque[tuple[float, float]] = deque()
        self._seconds = self._sum = 0.0

    @property
    def mean(self) -> float:
        return self._sum / self._seconds if self._values else 0.0

    def add(self, value: float, seconds: float) -> None:
        self._values.append((value, seconds))
        self._seconds += seconds
        self._sum += value * seconds
        while len(self._values) > _FEWEST_VALUES and self._seconds - self._values[0][1] >= self._window:
            value, seconds = self._values.popleft()
            self._seconds -= seconds
            self._sum -= value * seconds
