# expect: healthy
# needs: perl
# Passing tests whose names are all alike, and hold words that a retry loop would use.
. "$(dirname "$0")/../prelude.sh"
mkdir t; cat > t/pool.t <<'E'
use Test::More;
for (1 .. $ENV{ZOO_WORK}) { sleep 1; pass "connection reused" }
done_testing;
E
touch "$ZOO_READY"; prove -v t
