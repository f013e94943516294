# expect: deadlock
# needs: python3
# culprit: test_h\.py
# A Python wrapper reports changing figures while its test never wakes.
. "$(dirname "$0")/../prelude.sh"
echo 'import os, threading; os.system("touch $ZOO_READY"); threading.Event().wait()' > test_h.py
cat > watch.py <<'E'
import os, random, subprocess, time
test = subprocess.Popen(["python3", "test_h.py"])
while test.poll() is None: print(f"load {os.getloadavg()[0]:.2f}, free {random.uniform(9, 11):.2f} GB", flush=True); time.sleep(2)
E
python3 watch.py
