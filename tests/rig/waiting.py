"""Wait for a condition instead of sleeping and hoping."""

import time

POLL_INTERVAL = 0.05


def wait_for(condition, timeout=60, message="the condition"):
    """Return the first truthy value of `condition()`.

    `message` says what was awaited; pass a function to describe the state at the moment of giving up.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {message() if callable(message) else message}")
        time.sleep(POLL_INTERVAL)
