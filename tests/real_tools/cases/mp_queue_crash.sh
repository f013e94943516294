# expect: orphan
# needs: python3
# culprit: pidfile (the parent of the child that died of SIGSEGV)
# The parent waits on a queue; the child segfaulted.
. "$(dirname "$0")/../prelude.sh"
cat > test_q.py <<'E'
import ctypes, multiprocessing, os, unittest
class T(unittest.TestCase):
    def test_result(self):
        q = multiprocessing.Queue()
        multiprocessing.Process(target=lambda: q.put(ctypes.string_at(0))).start()
        os.system(f"echo {os.getpid()} > $ZOO_READY.pid; touch $ZOO_READY"); q.get()
unittest.main(verbosity=2)
E
python3 test_q.py
