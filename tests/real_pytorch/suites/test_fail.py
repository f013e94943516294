"""One assertion fails between two tests that pass."""

import torch
from torch.testing._internal.common_utils import TestCase, run_tests


class TestFail(TestCase):
    def test_before(self):
        self.assertEqual(torch.eye(2).trace(), 2.0)

    def test_close(self):
        self.assertEqual(torch.zeros(3), torch.full((3,), 0.5))

    def test_close_enough(self):
        self.assertEqual(torch.zeros(3), torch.full((3,), 1e-9))


if __name__ == "__main__":
    run_tests()
