# expect: pipe|deadlock
# needs: python3
# culprit: t\.py
# certainty: proven
# A parent and its child both receive first on a socket pair.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import multiprocessing, os
here, there = multiprocessing.Pipe()
multiprocessing.get_context("fork").Process(target=there.recv).start()
os.system("touch $ZOO_READY"); here.recv()
E
python3 t.py
