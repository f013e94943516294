# expect: healthy
# needs: python3-pip
# A test downloads its data into memory at 50 kB/s.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
def serve(c):
    c.recv(65536)
    c.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (WORK * 50000))
    for _ in range(WORK * 5): c.sendall(os.urandom(10000)); time.sleep(0.2)
E
touch "$ZOO_READY"
/usr/bin/python3 -c "import urllib.request as u; open('weights.bin','wb').write(u.urlopen('http://127.0.0.1:$PORT/w').read())"
