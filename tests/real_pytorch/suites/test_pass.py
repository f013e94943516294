"""Two tests pass, and one is skipped."""

import unittest

import torch
from torch.testing._internal.common_utils import TestCase, run_tests


class TestPass(TestCase):
    def test_add(self):
        self.assertEqual(torch.tensor(1) + 1, 2)

    @unittest.skip("CUDA is not available")
    def test_cuda(self):
        torch.zeros(1).cuda()

    def test_sum(self):
        self.assertEqual(torch.arange(4).sum(), 6)


if __name__ == "__main__":
    run_tests()
