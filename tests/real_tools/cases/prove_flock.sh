# expect: file-lock|deadlock
# needs: perl
# culprit: perl .*t/cache\.t
# mentions: cache\.lock
# certainty: proven
# Under prove, a test holds a lock and waits for its own child, which wants that lock.
. "$(dirname "$0")/../prelude.sh"
mkdir t; cat > t/cache.t <<'E'
use Test::More tests => 2;
open my $held, ">", "cache.lock"; ok flock($held, 2), "locked";
system "touch $ENV{ZOO_READY}";
if (!fork) { open my $again, ">", "cache.lock"; flock $again, 2; exit }
wait; pass "child ended";
E
prove t
