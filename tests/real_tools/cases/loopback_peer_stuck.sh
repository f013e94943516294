# expect: pipe
# needs: python3 wget
# culprit: pidfile (the server)
# mentions: replies\.fifo
# avoids: https_proxy|test is test\b
# wget waits for a web server of the build, whose handler opens a FIFO that nobody writes.
. "$(dirname "$0")/../prelude.sh"
mkfifo replies.fifo; cat > mock.py <<'E'
import http.server as h, os
class Handler(h.BaseHTTPRequestHandler):
    def do_GET(self):
        os.system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); open("replies.fifo")
s = h.HTTPServer(("127.0.0.1", 0), Handler); print(s.server_port, file=open("port", "w"), flush=True); s.serve_forever()
E
python3 mock.py &
until [ -s port ]; do sleep 0.1; done
wget --timeout=0 "http://127.0.0.1:$(cat port)/reply"
