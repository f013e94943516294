# expect: deadlock
# needs: python3
# culprit: pidfile (the worker)
# One worker of a pool takes the same shared lock twice, while the others are idle.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import multiprocessing, os
lock = multiprocessing.Lock()
def update(n):
    if n == 2:
        os.system(f"echo {os.getpid()} > $ZOO_READY.pid; touch $ZOO_READY")
        with lock, lock: pass
multiprocessing.get_context("fork").Pool(3).map(update, range(3), 1)
E
python3 t.py
