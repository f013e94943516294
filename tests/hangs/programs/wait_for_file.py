"""Waits silently for the result of a worker that was never started."""

import os
import time

while not os.path.exists("result.json"):
    time.sleep(0.05)
