"""Finding EasyBuild 4's output among the frames of a real process."""

import subprocess
import sys

import pytest

from ebwatch.follow.eb_memory.reader import EbMemoryReader
from ebwatch.follow.unrecognised import ChildCommand
from ebwatch.parsers.session import Command
from ebwatch.system import procfs
from tests.rig import wait_for

COMMAND = "exec sleep 600"
PADDING = ", ".join(f"local{number}" for number in range(30))
# The frames of `decoy` have the process, the command's text, a read size and a string too. They lie on both sides of
# the right one.
PROGRAM = f"""
import datetime, subprocess

def decoy({PADDING}, cmd, process, size, other, function, *arguments):
    return function(*arguments)

def through_decoy(function, *arguments):
    for _ in range(3):
        function, arguments = decoy, (*[None] * 30, {COMMAND!r}, process, 128, "not the output", function, *arguments)
    return function(*arguments)

def collect({PADDING}, process, cmd, directory, start_time, read_size, stdouterr, ec):
    return through_decoy(process.stdout.read, read_size)

process = subprocess.Popen({COMMAND!r}, shell=True, stdout=subprocess.PIPE)
through_decoy(collect, *[None] * 30, process, {COMMAND!r}, "/", datetime.datetime.now(), 8192, "the output", None)
"""


@pytest.mark.parametrize("command", [Command(COMMAND), ChildCommand("sleep 600")], ids=["logged", "not logged"])
def test_a_frame_that_only_looks_like_the_right_one_is_passed_over(process_owner, command):
    eb = subprocess.Popen([sys.executable, "-c", PROGRAM])
    reader = EbMemoryReader(procfs.stat(eb.pid), command)
    assert wait_for(lambda: reader.read(0)).data == b"the output"
