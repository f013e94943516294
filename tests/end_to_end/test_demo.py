"""The demo's imitation of a PyTorch build takes the same advice, and ends in the same way, as a real one."""

import os
import signal

import pytest

from ebwatch.cli.demo import demo_build
from tests.rig.pasting import paste


@pytest.mark.long
def test_its_rerun_runs_and_ending_its_hang_fails_it(ebwatch, tmp_path):
    with demo_build() as directory:
        watcher = ebwatch.start(directory, "--json", "--stall-after", "8s")
        stalled = watcher.wait_for_event("stalled", timeout=200)["build"]
        hung, failed = stalled["reruns"]
        assert "test_multioutput" in hung["command"]
        result = paste(failed["command"], tmp_path)
        assert result.returncode == 1 and "Ran 1 test " in result.stdout, result.stdout

        os.kill(stalled["diagnosis"]["pid"], signal.SIGKILL)
        ended = watcher.wait_for_event("failed")["build"]
        assert ended["failed_suites"] == ["test_nn", "test_tensorexpr"]
        (log,) = [path for path in os.listdir(directory) if path.startswith("easybuild-") and "run_cmd" not in path]
        with open(os.path.join(directory, log)) as file:
            text = file.read()
        assert "1 test failure, 0 test errors" in text and "failures=1)\n+ test_tensorexpr" in text
    assert not os.path.exists(directory)
