"""An assertion fails in one of two ranks."""

import torch
from ranks import TwoRanks
from torch.testing._internal.common_utils import run_tests


class TestRankFails(TwoRanks):
    def test_sum(self):
        self.join_group()
        total = torch.tensor(1.0)
        torch.distributed.all_reduce(total)
        self.assertEqual(total.item(), 2.0 + self.rank)


if __name__ == "__main__":
    run_tests()
