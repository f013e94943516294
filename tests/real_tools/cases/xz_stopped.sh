# expect: stopped
# needs: tar xz-utils
# culprit: ^xz
# The compressor at the end of a pipeline was stopped, and tar waits to write to it.
. "$(dirname "$0")/../prelude.sh"
head -c 2000000 /dev/urandom > data.bin; mkfifo go
(read -r < go; tar cf - data.bin) | xz -1 > data.tar.xz &
until [ "$(cat /proc/$!/comm)" = xz ]; do sleep 0.1; done
kill -STOP $!; echo > go; touch "$ZOO_READY"; wait
