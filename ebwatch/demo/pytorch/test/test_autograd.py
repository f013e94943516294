"""A suite that passes."""

import math
import time
import unittest
from collections.abc import Callable


def gradient(function: Callable[[float], float], x: float, step: float = 1e-6) -> float:
    return (function(x + step) - function(x - step)) / (2 * step)


class TestAutograd(unittest.TestCase):
    def setUp(self) -> None:
        time.sleep(0.2)  # slow enough to watch

    def test_chain_rule(self) -> None:
        self.assertAlmostEqual(gradient(lambda x: math.sin(2 * x), 0), 2)

    def test_constant_has_no_grad(self) -> None:
        self.assertEqual(gradient(lambda x: 3, 1), 0)

    def test_exp_backward(self) -> None:
        self.assertAlmostEqual(gradient(math.exp, 1), math.e)

    def test_log_backward(self) -> None:
        self.assertAlmostEqual(gradient(math.log, 4), 0.25)

    def test_pow_backward(self) -> None:
        self.assertAlmostEqual(gradient(lambda x: x**3, 2), 12)

    def test_profiler_cuda(self) -> None:
        self.skipTest("CUDA not available")


if __name__ == "__main__":
    unittest.main()
