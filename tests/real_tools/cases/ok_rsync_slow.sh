# expect: healthy
# needs: rsync
# A silent copy at 40 kB/s.
. "$(dirname "$0")/../prelude.sh"
head -c $((ZOO_WORK * 41000)) /dev/urandom > data.bin
touch "$ZOO_READY"; rsync --bwlimit=40 data.bin copy.bin
