"""A suite with one test that fails, on a tolerance that is too tight."""

import math
import time
import unittest


def softmax(values: list[float]) -> list[float]:
    total = sum(map(math.exp, values))
    return [math.exp(value) / total for value in values]


class TestNN(unittest.TestCase):
    def setUp(self) -> None:
        time.sleep(0.2)  # slow enough to watch

    def test_avg_pool(self) -> None:
        self.assertEqual(sum([1, 2, 3, 6]) / 4, 3)

    def test_cudnn_convolution(self) -> None:
        self.skipTest("CUDNN not available")

    def test_max_pool(self) -> None:
        self.assertEqual(max([1, 5, 2]), 5)

    def test_softmax_half_precision(self) -> None:
        exact = softmax([1, 2, 3])[0]
        self.assertAlmostEqual(round(exact, 3), exact, places=6)

    def test_softmax_sums_to_one(self) -> None:
        self.assertAlmostEqual(sum(softmax([1, 2, 3])), 1)

    def test_tanh(self) -> None:
        self.assertEqual(math.tanh(0), 0)


if __name__ == "__main__":
    unittest.main()
