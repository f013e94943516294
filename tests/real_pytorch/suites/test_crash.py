"""One test ends its process with SIGSEGV, between two that pass."""

import ctypes

from torch.testing._internal.common_utils import TestCase, run_tests


class TestCrash(TestCase):
    def test_before(self):
        self.assertEqual(1, 1)

    def test_null_pointer(self):
        ctypes.memset(0, 0, 1)

    def test_then(self):
        self.assertEqual(2, 2)


if __name__ == "__main__":
    run_tests()
