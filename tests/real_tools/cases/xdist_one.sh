# expect: deadlock
# needs: python3-pytest python3-pytest-xdist
# culprit: pidfile (the worker in test_attach)
# pytest-xdist: one of three workers hangs.
. "$(dirname "$0")/../prelude.sh"
cat > test_x.py <<'E'
import os, threading, time, pytest
@pytest.mark.parametrize("n", range(40))
def test_fine(n): time.sleep(0.02)
def test_attach():
    os.system(f"echo {os.getpid()} > $ZOO_READY.pid; touch $ZOO_READY")
    threading.Event().wait()
E
/usr/bin/python3 -m pytest -n 3 test_x.py
