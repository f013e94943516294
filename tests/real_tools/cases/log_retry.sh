# expect: polling
# needs: python3
# culprit: t\.py
# A retry loop that logs to a file of its own in the working directory.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import logging, os, time
logging.basicConfig(filename="worker.log", level=10, format="%(asctime)s %(message)s")
print("test_broker ... ", end="", flush=True); os.system("touch $ZOO_READY")
while True: logging.error("Cannot connect to the broker. Trying again"); time.sleep(1)
E
python3 t.py
