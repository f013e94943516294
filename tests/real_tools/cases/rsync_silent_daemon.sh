# expect: network
# needs: rsync python3
# culprit: ^rsync
# mentions: 127\.0\.0\.1
# A remote rsync daemon accepts the connection and never greets.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
def serve(c):
    time.sleep(LIMIT)
E
touch "$ZOO_READY"; rsync -a "rsync://127.0.0.1:$PORT/testdata/" data/
