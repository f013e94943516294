"""The first rank of a distributed test, whose second rank never starts."""

import socket

from facts import note

server = socket.create_server(("127.0.0.1", 0))
note("port", server.getsockname()[1])
server.accept()
