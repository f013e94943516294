# expect: deadlock
# needs: python3
# culprit: pidfile (the server)
# A client waits on a Unix socket for a server of the build, which is stuck on its own lock.
. "$(dirname "$0")/../prelude.sh"
cat > daemon.py <<'E'
import os, socket, threading
s = socket.socket(socket.AF_UNIX); s.bind("control"); s.listen(); open("up", "w")
c = s.accept()[0]; c.recv(99)
os.system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY")
lock = threading.Lock(); lock.acquire(); lock.acquire()
E
python3 daemon.py &
until [ -e up ]; do sleep 0.1; done
python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("control"); s.send(b"status"); s.recv(99)'
