# expect: pipe
# needs: python3
# culprit: ^seq
# A parent polls for the end of a child whose output it does not read.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import os, subprocess, time
child = subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE); os.system("touch $ZOO_READY")
while child.poll() is None: time.sleep(0.2)
E
python3 t.py
