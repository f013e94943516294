# expect: deadlock
# needs: python3
# culprit: pidfile (each extension's test)
# parallel: 2
# Two parallel extensions hang, one a few seconds after the other. Each needs its own diagnosis and alert.
. "$(dirname "$0")/../prelude.sh"
cat > test_import.py <<'END'
import os, threading, time
if os.environ.get("ZOO_TASK") == "2":
    for name in ("read", "write", "seek", "close", "reopen"): time.sleep(1); print(f"test_{name} (m.T) ... ok", flush=True)
os.system("echo $PPID >> $ZOO_READY.pid; touch $ZOO_READY"); threading.Event().wait()
END
python3 test_import.py
