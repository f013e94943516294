"""Gives an installer a pipe for its input, and never writes to it."""

import subprocess
import sys

subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE).wait()
