"""A suite that deadlocks in test_multioutput: two threads take two locks in opposite orders."""

import threading
import time
import unittest


class TestTensorExprFuser(unittest.TestCase):
    def setUp(self) -> None:
        time.sleep(0.2)  # slow enough to watch

    def test_add_sub(self) -> None:
        self.assertEqual(3 + 4 - 4, 3)

    def test_broadcast(self) -> None:
        self.assertEqual([2 * value for value in (1, 2, 3)], [2, 4, 6])

    def test_cat_cuda(self) -> None:
        self.skipTest("requires CUDA")

    def test_min_max(self) -> None:
        self.assertEqual(min(max(7, 0), 6), 6)

    def test_multioutput(self) -> None:
        graph_lock, kernel_cache_lock = threading.Lock(), threading.Lock()
        each_holds_one = threading.Barrier(2)

        def compile_kernel() -> None:
            with kernel_cache_lock:
                each_holds_one.wait()
                graph_lock.acquire()

        threading.Thread(target=compile_kernel, name="kernel-compiler", daemon=True).start()
        with graph_lock:
            each_holds_one.wait()
            kernel_cache_lock.acquire()

    def test_reduction(self) -> None:
        self.assertEqual(sum(range(5)), 10)


if __name__ == "__main__":
    unittest.main()
