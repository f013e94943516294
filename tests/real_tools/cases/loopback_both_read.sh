# expect: deadlock|network
# needs: perl
# culprit: ^perl handshake
# avoids: https_proxy
# certainty: proven
# Both ends of a loopback connection wait for the other's greeting.
. "$(dirname "$0")/../prelude.sh"
cat > handshake.pl <<'E'
use IO::Socket::INET;
my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1);
system "touch $ENV{ZOO_READY}";
my $peer = fork ? $listener->accept : IO::Socket::INET->new("127.0.0.1:" . $listener->sockport);
close $listener; <$peer>;
E
perl handshake.pl
