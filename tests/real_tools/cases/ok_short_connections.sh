# expect: healthy
# needs: python3
# A client makes a new connection for each request to the test's own server.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import os, socket, time
server = socket.create_server(("127.0.0.1", 0))
if not (child := os.fork()):
    while True:
        with server.accept()[0] as c: c.sendall(c.recv(99))
os.system("touch $ZOO_READY")
for n in range(int(os.environ["ZOO_WORK"])):
    with socket.create_connection(server.getsockname()) as c: c.sendall(b"%d" % n); c.recv(99)
    time.sleep(1)
os.kill(child, 9)
E
python3 t.py
