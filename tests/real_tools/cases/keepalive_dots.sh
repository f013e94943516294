# expect: deadlock
# needs: python3
# culprit: pidfile (the test)
# A hung test whose runner prints a keep-alive dot every 2 s.
. "$(dirname "$0")/../prelude.sh"
cat > test_h.py <<'E'
import os, threading
os.system(f"echo {os.getpid()} > $ZOO_READY.pid; touch $ZOO_READY"); threading.Event().wait()
E
python3 test_h.py & P=$!
printf 'Running the test suite '; while kill -0 $P 2>/dev/null; do printf .; sleep 2; done
