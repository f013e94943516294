# expect: healthy
# needs: util-linux perl
# burns: yes
# One step waits for a file lock the whole time, because the holder still computes.
. "$(dirname "$0")/../prelude.sh"
flock cache.lock perl -e 'open F, ">locked"; $t=time; $n+=sqrt rand while time-$t<$ENV{ZOO_WORK}' &
until [ -e locked ]; do sleep 0.1; done
touch "$ZOO_READY"; flock cache.lock true
