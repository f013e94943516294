"""What a command imports, which is most of the time that it takes."""

import json
import subprocess
import sys

_SCRIPT = """
import json, sys
from ebwatch.cli.main import main
main(["status", sys.argv[1]])
after_status = set(sys.modules)
from ebwatch.monitor.stall_modules import import_stall_modules
import_stall_modules()
print(json.dumps([sorted(after_status), sorted(sys.modules)]))
"""
_FOR_A_STALL = {
    "ebwatch.stall.culprit",
    "ebwatch.system.stacks",
    "ebwatch.system.sockets_and_locks",
    "ebwatch.stall.wait_graph",
    "socket",
}
_FOR_OTHER_COMMANDS = {"textual", "watchdog", "psutil", "hashlib", "subprocess", "ebwatch.interface"}
_FOR_CHANNELS = {"ebwatch.alerts.worker", "ebwatch.alerts.channels", "ebwatch.service.owed_endings"}


def test_status_of_a_saved_log_imports_only_what_it_needs(tmp_path):
    log = tmp_path / "finished.log"
    log.write_text("test_one (__main__.Test) ... ok\n\nRan 1 test in 0.001s\n\nOK\n")
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT, log], text=True)
    after_status, for_a_watcher = map(set, json.loads(output.splitlines()[-1]))
    assert "1 passed" in output
    assert after_status & (_FOR_A_STALL | _FOR_OTHER_COMMANDS) == set()
    assert for_a_watcher >= _FOR_A_STALL


def test_a_watcher_without_channels_does_not_load_their_delivery(tmp_path):
    log = tmp_path / "finished.log"
    log.write_text("test_one (__main__.Test) ... ok\n\nRan 1 test in 0.001s\n\nOK\n")
    script = "import sys; from ebwatch.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"

    def modules(*options):
        argv = [sys.executable, "-c", script, "--headless", *options, log]
        return set(subprocess.check_output(argv, text=True, timeout=60).splitlines()[-1].split())

    assert modules() & _FOR_CHANNELS == set()
    assert modules("--on-event", "true") >= _FOR_CHANNELS
