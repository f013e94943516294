"""The suite cannot start."""

import a_missing_module
from torch.testing._internal.common_utils import TestCase, run_tests


class TestImportError(TestCase):
    def test_never_runs(self):
        self.assertTrue(a_missing_module)


if __name__ == "__main__":
    run_tests()
