"""A file system whose server never answers, as a dead NFS server's does not."""

import contextlib
import ctypes
import os

from tests.rig import unavailable

_DETACH = 2


@contextlib.contextmanager
def dead_mount(directory):
    libc = ctypes.CDLL(None, use_errno=True)
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as error:
        unavailable(f"FUSE cannot be used here: {error}")
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
    if libc.mount(b"dead", bytes(directory), b"fuse", 0, options):
        os.close(device)
        unavailable(f"FUSE cannot be mounted here: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    finally:
        os.close(device)
        libc.umount2(bytes(directory), _DETACH)
