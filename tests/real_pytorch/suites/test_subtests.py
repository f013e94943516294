"""One test has two subtests that fail and one that passes."""

import torch
from torch.testing._internal.common_utils import TestCase, run_tests


class TestSubtests(TestCase):
    def test_sizes(self):
        for size in (1, 2, 3):
            with self.subTest(size=size):
                self.assertEqual(torch.zeros(size).numel(), 1)


if __name__ == "__main__":
    run_tests()
