# expect: pipe|deadlock
# needs: tar python3
# culprit: ^tar|pack\.py
# certainty: proven
# A script waits for tar to end before it reads tar's output.
. "$(dirname "$0")/../prelude.sh"
head -c 2000000 /dev/urandom > data.bin
echo 'import subprocess as s; s.Popen(["tar", "cf", "-", "data.bin"], stdout=s.PIPE).wait()' > pack.py
touch "$ZOO_READY"; python3 pack.py
