# expect: input
# needs: git python3
# culprit: git-remote-http
# mentions: Username for
# On a terminal that nobody types at, git asks for a user name.
. "$(dirname "$0")/../prelude.sh"
remote_host <<'E'
def serve(c):
    c.recv(65536)
    c.sendall(b'HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'); c.close()
E
touch "$ZOO_READY"
HOME=$PWD GIT_CONFIG_NOSYSTEM=1 python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' git clone "http://127.0.0.1:$PORT/data.git" </dev/null
