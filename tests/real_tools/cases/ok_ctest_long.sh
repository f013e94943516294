# expect: healthy
# needs: cmake python3
# ctest hides the output of one long test that passes two light cases a second.
. "$(dirname "$0")/../prelude.sh"
cat > suite.py <<'E'
import os, time
for n in range(2 * int(os.environ["ZOO_WORK"])): print(f"[       OK ] Io.Case{n}", flush=True); time.sleep(0.5)
E
echo 'add_test(IoTests python3 suite.py)' > CTestTestfile.cmake; touch "$ZOO_READY"; ctest --timeout "$ZOO_LIMIT"
