# expect: polling
# needs: python3
# culprit: t\.py
# A retry loop whose lines go through tee, to the output and to a file.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import itertools, os, time
os.system("touch $ZOO_READY")
for n in itertools.count(): print(f"Waiting for the database (attempt {n})", flush=True); time.sleep(0.7)
E
python3 t.py | tee test.log
