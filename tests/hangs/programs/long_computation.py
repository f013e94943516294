"""Computes without a word, a write or a child."""

import sys
import time

end = time.monotonic() + int(sys.argv[1])
state = 1
while time.monotonic() < end:
    state = pow(state + 3, 65537, 2**521 - 1)
