"""Runs a command on a terminal of its own and relays the output, as runners do to get colours."""

import os
import pty
import sys

pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
while True:
    os.write(1, os.read(terminal, 1024))
