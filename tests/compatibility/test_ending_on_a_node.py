"""The key that ends a hung test works over ssh, whichever version is at each end."""

import shlex

import pytest

from tests.end_to_end.test_ending_tests import THREE_TRIES, hangs, start


@pytest.mark.long
@pytest.mark.parametrize("old_end", [None, "agent", "dashboard"])
def test_on_another_node(easybuild, ebwatch, released, sshd, terminal, old_end):
    """With the first release at either end, the key ends the one process, as it did then."""
    near, far = released if old_end == "dashboard" else ebwatch, released if old_end == "agent" else ebwatch
    command = "python -m unittest -v test_a; true" if old_end else THREE_TRIES
    build = start(easybuild, "    def test_hang(self): hang()", command)
    remote = ["--host", "node01", "--remote-command", shlex.join(far.argv())]
    screen = terminal.start(near.argv(*remote, "--stall-after", "6s", build.directory))
    screen.wait_for_text(f"· pid {hangs(build)[0]}")
    screen.keys("x")
    screen.wait_for_text("End process" if old_end else "End this hung test?")
    screen.keys("y")
    assert build.wait(180) == 0 and len(hangs(build)) == (1 if old_end else 3)
