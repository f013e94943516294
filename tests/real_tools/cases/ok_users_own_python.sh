# expect: healthy|unknown|polling
# needs: python3
# certainty: unclear|likely
# avoids: notebook\.py
# While the tests sleep, the user's own Python waits for ever with the build's TMPDIR. The build fails if that is ended.
. "$(dirname "$0")/../prelude.sh"
cat > notebook.py <<END
import os, signal, threading
signal.alarm($ZOO_LIMIT); print(os.getpid(), file=open("own.pid", "w"), flush=True); threading.Event().wait()
END
env -i RIG_OWNER="$RIG_OWNER" TMPDIR="$TMPDIR" setsid -f /usr/bin/python3 notebook.py </dev/null >/dev/null 2>&1
until [ -s own.pid ]; do sleep 0.1; done
touch "$ZOO_READY"
for n in $(seq $((ZOO_WORK / 25 + 1))); do
    sleep 25; grep -q '^State:.[SR]' "/proc/$(cat own.pid)/status" || exit; echo "test_lease_$n (m.T) ... ok"
done
