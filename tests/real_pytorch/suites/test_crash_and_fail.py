"""One test fails, and the next ends its process with SIGABRT."""

import os

from torch.testing._internal.common_utils import TestCase, run_tests


class TestCrashAndFail(TestCase):
    def test_fails(self):
        self.assertEqual("left", "right")

    def test_then_aborts(self):
        os.abort()


if __name__ == "__main__":
    run_tests()
