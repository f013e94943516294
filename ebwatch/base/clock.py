"""The two clocks, in one object so that tests can replace them."""

import time


class Clock:
    """The real clocks."""

    def monotonic(self) -> float:
        """For every interval that ebwatch measures itself."""
        return time.monotonic()

    def wall(self) -> float:
        """Only for comparing with file times and for labelling events."""
        return time.time()
