"""The runner starts a process for each test, and one of the two fails."""

import torch
from torch.testing._internal.common_utils import TestCase, run_tests


class TestSubprocess(TestCase):
    def test_fails(self):
        self.assertEqual(torch.zeros(2).numel(), 3)

    def test_passes(self):
        self.assertEqual(torch.zeros(2).numel(), 2)


if __name__ == "__main__":
    run_tests()
