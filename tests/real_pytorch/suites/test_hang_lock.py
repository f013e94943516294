"""One test waits for a lock that it holds, between two that pass."""

import threading

from hangs import note_hang
from torch.testing._internal.common_utils import TestCase, run_tests


class TestHangLock(TestCase):
    def test_before(self):
        self.assertEqual(1, 1)

    def test_deadlock(self):
        lock = threading.Lock()
        with lock:
            note_hang()
            lock.acquire()

    def test_then(self):
        self.assertEqual(2, 2)


if __name__ == "__main__":
    run_tests()
