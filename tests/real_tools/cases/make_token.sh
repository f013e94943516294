# expect: pipe|deadlock
# needs: make python3
# culprit: second\.py|^make
# Real make -j2: a jobserver token is lost, the next client waits for it for ever.
. "$(dirname "$0")/../prelude.sh"
cat > client.py <<'E'
import os, re, select
r = int(re.search(r"jobserver-auth=(\d+)", os.environ["MAKEFLAGS"])[1])
select.select([r], [], []); os.read(r, 1)          # takes the only token and is killed with it
if not os.fork():
    os._exit(0)
os._exit(0)
E
cat > second.py <<'E'
import os, re, select
r = int(re.search(r"jobserver-auth=(\d+)", os.environ["MAKEFLAGS"])[1])
os.system("touch $ZOO_READY"); select.select([r], [], []); os.read(r, 1)
E
printf 'all: a\n\t+python3 second.py\na:\n\t+python3 client.py\n' > Makefile
make -j2
