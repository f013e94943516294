"""Finding EasyBuild 4's output among the frames of a real process."""

import subprocess
import sys

from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.parsers.session import Command
from ebwatch.system import procfs
from tests.rig import wait_for

COMMAND = "exec sleep 600"
PADDING = ", ".join(f"local{number}" for number in range(30))
# The frame that reads has the command's text, a read size and a string too, but it is not the one that collects.
PROGRAM = f"""
import subprocess

def read(read_from_pipe, {PADDING}, cmd, size, other):
    return read_from_pipe(8192)

def collect(process, cmd, read_size, stdouterr, ec):
    return read(process.stdout.read, *[None] * 30, cmd, 128, "not the output")

collect(subprocess.Popen({COMMAND!r}, shell=True, stdout=subprocess.PIPE), {COMMAND!r}, 8192, "the output", None)
"""


def test_a_frame_that_only_looks_like_the_right_one_is_passed_over(process_owner):
    eb = subprocess.Popen([sys.executable, "-c", PROGRAM])
    reader = EbMemoryReader(procfs.stat(eb.pid), Command(COMMAND))
    assert wait_for(lambda: reader.read(0)).data == b"the output"
