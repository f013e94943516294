# expect: healthy
# needs: wget tar python3
# A quiet download flows into tar, which passes over a large member and writes nothing.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
import tarfile
def serve(c):
    c.recv(65536)
    member = tarfile.TarInfo("samples.bin"); member.size = WORK * 5 * 10240
    c.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + member.tobuf())
    for _ in range(WORK * 5): c.sendall(os.urandom(10240)); time.sleep(0.2)
    c.sendall(bytes(9728)); c.close()
E
touch "$ZOO_READY"; wget -qO- "http://127.0.0.1:$PORT/samples.tar" | tar tf -
