"""The runner starts this once for each backend, and one test fails with gloo."""

import os

from torch.testing._internal.common_utils import TestCase, run_tests


class TestBackends(TestCase):
    def test_backend(self):
        self.assertFalse(os.environ["BACKEND"] == "gloo", "gloo is not supported")


if __name__ == "__main__":
    run_tests()
