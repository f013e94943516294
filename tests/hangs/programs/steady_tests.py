"""Slow tests whose names differ only in a number, as generated ones do."""

import sys
import time
import unittest


class Shapes(unittest.TestCase):
    pass


for size in range(int(sys.argv[1])):
    setattr(Shapes, "test_size_" + str(size), lambda self: time.sleep(1))
unittest.main(argv=sys.argv[:1], verbosity=2)
