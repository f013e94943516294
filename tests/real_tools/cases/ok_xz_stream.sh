# expect: healthy
# needs: xz-utils
# burns: yes
# xz compresses a stream into a checksum, so no file grows.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"; timeout --foreground "$ZOO_WORK" cat /dev/urandom | xz -3 -T1 | sha256sum
