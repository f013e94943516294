# expect: polling|network
# needs: wget python3
# culprit: ^wget
# wget tries for ever, and prints the time and a rising count, while the server hangs up each time.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
def serve(c):
    c.recv(65536); c.close()
E
touch "$ZOO_READY"; wget --tries=0 --waitretry=2 "http://127.0.0.1:$PORT/reference.tar.gz"
