import subprocess
import sys

import pytest

from tests.rig.parsing import counts, failures, parse, running

SUITE = '''
import sys, unittest

class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise RuntimeError("no device")
    def test_never_runs(self): pass

class Mixed(unittest.TestCase):
    def test_documented(self):
        """A docstring ... with dots"""
    def test_error(self): raise KeyError("key")
    def test_fail(self): self.assertEqual(1, 2)
    def test_noisy(self): sys.stderr.write("FAILED to load something harmless\\nno newline")
    def test_says_ok_then_fails(self):
        sys.stderr.write("ok\\n")
        self.fail("late")
    @unittest.skip("it's not for today")
    def test_skip(self): pass
    def test_subtests(self):
        for i in range(4):
            with self.subTest(i=i):
                self.assertLess(i, 2)
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
    @unittest.expectedFailure
    def test_xpass(self): pass

unittest.main()
'''


@pytest.mark.parametrize("options", [["-v"], []], ids=["verbose", "dots"])
def test_a_real_run(options):
    output = subprocess.run([sys.executable, "-c", SUITE, *options], capture_output=True).stderr
    findings = parse(output).findings()
    assert counts(findings) == {"passed": 2, "failed": 4, "errors": 2, "skipped": 1, "xfailed": 1, "xpassed": 1}
    assert findings.ending == "failed"
    assert (None, "test_fail", "assertion") in failures(findings)
    assert len(findings.failures) == 6


@pytest.mark.parametrize(
    "last", ["test_b (__main__.T) ... ", "test_b (__main__.T.test_b) ... noise\nmore noise\n", "test_b (__ma", "test_b"]
)
def test_the_unfinished_test_is_the_current_one(last):
    findings = parse(f"test_a (__main__.T) ... ok\n{last}").findings()
    assert running(findings) == [(None, "test_b")]
    assert counts(findings) == {"passed": 1}
    assert findings.ending is None


def test_before_3_11_a_test_with_failed_subtests_has_no_verdict():
    findings = parse("test_a (__main__.T) ... test_b (__main__.T) ... expected failure\n").findings()
    assert counts(findings) == {"xfailed": 1}
    assert running(findings) == []


def test_xmlrunner_lines():
    findings = parse("""
        Running tests...
          test_a (__main__.T) ... ok (0.292s)
          test_b (__main__.T) ... skip: no GPU (0.000s)
          test_c (__main__.T) ... ERROR (0.018s)
        ERROR [0.018s]: test_c (__main__.T)
        ValueError: bad shape
    """).findings()
    assert counts(findings) == {"passed": 1, "skipped": 1, "errors": 1}
    assert findings.failures[0].failure.message == "ValueError: bad shape"


def test_a_summary_without_a_final_newline_ends_the_log():
    assert parse("test_a (m.T) ... ok\nRan 1 test in 0.1s\n\nOK").findings().ending == "succeeded"
