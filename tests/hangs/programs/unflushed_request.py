"""Waits for the answer to a request that is still in its own buffer."""

import subprocess

from facts import note

helper = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
note("culprit", helper.pid)
helper.stdin.write(b"request\n")
helper.stdout.readline()
