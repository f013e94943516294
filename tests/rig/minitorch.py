"""A small imitation of PyTorch 1.8's test directory, with real unittest suites and a real deadlock.

    build = easybuild.start(test=minitorch.COMMAND, files=minitorch.files())
    build.wait_for_file(minitorch.HANG_MARKER)

Its programs run on EasyBuild's Python, so they keep to Python 3.6. The runner is that of the demo.
"""

import itertools

from tests.rig.installations import ROOT

COMMAND = "cd test && python run_test.py --verbose"
HUNG_SUITE = "test_tensorexpr"
HUNG_TEST = "test_multioutput"
# Written in the build's source directory when HUNG_TEST begins, whatever it goes on to do.
HANG_MARKER = "hang-began"


def _names(subjects, variants):
    return [f"test_{subject}_{variant}" for subject, variant in itertools.product(subjects.split(), variants.split())]


# The sizes are such that EasyBuild 4's command log, which lags, ends in test_nn during the hang.
# On Python 3.15, whose file buffer is 128 KiB, that log is still empty then: pin `python` to rely on its text.
_NN = _names(
    "avgpool batchnorm bilinear conv dropout embedding flatten fold gelu groupnorm gru hardtanh layernorm linear "
    "lstm maxpool padding prelu relu rnn softmax softplus unfold upsample",
    "backward bfloat buffers channels_last contiguous double empty_input errors forward gradcheck half hooks "
    "inplace no_batch_dim pickle shapes state_dict strided training weight_init",
)
_NN_SKIPPED = _names("conv gru linear lstm softmax", "cuda")
# unittest sorts by name, and all of these come before HUNG_TEST.
_TENSOREXPR = _names("add broadcast cat clamp", "double float int")
_TENSOREXPR_SKIPPED = _names("add cat matmul", "cuda")
_TENSOREXPR_LONG = _names(
    "abs acos asin atan ceil chunk cos div erf exp floor fmod frac lerp lgamma log",
    "aliased bool constant dynamic_shape expanded fused half inlined long mixed_dtype nan negative permuted "
    "reduced scalar sliced transposed unrolled vectorized zero_dim",
)

NN_PASSED = len(_NN)
NN_SKIPPED = len(_NN_SKIPPED)
TENSOREXPR_PASSED = len(_TENSOREXPR)
TENSOREXPR_SKIPPED = len(_TENSOREXPR_SKIPPED)
# The totals while HUNG_TEST runs; when it passes there is one more.
PASSED = NN_PASSED + TENSOREXPR_PASSED
SKIPPED = NN_SKIPPED + TENSOREXPR_SKIPPED
PASSED_WHEN_LONG = PASSED + len(_TENSOREXPR_LONG)

_RUN_TEST = (ROOT / "ebwatch/demo/pytorch/test/run_test.py").read_text()

_SUITE = """\
import os
import threading
import time
import unittest


class {case}(unittest.TestCase):
    def setUp(self):
        time.sleep({delay!r})

{methods}

if __name__ == "__main__":
    unittest.main()
"""

_DEADLOCK = ["lock = threading.Lock()", "with lock:", "    lock.acquire()"]


def files(hang=True, wait_for_file=None, long=False, delay=0):
    """The `files` of a build that runs COMMAND.

    hang: whether HUNG_TEST deadlocks or passes
    wait_for_file: instead, HUNG_TEST passes once this file exists; a relative path starts at the source directory
    long: test_tensorexpr prints over 16 KiB first, so that EasyBuild 4's command log ends inside it
    delay: seconds that each test takes
    """
    last_test = [f"open({'../' + HANG_MARKER!r}, 'w').close()"]
    if wait_for_file:
        last_test += [f"while not os.path.exists(os.path.join('..', {str(wait_for_file)!r})):", "    time.sleep(0.1)"]
    elif hang:
        last_test += _DEADLOCK
    tensorexpr = _methods(_TENSOREXPR + (_TENSOREXPR_LONG if long else []), _TENSOREXPR_SKIPPED)
    return {
        "test/run_test.py": _RUN_TEST,
        "test/test_nn.py": _suite("TestNN", _methods(_NN, _NN_SKIPPED), delay),
        "test/test_tensorexpr.py": _suite("TestTensorExprFuser", {**tensorexpr, HUNG_TEST: last_test}, delay),
    }


def _methods(passing, skipped):
    return {
        **{name: ["self.assertEqual(1 + 1, 2)"] for name in passing},
        **{name: ["self.skipTest('CUDA not available')"] for name in skipped},
    }


def _suite(case, methods, delay):
    definitions = [
        f"    def {name}(self):\n" + "".join(f"        {line}\n" for line in body) for name, body in methods.items()
    ]
    return _SUITE.format(case=case, delay=delay, methods="\n".join(definitions))
