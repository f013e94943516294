"""Starts a server that detaches in every way, except that it keeps the output open."""

import os
import socket

from facts import note

if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        note("culprit", os.getpid())
        os.chdir("/")
        server = socket.socket()
        server.bind(("127.0.0.1", 0))
        server.listen(1)
        server.accept()
    os._exit(0)
os.wait()
print("All tests passed")
