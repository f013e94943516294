"""Waits for a talkative child before reading its output."""

import subprocess

child = subprocess.Popen(["./note", "culprit", "seq", "1000000"], stdout=subprocess.PIPE)
child.wait()
print(len(child.stdout.read()))
