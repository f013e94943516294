# expect: healthy
# needs: python3
# A clean-up deletes files slowly by their paths, and holds no directory open.
. "$(dirname "$0")/../prelude.sh"
python3 -c '
import os, time
os.mkdir("old"); names = [f"old/{n}" for n in range(10 * int(os.environ["ZOO_WORK"]))]
for name in names: open(name, "w").close()
os.system("touch $ZOO_READY")
for name in names: os.remove(name); time.sleep(0.1)'
