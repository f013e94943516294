"""Takes a POSIX lock on a database that is shared between builds."""

import fcntl
import sys

with open(sys.argv[1], "a") as database:
    fcntl.lockf(database, fcntl.LOCK_EX)
