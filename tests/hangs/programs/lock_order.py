"""A test whose two threads take two locks in opposite order."""

import threading
import unittest


class Transfers(unittest.TestCase):
    def test_both_ways(self):
        checking, savings = threading.Lock(), threading.Lock()
        both_hold_one = threading.Barrier(2)

        def transfer(source, target):
            with source:
                both_hold_one.wait()
                target.acquire()

        other = threading.Thread(target=transfer, args=(savings, checking))
        other.start()
        transfer(checking, savings)


unittest.main(verbosity=2)
