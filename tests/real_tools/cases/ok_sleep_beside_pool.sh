# expect: healthy|unknown|polling
# needs: python3
# certainty: unclear|likely
# avoids: is deadlocked
# Each test sleeps for 30 s, while the idle workers of a pool wait with no timeout.
. "$(dirname "$0")/../prelude.sh"
cat > test_expiry.py <<'E'
import multiprocessing, os, time
with multiprocessing.Pool(3) as pool:
    os.system("touch $ZOO_READY")
    for n in range(int(os.environ["ZOO_WORK"]) // 30 + 1):
        print(f"test_expires_{n} (test_expiry.T) ... ", end="", flush=True); pool.map(abs, range(9)); time.sleep(30); print("ok")
E
python3 test_expiry.py
