# expect: orphan
# needs: python3
# culprit: pidfile (the parent)
# mentions: SIGABRT
# A child aborts while it holds a semaphore that its parent then wants.
. "$(dirname "$0")/../prelude.sh"
cat > test_shared.py <<'E'
import multiprocessing, os
lock, taken = multiprocessing.Lock(), multiprocessing.Event()
def update(): lock.acquire(); taken.set(); os.abort()
multiprocessing.Process(target=update).start(); taken.wait()
os.system("echo $PPID > $ZOO_READY.pid; touch $ZOO_READY"); lock.acquire()
E
python3 test_shared.py
