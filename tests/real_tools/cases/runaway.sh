# expect: spin
# clock: busy
# needs: perl
# culprit: ^perl
# burns: yes
# An endless loop that grows, up to a bound that spares the machine.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"; ulimit -v 2000000; perl -e 'while(1){push @a,$i++; shift @a if @a>1e7; 1 for 1..100}'
