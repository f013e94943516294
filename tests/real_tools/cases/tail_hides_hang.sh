# expect: deadlock
# needs: python3-pytest
# culprit: -m pytest
# test: test_join
# `| tail` hides the output of a suite in which a test joins a queue that nobody works on.
. "$(dirname "$0")/../prelude.sh"
cat > test_jobs.py <<'E'
import os, queue
def test_put(): pass
def test_join():
    jobs = queue.Queue(); jobs.put(1); os.system("touch $ZOO_READY"); jobs.join()
E
/usr/bin/python3 -m pytest -v test_jobs.py 2>&1 | tail -n 20
