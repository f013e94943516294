"""Finding EasyBuild 4's output among the frames of a real process."""

import subprocess
import sys

from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.parsers.session import Command
from ebwatch.system import procfs
from tests.rig import wait_for

COMMAND = "exec sleep 600"
PADDING = ", ".join(f"local{number}" for number in range(30))
# The frames of `decoy` have the command's text, a read size and a string too. They lie on both sides of the right one.
PROGRAM = f"""
import subprocess

def decoy({PADDING}, cmd, size, other, function, *arguments):
    return function(*arguments)

def through_decoy(function, *arguments):
    return decoy(*[None] * 30, {COMMAND!r}, 128, "not the output", function, *arguments)

def collect(process, cmd, read_size, stdouterr, ec):
    return through_decoy(process.stdout.read, read_size)

process = subprocess.Popen({COMMAND!r}, shell=True, stdout=subprocess.PIPE)
through_decoy(collect, process, {COMMAND!r}, 8192, "the output", None)
"""


def test_a_frame_that_only_looks_like_the_right_one_is_passed_over(process_owner):
    eb = subprocess.Popen([sys.executable, "-c", PROGRAM])
    reader = EbMemoryReader(procfs.stat(eb.pid), Command(COMMAND))
    assert wait_for(lambda: reader.read(0)).data == b"the output"
