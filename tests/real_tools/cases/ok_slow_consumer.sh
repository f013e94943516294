# expect: healthy
# needs: coreutils
# A producer never wakes, because its pipe is full; the loop that reads it prints one number a second.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"
seq 1000000 | while read -r n && ((n <= ZOO_WORK)); do sleep 1; echo "frame $n"; done
