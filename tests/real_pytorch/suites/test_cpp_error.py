"""One test meets an error that is raised in C++."""

import torch
from torch.testing._internal.common_utils import TestCase, run_tests


class TestCppError(TestCase):
    def test_multiply(self):
        torch.mm(torch.zeros(4, 5), torch.zeros(6, 7))


if __name__ == "__main__":
    run_tests()
