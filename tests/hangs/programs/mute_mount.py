"""Mounts a FUSE file system that never answers, and becomes the command. The mount dies with the command."""

import ctypes
import os
import sys

device = os.open("/dev/fuse", os.O_RDWR)
os.set_inheritable(device, True)
options = ("fd=" + str(device) + ",rootmode=40000,user_id=0,group_id=0").encode()
if ctypes.CDLL(None, use_errno=True).mount(b"mute", os.fsencode(sys.argv[1]), b"fuse", ctypes.c_ulong(0), options):
    sys.exit(os.strerror(ctypes.get_errno()))
os.execvp(sys.argv[2], sys.argv[2:])
