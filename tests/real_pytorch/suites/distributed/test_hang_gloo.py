"""Rank 1 never reaches the collective in which rank 0 waits."""

import threading

import torch
from hangs import note_hang
from ranks import TwoRanks
from torch.testing._internal.common_utils import TestCase, run_tests


class TestHangGloo(TwoRanks):
    def test_all_reduce(self):
        self.join_group()
        if self.rank == 1:
            note_hang()
            threading.Event().wait()
        torch.distributed.all_reduce(torch.zeros(2))


class TestThen(TestCase):
    def test_then(self):
        self.assertEqual(2, 2)


if __name__ == "__main__":
    run_tests()
