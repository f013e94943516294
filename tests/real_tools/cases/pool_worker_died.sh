# expect: orphan|deadlock
# needs: python3
# culprit: pidfile (the parent, not an idle worker)
# avoids: held at the fork
# A pool's worker is killed with its task. The pool collects and replaces it, and the parent waits for the result.
. "$(dirname "$0")/../prelude.sh"
cat > test_pool.py <<'E'
import multiprocessing, os
def work(n):
    if n == 2: os.kill(os.getpid(), 9)
with multiprocessing.Pool(3) as pool:
    os.system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); pool.map(work, range(6), 1)
E
python3 test_pool.py
