"""Iterates towards a tolerance that floating point cannot reach."""

import unittest


class Solver(unittest.TestCase):
    def test_square_root(self):
        root = 1.0
        while abs(root * root - 2) > 1e-20:
            root = (root + 2 / root) / 2


unittest.main(verbosity=2)
