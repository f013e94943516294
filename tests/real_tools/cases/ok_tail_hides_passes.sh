# expect: healthy
# needs: python3-pytest
# `| tail` hides light tests that pass one after another.
. "$(dirname "$0")/../prelude.sh"
cat > test_io.py <<'E'
import os, time, pytest
os.system("touch $ZOO_READY")
@pytest.mark.parametrize("n", range(int(os.environ["ZOO_WORK"])))
def test_round_trip(n): time.sleep(1)
E
set -o pipefail; /usr/bin/python3 -m pytest -v test_io.py | tail -n 5
