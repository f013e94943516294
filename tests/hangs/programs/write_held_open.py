"""A test that reports to a file only."""

import sys
import time

with open("results.csv", "w") as results:
    for sample in range(int(sys.argv[1]) * 2):
        time.sleep(0.5)
        print(sample, sample**2, sep=",", file=results, flush=True)
