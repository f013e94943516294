"""One test fails at its first attempt only."""

import os
from pathlib import Path

from torch.testing._internal.common_utils import TestCase, run_tests


class TestFlaky(TestCase):
    def test_second_attempt(self):
        attempted = Path(os.environ["XDG_CACHE_HOME"], "attempted")
        was_attempted = attempted.exists()
        attempted.touch()
        self.assertTrue(was_attempted)


if __name__ == "__main__":
    run_tests()
