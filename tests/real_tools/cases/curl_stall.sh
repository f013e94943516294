# expect: network
# needs: curl
# culprit: ^curl
# curl, with its progress meter, after the transfer stopped part way.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
def serve(c):
    c.recv(65536)
    c.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 50000000\r\n\r\n" + os.urandom(3000000)); time.sleep(LIMIT)
E
touch "$ZOO_READY"
curl -o filehash.tar.gz http://127.0.0.1:$PORT/filehash.tar.gz
