"""A test that slowly fills an array on disk, and calls no `write`."""

import mmap
import sys
import time

STEPS, BLOCK = int(sys.argv[1]) * 2, 1 << 21

with open("array.bin", "w+b") as file:
    file.truncate(STEPS * BLOCK)
    array = mmap.mmap(file.fileno(), 0)
for _ in range(STEPS):
    time.sleep(0.5)
    array.write(b"x" * BLOCK)
