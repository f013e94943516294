# expect: healthy|unknown|polling
# needs: python3
# certainty: unclear|likely
# avoids: is deadlocked
# Each test waits 30 s for an event that must not come.
. "$(dirname "$0")/../prelude.sh"
cat > test_quiet.py <<'E'
import os, threading
os.system("touch $ZOO_READY")
for n in range(int(os.environ["ZOO_WORK"]) // 30 + 1):
    print(f"test_no_event_{n} (test_quiet.T) ... ", end="", flush=True); assert not threading.Event().wait(30); print("ok")
E
python3 test_quiet.py
